#pragma once

#include "runner/fuzz/sketch.hpp"

// Nodes drawn from what the definitions declare, with no knowledge of any one op. Attributes go by
// ONNX's usual names, shapes are guesses, and the sketch turns down what does not fit.
namespace graphspec::runner::fuzz {

/// Tries a few ways to apply the op, to `first` if that is given. Null if none is admitted.
Ref tryAnyCall(Sketch& sketch, const Signature& signature, Ref first = nullptr);

/// Sets the attribute to a value that may suit the call's inputs and its other attributes.
void drawAttribute(Sketch& sketch, const AttributeDef& attribute, Call& call);

/// The same with some axes left out in front, and some of size 1.
[[nodiscard]] Shape drawBroadcastable(Dice& dice, const Shape& shape);

} // namespace graphspec::runner::fuzz
