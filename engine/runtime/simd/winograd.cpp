#include "engine/runtime/simd/winograd.hpp"

#include "engine/runtime/simd/targets.hpp"

#define HWY_TARGET_INCLUDE "engine/runtime/simd/winograd.cpp"
#include <hwy/foreach_target.h>
// Only after foreach_target.h.
#include "engine/runtime/simd/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace graphspec::runtime::simd::HWY_NAMESPACE {
namespace {

/// Applies `line`, from `In` values to `Out`, down the columns of a square and then along its
/// rows. `load` and `store` take row-major positions.
template <size_t In, size_t Out, typename Line, typename Load, typename Store>
HWY_INLINE void transformSquare(const Line& line, const Load& load, const Store& store) {
  std::array<std::array<V, Out>, In> columns;
  HWY_UNROLL(4)
  for (size_t column = 0; column < In; ++column) {
    columns[column] = line([&](size_t row) { return load(row * In + column); });
  }
  HWY_UNROLL(4)
  for (size_t row = 0; row < Out; ++row) {
    const std::array<V, Out> results = line([&](size_t column) { return columns[column][row]; });
    HWY_UNROLL(4)
    for (size_t column = 0; column < Out; ++column) {
      store(row * Out + column, results[column]);
    }
  }
}

template <size_t In, typename Line>
void split(const std::array<const float*, In * In>& rows, float* terms, int64_t termStride, int64_t length,
           const Line& line) {
  forEachChunk(length, [&](auto chunk) {
    transformSquare<In, 4>(
        line, [&](size_t index) { return chunk.load(rows[index]); },
        [&](size_t index, V term) { chunk.store(term, terms + index * termStride); });
  });
}

HWY_FLATTEN void splitFilter(const std::array<const float*, 9>& taps, float* terms, int64_t termStride,
                             int64_t length) {
  split<3>(taps, terms, termStride, length, [](const auto& g) {
    const V ends = g(0) + g(2);
    return std::array{g(0), (ends + g(1)) * splat(0.5F), (ends - g(1)) * splat(0.5F), g(2)};
  });
}

HWY_FLATTEN void splitPatch(const std::array<const float*, 16>& pixels, float* terms, int64_t termStride,
                            int64_t length) {
  split<4>(pixels, terms, termStride, length,
           [](const auto& d) { return std::array{d(0) - d(2), d(1) + d(2), d(2) - d(1), d(1) - d(3)}; });
}

HWY_FLATTEN bool combine(const float* terms, int64_t termStride, const float* bias,
                         std::optional<Bounds> bounds, const std::array<float*, 4>& outputs, int64_t length) {
  // Stays 0 unless it meets infinity or NaN.
  V probe = splat(0);
  const Clamp clamp(bounds);
  forEachChunk(length, [&](auto chunk) {
    transformSquare<4, 2>([](const auto& m) { return std::array{m(0) + m(1) + m(2), m(1) - m(2) - m(3)}; },
                          [&](size_t index) { return chunk.load(terms + index * termStride); },
                          [&](size_t index, V sum) {
                            if (outputs[index] != nullptr) {
                              probe = hn::MulAdd(sum, splat(0), probe);
                              chunk.store(clamp(sum + chunk.load(bias)), outputs[index]);
                            }
                          });
  });
  return hn::AllFalse(floats, hn::IsNaN(probe));
}

WinogradKernels transforms() {
  return {.splitFilter = splitFilter, .splitPatch = splitPatch, .combine = combine};
}

} // namespace
} // namespace graphspec::runtime::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace graphspec::runtime::simd {

HWY_EXPORT(transforms);

const WinogradKernels& winogradKernels() {
  static const WinogradKernels chosen = (limitTargets(), HWY_DYNAMIC_DISPATCH(transforms)());
  return chosen;
}

} // namespace graphspec::runtime::simd
#endif
