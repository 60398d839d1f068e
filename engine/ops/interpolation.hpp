#pragma once

#include "engine/ops/layer.hpp"

// What the ops that read a tensor between its elements share.
namespace graphspec::ops {

/// One element's share in an interpolated value.
struct Tap {
  int64_t index = 0;
  double weight = 1;
};
using Taps = std::vector<Tap>;

/// The interpolated value.
[[nodiscard]] double weightedSum(const Taps& taps, const double* elements);
/// The transpose of that: adds its share of `amount` to each element.
void distribute(const Taps& taps, double amount, double* elements);

/// Adds one more axis, of `length` elements, to taps that index a row-major tensor.
void joinAxis(Taps& taps, const Taps& along, int64_t length);

/// An element's weight as a function of its offset from the position that is read.
struct Filter {
  enum class Kind : uint8_t { Nearest, Linear, Cubic };

  Kind kind = Kind::Linear;
  /// The free parameter of Keys' cubic convolution.
  double cubicCoefficient = -0.75;

  /// From the attribute `mode`.
  [[nodiscard]] static Filter of(const OpContext& op);

  /// The weight is zero from this offset on. These three are not for `Nearest`.
  [[nodiscard]] int64_t radius() const { return kind == Kind::Cubic ? 2 : 1; }
  [[nodiscard]] double weight(double offset) const;
  [[nodiscard]] double slope(double offset) const;
};

/// What lies outside a tensor.
enum class Surround : uint8_t { Zeros, Border, MirrorAtEdges, MirrorAtCentres };

/// Reads a tensor of one shape at any point. Element `i` of an axis is at position `i`.
class PointSampler {
public:
  PointSampler(Shape shape, Filter filter, Surround surround)
      : shape_(std::move(shape)), filter_(filter), surround_(surround) {}

  /// The taps of the value at `point`, or of its derivative along one axis. Valid until the next call.
  [[nodiscard]] const Taps& at(const Reals& point, std::optional<size_t> derivative = std::nullopt);

private:
  void readAxis(double position, int64_t length, bool derivative);
  void addTap(int64_t index, int64_t length, double weight);

  Shape shape_;
  Filter filter_;
  Surround surround_;
  Taps along_;
  Taps taps_;
};

/// Rounds a coordinate to single precision, which is all that it was given in, so that
/// 10 * 0.7f is 7 and not just below. One too large to keep its fraction is left alone.
[[nodiscard]] double toSingle(double coordinate);

} // namespace graphspec::ops
