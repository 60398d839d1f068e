#include "engine/runtime/fusion/elementwise.hpp"
#include "engine/runtime/kernels/tuned.hpp"

namespace graphspec::runtime {

bool emitResponseNorm(StepBuilder& steps, const Instruction& instruction) {
  const View& x = instruction.inputs[0];
  const Attributes& attributes = instruction.attributes();
  const int64_t size = attributes.integer("size");
  // The power is taken by way of the logarithm, so its base must be positive.
  if (std::cmp_greater(size, Formula::capacity / 4) || !(attributes.real("bias") > 0) ||
      !(attributes.real("alpha") >= 0) || attributes.real("beta") == 0) {
    return false;
  }

  // The squares lie between channels of zeros, so that each term of the window is a view of them.
  const int64_t channels = x.shape()[1];
  Shape padded = x.shape();
  padded[1] += size - 1;
  const View squares = steps.scratch(packed(padded, memoryOrder(x.layout)));
  const auto from = [&](int64_t channel) {
    return squares.with(squares.layout.sliced(1, channel, channels));
  };
  steps.emit({squares},
             [count = squares.elements()](const Call& call) { std::fill_n(call.at(0), count, 0.F); });
  Formula squaring(steps, x.shape());
  squaring.store(from((size - 1) / 2), squaring.multiply(squaring.load(x), squaring.load(x)));
  squaring.emit();

  Formula f(steps, x.shape());
  Formula::Value sum = f.load(from(0));
  for (int64_t channel = 1; channel < size; ++channel) {
    sum = f.add(sum, f.load(from(channel)));
  }
  const Formula::Value base = f.multiplyAdd(
      sum, f.scalar(attributes.real("alpha") / static_cast<double>(size)), f.scalar(attributes.real("bias")));
  const Formula::Value exponent = f.multiply(f.apply("Log", {base}), f.scalar(-attributes.real("beta")));
  f.store(instruction.outputs[0], f.multiply(f.load(x), f.apply("Exp", {exponent})));
  emitFused(steps, std::move(f));
  return true;
}

} // namespace graphspec::runtime
