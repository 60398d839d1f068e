#pragma once

#include "engine/runtime/kernel_run.hpp"
#include "engine/runtime/plan/steps.hpp"

#include <mutex>

namespace graphspec::runtime {

/// Wraps steps so that they tell an observer of their runs. It must outlive them.
class Stopwatch {
public:
  explicit Stopwatch(KernelObserver observer) : observer_(std::move(observer)) {}

  /// The steps carry out the instructions, and are reported as one run.
  void watch(std::span<Step> steps, std::span<const Instruction> instructions);

private:
  KernelObserver observer_;
  std::mutex observing_;
};

} // namespace graphspec::runtime
