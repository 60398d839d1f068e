# Stops with a message unless the C++ standard library is that of GCC 16 or later. Clang may use it too.
include(CheckCXXSourceCompiles)
check_cxx_source_compiles([[
  #include <version>
  static_assert(_GLIBCXX_RELEASE >= 16, "");
  int main() {}
]] GRAPHSPEC_HAS_GCC_16_LIBRARY)
if(NOT GRAPHSPEC_HAS_GCC_16_LIBRARY)
  unset(GRAPHSPEC_HAS_GCC_16_LIBRARY CACHE)
  message(FATAL_ERROR "graphspec requires GCC 16 or later, but ${CMAKE_CXX_COMPILER} is "
    "${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION} and does not use GCC 16's standard library. "
    "Set CXX to a newer compiler and configure with --fresh, or run `./dev build` in a clone, which installs one.")
endif()
