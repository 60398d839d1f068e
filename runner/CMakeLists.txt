# A folder may use only those above it. `./dev lint` checks the includes against this order.
graphspec_library(diagnostics PUBLIC graphspec_support)
graphspec_library(workers PUBLIC graphspec_diagnostics PRIVATE OpenMP::OpenMP_CXX)
graphspec_library(document
  PUBLIC graphspec_diagnostics
  PRIVATE nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus pantor::inja)
graphspec_library(spec PUBLIC graphspec_document graphspec_session)
graphspec_library(engines PUBLIC graphspec_spec PRIVATE graphspec_workers)
# Every program that links the runner, an extension's too, finds the ONNX Runtime that is installed with graphspec.
set_source_files_properties(spec/onnxruntime_loader.cpp
  PROPERTIES COMPILE_DEFINITIONS GRAPHSPEC_ONNXRUNTIME_LIBRARY="${onnxruntime_library}")
set(is_extension $<NOT:$<STREQUAL:$<TARGET_PROPERTY:NAME>,graphspec>>)
target_link_options(graphspec_spec INTERFACE
  $<BUILD_INTERFACE:$<${is_extension}:LINKER:-rpath,${PROJECT_BINARY_DIR}/${private_library_directory}>>
  $<INSTALL_INTERFACE:LINKER:-rpath,$<INSTALL_PREFIX>/${private_library_directory}>)
graphspec_library(timing PUBLIC graphspec_engines PRIVATE benchmark::benchmark nlohmann_json::nlohmann_json)
graphspec_library(reference PUBLIC graphspec_engines)
# These let the loops that add noise to every element of a model be vectorised, with the same results.
set_source_files_properties(reference/perturbation.cpp
  PROPERTIES COMPILE_OPTIONS "-O3;-fno-trapping-math" SKIP_UNITY_BUILD_INCLUSION ON)
graphspec_library(gradients PUBLIC graphspec_reference)
graphspec_library(check PUBLIC graphspec_gradients graphspec_workers)
graphspec_library(triage PUBLIC graphspec_check)
graphspec_library(suite PUBLIC graphspec_check PRIVATE nlohmann_json::nlohmann_json)
graphspec_library(coverage PUBLIC graphspec_suite)
graphspec_library(fuzz PUBLIC graphspec_triage graphspec_suite)
graphspec_library(report PUBLIC graphspec_suite PRIVATE nlohmann_json::nlohmann_json pugixml::pugixml)
include(report/page/embed.cmake)
graphspec_embed_page(graphspec_report)
graphspec_library(commands EXPORT_NAME runner
  PUBLIC graphspec_timing graphspec_coverage graphspec_report graphspec_fuzz
  PRIVATE benchmark::benchmark CLI11::CLI11 nlohmann_json::nlohmann_json)
set_source_files_properties(commands/command_line.cpp spec/engine_version.cpp
  PROPERTIES COMPILE_DEFINITIONS GRAPHSPEC_VERSION="${PROJECT_VERSION}")

add_executable(graphspec main.cpp)
target_link_libraries(graphspec PRIVATE graphspec_commands)
# A sanitizer brings its own allocator.
if(NOT GRAPHSPEC_SANITIZER)
  target_sources(graphspec PRIVATE allocator.cpp)
  target_link_libraries(graphspec PRIVATE mimalloc)
endif()
add_executable(graphspec::graphspec ALIAS graphspec)
# The search path of libraries that are linked or loaded on demand: ONNX Runtime's directory, the environment that
# `./dev install` creates, the directory where the build found them, and the library directory of a moved prefix.
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set(prefix_lib $ORIGIN/${bin_to_lib})
set_target_properties(graphspec PROPERTIES
  INSTALL_RPATH "${prefix_lib}/graphspec;${prefix_lib}/graphspec/env/lib;$<TARGET_FILE_DIR:fmt::fmt>;${prefix_lib}"
  BUILD_WITH_INSTALL_RPATH ON)
install(TARGETS graphspec EXPORT graphspec_program)

# Installs what the program prints for these arguments, as a file under share/.
function(graphspec_install_output file)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/share/${file})
  cmake_path(GET output PARENT_PATH output_folder)
  cmake_path(GET file PARENT_PATH folder)
  file(MAKE_DIRECTORY ${output_folder})
  install(CODE "execute_process(COMMAND [[$<TARGET_FILE:graphspec>]] ${ARGN} OUTPUT_FILE [[${output}]]
    COMMAND_ERROR_IS_FATAL ANY)")
  install(FILES ${output} DESTINATION ${CMAKE_INSTALL_DATADIR}/${folder})
endfunction()
graphspec_install_output(graphspec/schema.json schema)
graphspec_install_output(bash-completion/completions/graphspec completion bash)
graphspec_install_output(zsh/site-functions/_graphspec completion zsh)
graphspec_install_output(fish/vendor_completions.d/graphspec.fish completion fish)

if(NOT BUILD_TESTING)
  return()
endif()

graphspec_tests(runner_tests graphspec_timing benchmark::benchmark graphspec_fuzz OpenMP::OpenMP_CXX nlohmann_json::nlohmann_json pugixml::pugixml)
target_compile_definitions(runner_tests PRIVATE GRAPHSPEC_FOLDER="$<TARGET_FILE_DIR:graphspec>")
add_executable(graphspec_faulty faulty/main.cpp)
target_compile_options(graphspec_faulty PRIVATE -O0)
target_link_libraries(graphspec_faulty PRIVATE graphspec_commands)
add_library(onnxruntime_stub MODULE faulty/onnxruntime_stub.cpp)
# ONNX Runtime's headers are in the same directory as fmt's.
target_link_libraries(onnxruntime_stub PRIVATE fmt::fmt)
set_target_properties(onnxruntime_stub PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
add_dependencies(runner_tests graphspec graphspec_faulty onnxruntime_stub)

add_test(NAME bench/passes COMMAND graphspec test -j 1 bench/passes --filter size=32 --filter size=64
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})

add_test(NAME docs/references COMMAND ${PROJECT_SOURCE_DIR}/tools/references.py --check $<TARGET_FILE:graphspec>
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})

# The kernels again, shared between threads, and as older CPUs run them.
add_test(NAME kernels/threads COMMAND graphspec test -j 1 --threads 2 specs/kernels
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(kernels/threads PROPERTIES PROCESSORS 2)
foreach(isa AVX2 SSE41)
  add_test(NAME kernels/${isa} COMMAND graphspec test -j 1 specs/kernels WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(kernels/${isa} PROPERTIES ENVIRONMENT ONEDNN_MAX_CPU_ISA=${isa})
endforeach()
# The kernels with two threads requested, under variables that make OpenMP grant fewer or bind them.
foreach(setting OMP_THREAD_LIMIT=1 OMP_DYNAMIC=true OMP_MAX_ACTIVE_LEVELS=0 OMP_NUM_THREADS=1,4 OMP_PROC_BIND=true)
  add_test(NAME kernels/${setting} COMMAND graphspec test -j 1 --threads 2 --timeout 60 specs/kernels
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(kernels/${setting} PROPERTIES ENVIRONMENT ${setting} PROCESSORS 2 LABELS unsanitized)
endforeach()
