#include "engine/ops/interpolation.hpp"

#include <cmath>

namespace graphspec::ops {

double weightedSum(const Taps& taps, const double* elements) {
  double sum = 0;
  for (const Tap& tap : taps) {
    sum += tap.weight * elements[tap.index];
  }
  return sum;
}

void distribute(const Taps& taps, double amount, double* elements) {
  for (const Tap& tap : taps) {
    elements[tap.index] += tap.weight * amount;
  }
}

void joinAxis(Taps& taps, const Taps& along, int64_t length) {
  // Filling from the back overwrites only taps that have been read.
  const size_t count = taps.size();
  taps.resize(count * along.size());
  for (size_t at = taps.size(); at > 0;) {
    const Tap outer = taps[at / along.size() - 1];
    for (size_t inner = along.size(); inner-- > 0;) {
      taps[--at] = {outer.index * length + along[inner].index, outer.weight * along[inner].weight};
    }
  }
}

Filter Filter::of(const OpContext& op) {
  return {.kind = static_cast<Kind>(choice(op, "mode", {"nearest", "linear", "cubic"}))};
}

double Filter::weight(double offset) const {
  const double x = std::abs(offset);
  if (kind == Kind::Linear) {
    return std::max(1 - x, 0.0);
  }
  const double a = cubicCoefficient;
  if (x < 1) {
    return ((a + 2) * x - (a + 3)) * x * x + 1;
  }
  return x < 2 ? a * (x - 1) * (x - 2) * (x - 2) : 0;
}

double Filter::slope(double offset) const {
  const double x = std::abs(offset);
  const double side = offset > 0 ? 1 : -1;
  if (kind == Kind::Linear) {
    return -side;
  }
  const double a = cubicCoefficient;
  return side * (x < 1 ? (3 * (a + 2) * x - 2 * (a + 3)) * x : a * (x - 2) * (3 * x - 4));
}

const Taps& PointSampler::at(const Reals& point, std::optional<size_t> derivative) {
  taps_.assign(1, Tap{});
  for (size_t axis = 0; axis < shape_.size(); ++axis) {
    readAxis(point[axis], shape_[axis], axis == derivative);
    joinAxis(taps_, along_, shape_[axis]);
  }
  return taps_;
}

void PointSampler::readAxis(double position, int64_t length, bool derivative) {
  along_.clear();
  if (std::isnan(position)) {
    addTap(0, length, position);
    return;
  }
  constexpr double farAway = 0x1p52;
  position = std::clamp(position, -farAway, farAway);
  if (filter_.kind == Filter::Kind::Nearest) {
    addTap(std::llrint(toSingle(position)), length, derivative ? 0 : 1);
    return;
  }
  const auto below = static_cast<int64_t>(std::floor(position));
  for (int64_t index = below + 1 - filter_.radius(); index <= below + filter_.radius(); ++index) {
    const double offset = static_cast<double>(index) - position;
    addTap(index, length, derivative ? -filter_.slope(offset) : filter_.weight(offset));
  }
}

void PointSampler::addTap(int64_t index, int64_t length, double weight) {
  const bool outside = index < 0 || index >= length;
  if (length == 0 || (outside && surround_ == Surround::Zeros)) {
    return;
  }
  if (outside && (surround_ == Surround::Border || length == 1)) {
    index = std::clamp<int64_t>(index, 0, length - 1);
  } else if (outside) {
    const int64_t repeatsEdge = surround_ == Surround::MirrorAtEdges ? 1 : 0;
    const int64_t period = 2 * (length - 1 + repeatsEdge);
    index = (index % period + period) % period;
    index = index < length ? index : period - repeatsEdge - index;
  }
  // With one tap for each element, a point never has more taps than the tensor has elements.
  if (const auto same = std::ranges::find(along_, index, &Tap::index); same != along_.end()) {
    same->weight += weight;
  } else {
    along_.push_back({index, weight});
  }
}

double toSingle(double coordinate) {
  return std::abs(coordinate) < 0x1p22 ? static_cast<double>(static_cast<float>(coordinate)) : coordinate;
}

} // namespace graphspec::ops
