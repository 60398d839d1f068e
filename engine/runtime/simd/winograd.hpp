#pragma once

#include "engine/runtime/simd/extent.hpp"

#include <array>
#include <optional>

// Winograd's minimal filtering F(2x2, 3x3). A 4x4 patch of pixels and a 3x3 filter each become 16
// terms, whose products combine into 2x2 outputs: 16 multiplications in place of 36. Its
// coefficients are 0, 1 and 1/2, so it rounds about as little as the direct sum.
namespace graphspec::runtime::simd {

inline constexpr int64_t winogradTerms = 16;

/// Each tap, pixel or term is a row of `length` floats. Terms lie `termStride` apart.
struct WinogradKernels {
  void (*splitFilter)(const std::array<const float*, 9>& taps, float* terms, int64_t termStride,
                      int64_t length);
  void (*splitPatch)(const std::array<const float*, 16>& pixels, float* terms, int64_t termStride,
                     int64_t length);
  /// Skips null outputs. False if a result is not finite.
  bool (*combine)(const float* terms, int64_t termStride, const float* bias, std::optional<Bounds> bounds,
                  const std::array<float*, 4>& outputs, int64_t length);
};

[[nodiscard]] const WinogradKernels& winogradKernels();

} // namespace graphspec::runtime::simd
