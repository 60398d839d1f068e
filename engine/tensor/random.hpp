#pragma once

#include <cstdint>
#include <string_view>

namespace graphspec {

/// A stream of random numbers that is the same on every machine, unlike the standard library's
/// distributions. It is SplitMix64, so any position can be read without those before it.
class RandomStream {
public:
  /// Streams with different names or seeds are independent.
  constexpr RandomStream(std::string_view name, uint64_t seed) : origin_(mix(seed + increment)) {
    for (const char letter : name) {
      origin_ = mix(origin_ + increment + static_cast<unsigned char>(letter));
    }
  }

  [[nodiscard]] constexpr uint64_t bits(uint64_t position) const {
    return mix(origin_ + (position + 1) * increment);
  }

  /// Uniform in [0, 1).
  [[nodiscard]] constexpr double unit(uint64_t position) const {
    return static_cast<double>(bits(position) >> 11U) * 0x1p-53;
  }

private:
  static constexpr uint64_t increment = 0x9e3779b97f4a7c15;

  static constexpr uint64_t mix(uint64_t value) {
    value = (value ^ (value >> 30U)) * 0xbf58476d1ce4e5b9;
    value = (value ^ (value >> 27U)) * 0x94d049bb133111eb;
    return value ^ (value >> 31U);
  }

  uint64_t origin_;
};

} // namespace graphspec
