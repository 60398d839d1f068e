cmake_minimum_required(VERSION 4.4)
project(graphspec VERSION 0.1.0 LANGUAGES CXX)
include(cmake/require-compiler.cmake)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

option(BUILD_TESTING "Build the tests, which need Catch2" ${PROJECT_IS_TOP_LEVEL})

# As a PATH, a value from the command line would become absolute.
set(CMAKE_INSTALL_LIBDIR lib CACHE STRING "Where libraries are installed")
include(GNUInstallDirs)
set(private_library_directory ${CMAKE_INSTALL_LIBDIR}/graphspec)
include(cmake/dependencies.cmake)
# ONNX is added first, so that the warning and sanitizer options below do not apply to it.
include(cmake/pip-packages.cmake)
include(cmake/gguf-codebooks.cmake)

# Designated initialisers leave fields at their defaults on purpose.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
# At its default level, GCC reports initializer lists in one branch of a conditional expression as dangling.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wdangling-pointer=1>)
add_link_options(LINKER:--as-needed)
include(cmake/sanitizers.cmake)
include(cmake/discover-specs.cmake)
find_package(mimalloc CONFIG REQUIRED)
if(BUILD_TESTING)
  find_package(Catch2 3 CONFIG REQUIRED)
  enable_testing()
  include(Catch)
endif()

# Makes and installs the library graphspec_<folder> from every source under that folder. Other projects know it as
# graphspec::<EXPORT_NAME>, by default the folder's name.
function(graphspec_library folder)
  cmake_parse_arguments(arg "" "EXPORT_NAME" "PUBLIC;PRIVATE" ${ARGN})
  if(NOT DEFINED arg_EXPORT_NAME)
    set(arg_EXPORT_NAME ${folder})
  endif()
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_library(graphspec_${folder} STATIC ${sources})
  # Highway compiles a file once for each instruction set, by including it again.
  list(FILTER sources INCLUDE REGEX /simd/)
  set_source_files_properties(${sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  target_include_directories(graphspec_${folder} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  target_compile_features(graphspec_${folder} PUBLIC cxx_std_23)
  target_link_libraries(graphspec_${folder} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})

  add_library(graphspec::${arg_EXPORT_NAME} ALIAS graphspec_${folder})
  set_target_properties(graphspec_${folder} PROPERTIES EXPORT_NAME ${arg_EXPORT_NAME})
  set(headers ${CMAKE_INSTALL_INCLUDEDIR}/graphspec)
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME half)
  install(TARGETS graphspec_${folder} EXPORT graphspec_libraries INCLUDES DESTINATION ${headers})
  install(DIRECTORY ${folder} DESTINATION ${headers}/${half} FILES_MATCHING PATTERN *.hpp)
endfunction()

# Makes a Catch2 program from the sources under tests/.
function(graphspec_tests name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS tests/*.cpp)
  add_executable(${name} ${sources})
  target_compile_options(${name} PRIVATE -O0)
  target_link_libraries(${name} PRIVATE ${ARGN} Catch2::Catch2WithMain)
  catch_discover_tests(${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} DISCOVERY_MODE PRE_TEST ADD_TAGS_AS_LABELS)
endfunction()

add_subdirectory(engine)
add_subdirectory(runner)
include(cmake/package.cmake)

if(BUILD_TESTING)
  add_subdirectory(libfuzzer)
  graphspec_discover_specs(specs)
  add_test(NAME coverage COMMAND graphspec coverage -j 1 specs WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})

  # The example's find_package(graphspec) finds this empty file, and so uses the targets above.
  file(TOUCH ${CMAKE_FIND_PACKAGE_REDIRECTS_DIR}/graphspec-config.cmake)
  add_subdirectory(examples/extension)
endif()
