# Downloads ONNX's source and ONNX Runtime's library with pip, because conda-forge has only older releases.
include(FetchContent)
find_package(Python3 REQUIRED COMPONENTS Interpreter)

# Downloads and extracts `name==version`, and sets <name>_SOURCE_DIR. pip rejects a file with another `sha256`.
# Further arguments select the file. If it is a CMake project, its targets are added.
function(graphspec_fetch_pip_package name version sha256)
  set(download_directory ${FETCHCONTENT_BASE_DIR}/${name}-${version}-download)
  file(GLOB archive ${download_directory}/${name}-*)
  if(NOT archive)
    file(WRITE ${download_directory}/requirements.txt "${name}==${version} --hash=sha256:${sha256}\n")
    execute_process(
      COMMAND ${Python3_EXECUTABLE} -m pip download --quiet --no-deps --requirement requirements.txt ${ARGN}
      WORKING_DIRECTORY ${download_directory}
      COMMAND_ERROR_IS_FATAL ANY)
    file(GLOB archive ${download_directory}/${name}-*)
  endif()
  # FetchContent recognises an archive by its extension, and a wheel is a ZIP file.
  string(REGEX REPLACE "\\.whl$" ".zip" archive_name ${archive})
  cmake_path(GET archive_name FILENAME archive_name)
  file(CREATE_LINK ${archive} ${FETCHCONTENT_BASE_DIR}/${archive_name} SYMBOLIC)
  FetchContent_Declare(${name} URL ${FETCHCONTENT_BASE_DIR}/${archive_name} URL_HASH SHA256=${sha256}
    SYSTEM EXCLUDE_FROM_ALL)
  FetchContent_MakeAvailable(${name})
  return(PROPAGATE ${name}_SOURCE_DIR)
endfunction()

block(SCOPE_FOR VARIABLES PROPAGATE onnx_SOURCE_DIR)
  set(ONNX_INSTALL OFF)
  set(ONNX_USE_UNITY_BUILD ON)
  set(CMAKE_UNITY_BUILD OFF)
  set(CMAKE_UNITY_BUILD_BATCH_SIZE 16)
  set(CMAKE_COMPILE_WARNING_AS_ERROR OFF)
  graphspec_fetch_pip_package(onnx 1.24.0 71c1e22aaca5228f64475bdc6b0ae95b71156967fcc0a0792df23ec186d46350
    --no-binary onnx)
endblock()
# The name graphspec::onnx belongs to engine/onnx.
set_target_properties(onnx PROPERTIES EXPORT_NAME onnx_library)
install(TARGETS onnx onnx_proto EXPORT graphspec_libraries ARCHIVE DESTINATION ${private_library_directory})

# The library does not use Python. The wheel's tags are fixed only so that one hash identifies it.
set(onnxruntime_version 1.32.0)
graphspec_fetch_pip_package(onnxruntime ${onnxruntime_version}
  48b878f9551d465aa79ee94ecaf49a1f6b5d27f2975efa775ded374db14d0af1
  --only-binary onnxruntime --python-version 3.14 --platform manylinux_2_28_x86_64)
set(onnxruntime_library libonnxruntime.so.${onnxruntime_version})
file(COPY ${onnxruntime_SOURCE_DIR}/onnxruntime/capi/${onnxruntime_library}
  DESTINATION ${PROJECT_BINARY_DIR}/${private_library_directory})
install(FILES ${PROJECT_BINARY_DIR}/${private_library_directory}/${onnxruntime_library}
  DESTINATION ${private_library_directory})

install(FILES ${onnx_SOURCE_DIR}/LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/graphspec/licenses/onnx)
install(FILES ${onnxruntime_SOURCE_DIR}/onnxruntime/LICENSE ${onnxruntime_SOURCE_DIR}/onnxruntime/ThirdPartyNotices.txt
  DESTINATION ${CMAKE_INSTALL_DATADIR}/graphspec/licenses/onnxruntime)
