# Every build compiles the targets, so that they keep up with the code. Only Clang can link them.
add_library(fuzz_targets OBJECT cases.cpp files.cpp main.cpp mutate.cpp phrases.cpp)
target_link_libraries(fuzz_targets PUBLIC graphspec_commands benchmark::benchmark)

if(GRAPHSPEC_SANITIZER STREQUAL "address")
  add_executable(graphspec_libfuzzer)
  target_link_libraries(graphspec_libfuzzer PRIVATE fuzz_targets -fsanitize=fuzzer)
  # Tracing each comparison in the search for a suggestion would take most of the time.
  target_compile_options(graphspec_support PRIVATE -fno-sanitize-coverage=trace-cmp)
else()
  target_compile_options(fuzz_targets PRIVATE -O0)
endif()
