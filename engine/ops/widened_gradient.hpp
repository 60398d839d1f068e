#pragma once

#include "engine/ir/builder.hpp"

// A gradient that is composed of several ops has intermediate results. In float16 or bfloat16 these can
// overflow, underflow or cancel although the gradient itself is representable, so such gradients use a wider
// type.
namespace graphspec::ops {

/// Calls `buildGradient`. If the op's result is float16 or bfloat16, `buildGradient` receives a copy of
/// the op in `wideType`, whose results are computed again from its inputs, and each gradient is rounded once.
/// A product of many factors needs double, because float has no larger exponent range than bfloat16.
void differentiateWidened(GradientBuilder& builder, void (*buildGradient)(GradientBuilder&),
                          DType wideType = DType::Float);

/// `differentiateWidened` as a value for `OpDef::gradient`.
template <void (*BuildGradient)(GradientBuilder&), DType WideType = DType::Float>
void buildWidenedGradient(GradientBuilder& builder) {
  differentiateWidened(builder, BuildGradient, WideType);
}

template <typename Derivative> struct WidenedDerivative {
  using Inner = Derivative;
};

/// Marks the derivative of an elementwise op or a reduction for `differentiateWidened`.
template <typename Derivative>
constexpr WidenedDerivative<Derivative> widenDerivative(Derivative /*derivative*/) {
  return {};
}

} // namespace graphspec::ops
