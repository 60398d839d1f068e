# shellcheck shell=bash
# The sanitizers' builds and runs, for `./dev`, which sets $cache and $jobs.

# build_sanitized PRESET TARGET...
build_sanitized() {
  create_tool_environment sanitizer
  export CLANG_PREFIX=${cache:?}/sanitizer-env
  configure "$1" "build/$1"
  cmake --build "build/$1" -j "${jobs:?}" --target "${@:2}"
  # Libraries that were built without ASan share containers with code that has it.
  export ASAN_OPTIONS=detect_container_overflow=0:allocator_may_return_null=1 UBSAN_OPTIONS=print_stacktrace=1
  ASAN_OPTIONS+=":suppressions='$PWD/tools/suppressions/address.txt'"
  export LSAN_OPTIONS="suppressions='$PWD/tools/suppressions/leak.txt':print_suppressions=0"
}

# logging_reports FOLDER COMMAND...: a test that expects a failure would otherwise hide a report.
logging_reports() {
  local folder=$PWD/$1 status=0 report
  rm -rf "$folder"
  mkdir -p "$folder"
  # Some tests crash on purpose.
  local options="log_path='$folder/report':handle_segv=0"
  ASAN_OPTIONS+=:$options UBSAN_OPTIONS+=:$options TSAN_OPTIONS+=:$options "${@:2}" || status=$?
  while read -r report; do
    cat "$report"
    status=1
  done < <(grep -rl SUMMARY "$folder")
  return "$status"
}

# sanitize_address ONNX_TESTS
sanitize_address() {
  build_sanitized address all
  logging_reports build/address/reports ctest --preset address -j "$jobs"
  logging_reports build/address/reports \
    python tools/conformance.py build/address/bin/graphspec "$1" tools/conformance-failures.txt
}

sanitize_threads() {
  build_sanitized thread graphspec
  # Archer tells TSan of OpenMP's barriers. conda-forge renames it, so that it is not loaded unasked.
  export OMP_TOOL_LIBRARIES=$CLANG_PREFIX/lib/libarcher.so.bak TSAN_OPTIONS=ignore_noninstrumented_modules=1
  logging_reports build/thread/reports build/thread/bin/graphspec test --threads 3 specs
}
