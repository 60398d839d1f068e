// ASan knows only whole allocations. These tell it of the parts of one that nothing may touch,
// and do nothing in other builds.
#pragma once

#include <cstddef>
#include <span>

#if __has_feature(address_sanitizer)
#include <sanitizer/asan_interface.h>
#endif

namespace graphspec {

#if __has_feature(address_sanitizer)
inline constexpr bool poisonIsChecked = true;
inline void poison(std::span<const std::byte> bytes) {
  __asan_poison_memory_region(bytes.data(), bytes.size());
}
inline void unpoison(std::span<const std::byte> bytes) {
  __asan_unpoison_memory_region(bytes.data(), bytes.size());
}
#else
inline constexpr bool poisonIsChecked = false;
inline void poison(std::span<const std::byte> /*bytes*/) {}
inline void unpoison(std::span<const std::byte> /*bytes*/) {}
#endif

} // namespace graphspec
