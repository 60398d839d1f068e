#pragma once

#include "runner/fuzz/sketch.hpp"

namespace graphspec::runner::fuzz {

/// Ends a motif whose next node is not admitted. The nodes before it stay.
class DeadEnd : public std::exception {};

/// Draws a motif into a sketch. With a chance of `slips` for each node, it draws one that is a
/// little different, so that every motif brings its own near misses.
class Pen {
public:
  Pen(Sketch& target, double slips) : sketch(target), dice(target.dice), slips_(slips) {}

  /// These raise `DeadEnd`.
  Ref add(Call call);
  Ref operator()(std::string_view type, std::vector<Ref> inputs, Attributes attributes = {},
                 size_t outputs = 1);
  /// With the operands in either order.
  Ref commuted(std::string_view type, Ref one, Ref other);
  /// With any attributes and further inputs.
  Ref any(std::string_view type, Ref first);
  Ref anyOf(std::initializer_list<std::string_view> types, Ref first) { return any(dice.pick(types), first); }
  /// Or nothing, half of the time.
  Ref perhapsActivation(Ref input);

  [[nodiscard]] const Signature& signature(std::string_view type) const;

  /// Floats to start from, of a rank in this range: a tensor that is there, if need be reshaped, or
  /// else a new input.
  Ref start(int64_t leastRank, int64_t mostRank);
  /// These have the element type of `like`.
  Ref scalar(double value, Ref like);
  Ref parameter(Shape shape, Ref like, Range range = {-1, 1});
  Ref integers(const Ints& values) { return sketch.constant(Array::of({std::ssize(values)}, values)); }

  /// Any axis, which may count from the back.
  int64_t axisOf(Ref tensor) {
    return dice.between(-tensor->rank(), std::max<int64_t>(tensor->rank() - 1, 0));
  }

  Sketch& sketch;
  Dice& dice;

private:
  void slip(Call& call);
  Ref slipOperand(Ref operand);

  double slips_;
};

} // namespace graphspec::runner::fuzz
