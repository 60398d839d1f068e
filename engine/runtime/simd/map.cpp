#include "engine/runtime/simd/map.hpp"

#include "engine/runtime/simd/targets.hpp"

#include <map>
#include <utility>

#define HWY_TARGET_INCLUDE "engine/runtime/simd/map.cpp"
#include <hwy/foreach_target.h>
// Only after foreach_target.h.
#include "engine/runtime/simd/vectors-inl.hpp"

#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace graphspec::runtime::simd::HWY_NAMESPACE {
namespace {

template <auto Function, size_t... Input>
HWY_INLINE void mapRows(Extent extent, Tile output, const Tile* const* tiles, std::index_sequence<Input...>) {
  const std::array<Tile, sizeof...(Input)> inputs{*tiles[Input]...};
  for (int64_t row = 0; row < extent.rows; ++row) {
    forEachChunk(extent.columns, [&](auto chunk) {
      const auto load = [&](const Tile& tile) {
        return decltype(chunk){chunk.index & tile.columnMask, chunk.count}.load(tile.data +
                                                                                row * tile.rowStride);
      };
      chunk.store(Function(load(inputs[Input])...), output.data + row * output.rowStride);
    });
  }
}

template <typename... Inputs> consteval size_t arityOf(V (* /*function*/)(Inputs...)) {
  return sizeof...(Inputs);
}

template <auto Function> HWY_FLATTEN void map(Extent extent, const Tile& output, const Tile* const* inputs) {
  mapRows<Function>(extent, output, inputs, std::make_index_sequence<arityOf(Function)>());
}

V truth(hn::Mask<Floats> mask) { return hn::IfThenElseZero(mask, splat(1)); }

V identity(V x) { return x; }
V negate(V x) { return hn::Neg(x); }
V absolute(V x) { return hn::Abs(x); }
V relu(V x) { return atLeast(x, splat(0)); }
V squareRoot(V x) { return hn::Sqrt(x); }
V reciprocal(V x) { return splat(1) / x; }
V isNan(V x) { return truth(hn::IsNaN(x)); }
V isZero(V x) { return truth(hn::Eq(x, splat(0))); }
V isNonZero(V x) { return splat(1) - isZero(x); }

V logarithm(V x) {
  const V special = hn::IfThenElse(hn::Eq(x, splat(0)), splat(-infinity), hn::Sqrt(x));
  return hn::IfThenElse(hn::And(hn::Gt(x, splat(0)), hn::IsFinite(x)), hn::Log(floats, x), special);
}

V computeLog1p(V x) {
  // The quotient corrects the rounding error of the sum.
  const V sum = x + splat(1);
  const V corrected = logarithm(sum) * (x / (sum - splat(1)));
  return hn::IfThenElse(hn::Or(hn::Eq(sum, splat(1)), hn::Eq(x, splat(infinity))), x, corrected);
}

V computeExpm1(V x) {
  // Subtracting 1 would cancel near zero, so the Taylor series is used there.
  const V series =
      x * polynomial(x, 1.F / 40320, 1.F / 5040, 1.F / 720, 1.F / 120, 1.F / 24, 1.F / 6, 0.5F, 1.F);
  return hn::IfThenElse(hn::Lt(hn::Abs(x), splat(0.5F)), series, exp(x) - splat(1));
}

V add(V a, V b) { return a + b; }
V subtract(V a, V b) { return a - b; }
V multiply(V a, V b) { return a * b; }
V divide(V a, V b) { return a / b; }
V multiplyAdd(V a, V b, V c) { return hn::MulAdd(a, b, c); }
V less(V a, V b) { return truth(hn::Lt(a, b)); }
V lessOrEqual(V a, V b) { return truth(hn::Le(a, b)); }
V greater(V a, V b) { return less(b, a); }
V greaterOrEqual(V a, V b) { return lessOrEqual(b, a); }
V equal(V a, V b) { return truth(hn::Eq(a, b)); }
V either(V a, V b) { return hn::Or(a, b); }
V where(V condition, V a, V b) { return hn::IfThenElse(hn::Eq(condition, splat(0)), b, a); }
/// The bounds must not be NaN.
V clip(V x, V low, V high) { return atMost(atLeast(x, low), high); }
V leakyRelu(V x, V slope) { return hn::IfThenElse(hn::Lt(x, splat(0)), x * slope, x); }

/// The normal distribution function.
V normalBelow(V x) {
  const V tail = splat(0.5F) * erfc(hn::Abs(x) * splat(std::numbers::sqrt2_v<float> / 2));
  return hn::IfThenElse(hn::IsNegative(x), tail, splat(1) - tail);
}

// The tanh form of Gelu is x * sigmoid(x * (linear + cubic * x^2)).
constexpr float geluLinear = 2 * std::numbers::sqrt2_v<float> * std::numbers::inv_sqrtpi_v<float>;
constexpr float geluCubic = 0.044715F * geluLinear;

V geluGate(V x) { return sigmoid(x * polynomial(x * x, geluCubic, geluLinear)); }
V gelu(V x) { return x * normalBelow(x); }
V geluTanh(V x) { return x * geluGate(x); }

V geluSlope(V x) {
  const V density = expOfNegative(splat(-0.5F) * x * x) * splat(geluLinear / 4);
  return hn::MulAdd(x, density, normalBelow(x));
}

V geluTanhSlope(V x) {
  const V gate = geluGate(x);
  // Where `gate` is 0 or 1, `x * x` may overflow, so it is not formed.
  const V slope = x * gate * (splat(1) - gate);
  return hn::MulAdd(slope * x * x, splat(3 * geluCubic), hn::MulAdd(slope, splat(geluLinear), gate));
}

V reluGrad(V gradient, V y) { return hn::IfThenZeroElse(hn::Le(y, splat(0)), gradient); }
V tanhGrad(V gradient, V y) { return gradient * hn::NegMulAdd(y, y, splat(1)); }
V sigmoidGrad(V gradient, V y) { return gradient * y * (splat(1) - y); }

std::map<std::string_view, MapFunction> mapFunctions() {
  return {
      {"Abs", map<absolute>},
      {"Add", map<add>},
      {"And", map<multiply>},
      {"Div", map<divide>},
      {"Equal", map<equal>},
      {"Erf", map<erf>},
      {"Exp", map<exp>},
      {"Expm1", map<computeExpm1>},
      {"Greater", map<greater>},
      {"GreaterOrEqual", map<greaterOrEqual>},
      {"IsNaN", map<isNan>},
      {"Less", map<less>},
      {"LessOrEqual", map<lessOrEqual>},
      {"Log", map<logarithm>},
      {"Log1p", map<computeLog1p>},
      {"Mul", map<multiply>},
      {"Neg", map<negate>},
      {"Not", map<isZero>},
      {"Or", map<either>},
      {"PRelu", map<leakyRelu>},
      {"Reciprocal", map<reciprocal>},
      {"Relu", map<relu>},
      {"ReluGrad", map<reluGrad>},
      {"Sigmoid", map<sigmoid>},
      {"SigmoidGrad", map<sigmoidGrad>},
      {"Sqrt", map<squareRoot>},
      {"Sub", map<subtract>},
      {"Tanh", map<tanh>},
      {"TanhGrad", map<tanhGrad>},
      {"Where", map<where>},
      // Parts of ops.
      {"clip", map<clip>},
      {"copy", map<identity>},
      {"gelu", map<gelu>},
      {"geluSlope", map<geluSlope>},
      {"geluTanh", map<geluTanh>},
      {"geluTanhSlope", map<geluTanhSlope>},
      {"isNonZero", map<isNonZero>},
      {"maximum", map<maximum>},
      {"minimum", map<minimum>},
      {"multiplyAdd", map<multiplyAdd>},
  };
}

} // namespace
} // namespace graphspec::runtime::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace graphspec::runtime::simd {

HWY_EXPORT(mapFunctions);

MapFunction findMapFunction(std::string_view name) {
  static const auto functions = (limitTargets(), HWY_DYNAMIC_DISPATCH(mapFunctions)());
  const auto found = functions.find(name);
  return found == functions.end() ? nullptr : found->second;
}

} // namespace graphspec::runtime::simd
#endif
