// NonMaxSuppression keeps the best of the boxes that overlap.

#include "engine/ops/define.hpp"
#include "engine/ops/families.hpp"

#include <cmath>

namespace graphspec::ops {
namespace {

/// A box's extent along one axis.
struct BoxSide {
  float low;
  float high;

  [[nodiscard]] float length() const { return high - low; }
  [[nodiscard]] float overlap(const BoxSide& other) const {
    return std::max(std::min(high, other.high) - std::max(low, other.low), 0.0F);
  }
};

struct DetectedBox {
  DetectedBox(const float* numbers, bool centred) {
    for (size_t axis = 0; axis < sides.size(); ++axis) {
      const float a = numbers[axis];
      const float b = numbers[axis + 2];
      sides[axis] = centred ? BoxSide{a - b / 2, a + b / 2} : BoxSide{std::min(a, b), std::max(a, b)};
    }
  }

  [[nodiscard]] float area() const { return sides[0].length() * sides[1].length(); }
  [[nodiscard]] float intersectionOverUnion(const DetectedBox& other) const {
    const float shared = sides[0].overlap(other.sides[0]) * sides[1].overlap(other.sides[1]);
    return shared > 0 ? shared / (area() + other.area() - shared) : 0;
  }

  std::array<BoxSide, 2> sides{};
};

std::vector<TensorType> inferSuppression(const OpContext& op) {
  requireType(op, 0, Types::Floats);
  requireRank(op, 0, 3, 3);
  requireRank(op, 1, 3, 3);
  requireShape(op, 0, {op.inputShape(1)[0], op.inputShape(1)[2], 4});
  for (size_t input = 0; input < op.inputCount(); ++input) {
    if (op.hasInput(input)) {
      requireType(op, input, input == 2 ? Types::Integers : Types::Floats);
      if (input >= 2 && op.inputType(input).elements() != 1) {
        fail("input {} is {}, but must have one element", input, toString(op.inputType(input)));
      }
    }
  }
  if (const int64_t format = op.attributes().integer("center_point_box"); format != 0 && format != 1) {
    fail("attribute 'center_point_box' is {}, but must be 0 or 1", format);
  }
  return {TensorType::dynamic()};
}

/// The boxes whose scores pass the threshold, best first.
Ints rankedCandidates(const KernelContext& call, std::span<const float> scores) {
  const double least = call.hasInput(4) ? call.input(4).toDoubles()[0] : 0;
  Ints candidates;
  for (size_t box = 0; box < scores.size(); ++box) {
    if (call.hasInput(4) ? scores[box] > least : !std::isnan(scores[box])) {
      candidates.push_back(static_cast<int64_t>(box));
    }
  }
  std::ranges::stable_sort(candidates, std::greater{},
                           [&](int64_t box) { return scores[static_cast<size_t>(box)]; });
  return candidates;
}

void suppressionKernel(const KernelContext& call) {
  const Array boxes = call.input(0).cast(DType::Float);
  const Array scores = call.input(1).cast(DType::Float);
  const int64_t most = call.hasInput(2) ? call.input(2).toInts()[0] : 0;
  const double maxOverlap = call.hasInput(3) ? call.input(3).toDoubles()[0] : 0;
  if (std::isnan(maxOverlap) || maxOverlap < 0 || maxOverlap > 1) {
    fail("iou_threshold is {}, but must be from 0 to 1", maxOverlap);
  }
  const bool centred = call.attributes().flag("center_point_box");
  Ints selected;
  for (int64_t batch = 0; batch < scores.shape()[0] && scores.elements() > 0; ++batch) {
    const float* corners = boxes.at(batch).span<const float>().data();
    for (int64_t label = 0; label < scores.shape()[1]; ++label) {
      std::vector<DetectedBox> kept;
      for (const int64_t index : rankedCandidates(call, scores.at(batch).at(label).span<const float>())) {
        const DetectedBox box(corners + 4 * index, centred);
        if (std::ssize(kept) < most && std::ranges::none_of(kept, [&](const DetectedBox& better) {
              return box.intersectionOverUnion(better) > maxOverlap;
            })) {
          kept.push_back(box);
          selected.insert(selected.end(), {batch, label, index});
        }
      }
    }
  }
  call.output().assign(Array::of({std::ssize(selected) / 3, 3}, selected));
}

} // namespace

void addSuppressionOp(OpRegistry& registry) {
  registry.add({.name = "NonMaxSuppression",
                .since = 10,
                .inputs = {2, 5},
                .attributes = {attribute("center_point_box", 0)},
                .infer = inferSuppression,
                .kernel = suppressionKernel});
}

} // namespace graphspec::ops
