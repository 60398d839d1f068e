#pragma once

#include "engine/runtime/plan/steps.hpp"

namespace graphspec::runtime {

/// Copies between two views of one shape that do not overlap.
void emitCopy(StepBuilder& steps, const View& from, const View& to);

/// `view` if it has the strides of the packed layout `wanted`, and otherwise a copy that has.
[[nodiscard]] View arranged(StepBuilder& steps, const View& view, const Layout& wanted);
/// The same for row-major order. An operand that was left out stays so.
[[nodiscard]] View dense(StepBuilder& steps, const View& view);
/// The same for channels-last order.
[[nodiscard]] inline View image(StepBuilder& steps, const View& view) {
  return arranged(steps, view, channelsLast(view.shape()));
}

/// Gives a kernel its outputs in the layouts that it needs, through scratch where they differ.
class StagedOutputs {
public:
  explicit StagedOutputs(StepBuilder& steps) : steps_(&steps) {}

  [[nodiscard]] View arranged(const View& output, const Layout& wanted);
  [[nodiscard]] View dense(const View& output) { return arranged(output, Layout::dense(output.shape())); }
  [[nodiscard]] View image(const View& output) { return arranged(output, channelsLast(output.shape())); }
  /// Call it after emitting the kernel.
  void copyOut();

private:
  StepBuilder* steps_;
  std::vector<std::pair<View, View>> copies_;
};

} // namespace graphspec::runtime
