# find_package(graphspec [COMPONENTS program])
#
# Gives the program graphspec::graphspec and graphspec_discover_specs(). A C++ project also gets the libraries
# graphspec::engine and graphspec::runner, with all that they link, unless it asks for the program alone.
include("${CMAKE_CURRENT_LIST_DIR}/program.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/discover-specs.cmake")

if(CMAKE_CXX_COMPILER_LOADED AND NOT "${graphspec_FIND_COMPONENTS}" STREQUAL "program")
  include("${CMAKE_CURRENT_LIST_DIR}/require-compiler.cmake")
  # `./dev install` puts the libraries that graphspec links into this directory.
  list(PREPEND CMAKE_PREFIX_PATH "${CMAKE_CURRENT_LIST_DIR}/../../graphspec/env")
  include("${CMAKE_CURRENT_LIST_DIR}/dependencies.cmake")
  list(POP_FRONT CMAKE_PREFIX_PATH)
  include("${CMAKE_CURRENT_LIST_DIR}/libraries.cmake")
endif()
