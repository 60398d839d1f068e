# Installs what `find_package(graphspec)` reads.
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/graphspec)
write_basic_package_version_file(graphspec-config-version.cmake COMPATIBILITY SameMinorVersion)
install(
  FILES cmake/dependencies.cmake cmake/discover-specs.cmake cmake/graphspec-config.cmake cmake/require-compiler.cmake
        ${PROJECT_BINARY_DIR}/graphspec-config-version.cmake
  DESTINATION ${package_folder})
install(EXPORT graphspec_program FILE program.cmake NAMESPACE graphspec:: DESTINATION ${package_folder})
install(EXPORT graphspec_libraries FILE libraries.cmake NAMESPACE graphspec:: DESTINATION ${package_folder})
