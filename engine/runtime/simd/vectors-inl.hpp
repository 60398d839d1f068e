// Loops and mathematics on vectors of floats. Highway compiles this once for each target.
#if defined(GRAPHSPEC_SIMD_VECTORS) == defined(HWY_TARGET_TOGGLE)
#ifdef GRAPHSPEC_SIMD_VECTORS
#undef GRAPHSPEC_SIMD_VECTORS
#else
#define GRAPHSPEC_SIMD_VECTORS
#endif

#include "engine/runtime/simd/extent.hpp"

#include <hwy/highway.h>
#include <limits>
#include <numbers>
#include <optional>

HWY_BEFORE_NAMESPACE();
namespace graphspec::runtime::simd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::ScalableTag<float>;
using V = hn::Vec<Floats>;
inline constexpr Floats floats;
inline constexpr int64_t lanes = hn::MaxLanes(floats);
inline constexpr float infinity = std::numeric_limits<float>::infinity();

HWY_INLINE V splat(float value) { return hn::Set(floats, value); }

/// One vector's worth of a row, from `index`. Only the last of a row can be `Partial`.
template <bool Partial> struct Chunk {
  int64_t index;
  size_t count;

  /// Lanes past the end of the row hold `fill`.
  [[nodiscard]] HWY_INLINE V load(const float* row, float fill = 0) const {
    if constexpr (Partial) {
      return hn::LoadNOr(splat(fill), floats, row + index, count);
    } else {
      return hn::LoadU(floats, row + index);
    }
  }

  HWY_INLINE void store(V value, float* row) const {
    if constexpr (Partial) {
      hn::StoreN(value, floats, row + index, count);
    } else {
      hn::StoreU(value, floats, row + index);
    }
  }
};

template <typename Body> HWY_INLINE void forEachChunk(int64_t length, const Body& body) {
  int64_t index = 0;
  for (; index + lanes <= length; index += lanes) {
    body(Chunk<false>{index, lanes});
  }
  if (index < length) {
    body(Chunk<true>{index, static_cast<size_t>(length - index)});
  }
}

/// A vector's lanes in double precision, in which sums of floats neither drift nor overflow.
struct Wide {
  static constexpr hn::Repartition<double, Floats> doubles{};
  hn::Vec<decltype(doubles)> lower;
  hn::Vec<decltype(doubles)> upper;

  HWY_INLINE static Wide zero() { return {hn::Zero(doubles), hn::Zero(doubles)}; }
  HWY_INLINE static Wide of(V x) { return {hn::PromoteLowerTo(doubles, x), hn::PromoteUpperTo(doubles, x)}; }
  HWY_INLINE Wide operator-(Wide other) const { return {lower - other.lower, upper - other.upper}; }
  HWY_INLINE void add(Wide term) { *this = {lower + term.lower, upper + term.upper}; }
  HWY_INLINE void addProduct(Wide a, Wide b) {
    *this = {hn::MulAdd(a.lower, b.lower, lower), hn::MulAdd(a.upper, b.upper, upper)};
  }
  [[nodiscard]] HWY_INLINE double total() const { return hn::ReduceSum(doubles, lower + upper); }
  /// Adds to a whole vector's worth of `sums`.
  HWY_INLINE void addTo(double* sums) const {
    hn::StoreU(hn::LoadU(doubles, sums) + lower, doubles, sums);
    hn::StoreU(hn::LoadU(doubles, sums + lanes / 2) + upper, doubles, sums + lanes / 2);
  }
};

/// Horner's rule, from the highest power. The coefficients in this file are minimax fits.
template <typename... Rest> HWY_INLINE V polynomial(V x, float highest, Rest... rest) {
  V sum = splat(highest);
  ((sum = hn::MulAdd(sum, x, splat(rest))), ...);
  return sum;
}

// These keep a NaN in `x`, because x86 gives its second operand when the two are unordered.
HWY_INLINE V atLeast(V x, V low) { return hn::Max(low, x); }
HWY_INLINE V atMost(V x, V high) { return hn::Min(high, x); }

/// Keeps values within bounds, if there are any.
class Clamp {
public:
  HWY_INLINE explicit Clamp(std::optional<Bounds> bounds)
      : low_(splat(bounds ? bounds->low : -infinity)), high_(splat(bounds ? bounds->high : infinity)) {}

  HWY_INLINE V operator()(V x) const { return atMost(atLeast(x, low_), high_); }

private:
  V low_;
  V high_;
};

// And these keep a NaN in either.
HWY_INLINE V maximum(V a, V b) { return hn::IfThenElse(hn::IsNaN(b), b, atLeast(a, b)); }
HWY_INLINE V minimum(V a, V b) { return hn::IfThenElse(hn::IsNaN(b), b, atMost(a, b)); }

/// e^x = mantissa * 2^exponent
struct SplitExp {
  V mantissa;
  hn::Vec<hn::RebindToSigned<Floats>> exponent;
};

/// For |x| below a few hundred.
HWY_INLINE SplitExp splitExp(V x) {
  constexpr hn::RebindToSigned<Floats> integers;
  // Adding this leaves the nearest integer in the low bits.
  const V rounder = splat(0x1.8p23F);
  const V shifted = hn::MulAdd(x, splat(std::numbers::log2e_v<float>), rounder);
  const V whole = shifted - rounder;
  // ln 2 in two parts, of which the first multiplies exactly.
  const V rest = hn::NegMulAdd(whole, splat(-2.12194440e-4F), hn::NegMulAdd(whole, splat(355.F / 512), x));
  return {polynomial(rest, 0.00139504729F, 0.00836888049F, 0.041666206F, 0.166665196F, 0.5F, 1.F, 1.F),
          hn::BitCast(integers, shifted) - hn::BitCast(integers, rounder)};
}

HWY_INLINE V powerOfTwo(decltype(SplitExp::exponent) exponent) {
  return hn::BitCast(floats, hn::ShiftLeft<23>(exponent + hn::Set(hn::RebindToSigned<Floats>(), 127)));
}

/// For any x. Two scalings reach both subnormal results and infinity.
HWY_INLINE V exp(V x) {
  const auto vanishes = hn::Lt(x, splat(-104));
  const auto [mantissa, exponent] = splitExp(hn::IfThenZeroElse(vanishes, atMost(x, splat(89))));
  const auto half = hn::ShiftRight<1>(exponent);
  return hn::IfThenZeroElse(vanishes, mantissa * powerOfTwo(half) * powerOfTwo(exponent - half));
}

/// For x <= 0 or NaN. Results too small to be normal are 0.
HWY_INLINE V expOfNegative(V x) {
  const auto vanishes = hn::Lt(x, splat(-87.3F));
  const auto [mantissa, exponent] = splitExp(hn::IfThenZeroElse(vanishes, x));
  return hn::IfThenZeroElse(vanishes, mantissa * powerOfTwo(exponent));
}

HWY_INLINE V sigmoid(V x) {
  const V small = expOfNegative(hn::Neg(hn::Abs(x)));
  return hn::IfThenElse(hn::IsNegative(x), small, splat(1)) / (splat(1) + small);
}

HWY_INLINE V tanh(V x) {
  const V size = hn::Abs(x);
  const V small = expOfNegative(size * splat(-2));
  const V far = (splat(1) - small) / (splat(1) + small);
  const V near = size * polynomial(x * x, -0.00591062754F, 0.0208098143F, -0.0537881367F, 0.13331978F,
                                   -0.333333015F, 1.F);
  return hn::CopySignToAbs(hn::IfThenElse(hn::Lt(size, splat(0.6F)), near, far), x);
}

/// erfc(x) for x >= 0 or NaN, to an absolute error of about 1e-7.
HWY_INLINE V erfc(V x) {
  const V logarithm = x * polynomial(x, -9.86674968e-06F, 0.000121165227F, -0.000398257049F, -0.00159550703F,
                                     0.0205044206F, -0.103322916F, -0.636519492F, -1.12838495F);
  const auto [mantissa, exponent] = splitExp(logarithm);
  return hn::IfThenZeroElse(hn::Gt(x, splat(4)), mantissa * powerOfTwo(exponent));
}

HWY_INLINE V erf(V x) {
  const V size = hn::Abs(x);
  const V near =
      size * polynomial(x * x, 0.00471992791F, -0.0267581549F, 0.112828381F, -0.376126081F, 1.12837911F);
  return hn::CopySignToAbs(hn::IfThenElse(hn::Lt(size, splat(0.5F)), near, splat(1) - erfc(size)), x);
}

} // namespace graphspec::runtime::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
