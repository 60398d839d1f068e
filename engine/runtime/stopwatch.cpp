#include "engine/runtime/stopwatch.hpp"

namespace graphspec::runtime {

void Stopwatch::watch(std::span<Step> steps, std::span<const Instruction> instructions) {
  if (steps.empty()) {
    return;
  }
  std::vector<const Op*> ops;
  for (const Instruction& instruction : instructions) {
    if (instruction.origin != nullptr && (ops.empty() || ops.back() != instruction.origin)) {
      ops.push_back(instruction.origin);
    }
  }
  const auto run = std::make_shared<KernelRun>(KernelRun{.ipu = steps.front().site.ipu});
  steps.front().kernel = [run, kernel = std::move(steps.front().kernel)](const Call& call) mutable {
    run->start = std::chrono::steady_clock::now();
    kernel(call);
  };
  steps.back().kernel = [this, run, ops = std::move(ops),
                         kernel = std::move(steps.back().kernel)](const Call& call) mutable {
    kernel(call);
    run->end = std::chrono::steady_clock::now();
    run->ops = ops;
    run->batch = call.batch;
    const std::scoped_lock lock(observing_);
    observer_(*run);
  };
}

} // namespace graphspec::runtime
