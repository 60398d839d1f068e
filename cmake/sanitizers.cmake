# Instruments the whole build, with Clang. The presets `address` and `thread` set this up.
set(GRAPHSPEC_SANITIZER "" CACHE STRING "address (with UBSan and libFuzzer's coverage), thread, or empty")

if(GRAPHSPEC_SANITIZER STREQUAL "address")
  # toml++ and Protobuf bind references to null and pass it to memcpy, in their headers.
  set(sanitizer_flags -fsanitize=address,undefined,float-cast-overflow,fuzzer-no-link -fno-sanitize-recover=all
    -fno-sanitize=null,nonnull-attribute,returns-nonnull-attribute)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
elseif(GRAPHSPEC_SANITIZER STREQUAL "thread")
  set(sanitizer_flags -fsanitize=thread)
elseif(GRAPHSPEC_SANITIZER)
  message(FATAL_ERROR "GRAPHSPEC_SANITIZER is address, thread or empty, not ${GRAPHSPEC_SANITIZER}")
else()
  return()
endif()

add_compile_options(${sanitizer_flags} -fno-omit-frame-pointer)
add_link_options(${sanitizer_flags})
# Abseil's tables would otherwise change their layout, and not match the compiled Protobuf's.
add_compile_definitions(NDEBUG_SANITIZER)
