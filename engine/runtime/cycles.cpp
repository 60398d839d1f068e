#include "engine/runtime/cycles.hpp"

#include "engine/runtime/threads.hpp"
#include <exception>

namespace graphspec::runtime {
namespace {

enum class Part : uint8_t { Stages, Copies, Updates };

Part partOf(const Step& step) {
  return step.site.onlyOnUpdates              ? Part::Updates
         : step.site.reach == Reach::OtherIpu ? Part::Copies
                                              : Part::Stages;
}

/// Steps that run one after another.
class Lane {
public:
  void add(Step& step) { steps_.push_back(&step); }
  [[nodiscard]] bool empty() const { return steps_.empty(); }

  /// Runs the steps whose stage has one of the batches [first, end) in this cycle.
  void run(const Memory& memory, const BatchRun& batches, int64_t cycle, int64_t first, int64_t end) {
    for (Step* step : steps_) {
      const int64_t batch = cycle - step->site.stage;
      if (batch < first || batch >= end) {
        continue;
      }
      operands_.clear();
      for (const Address& address : step->operands) {
        operands_.push_back(memory.locate(address, [&](const Buffer& buffer) {
          return (buffer.home == Home::Input ? batches.inputs : batches.anchors)[buffer.slot]
              .at(batch)
              .data();
        }));
      }
      step->kernel({.operands = operands_, .batch = batches.firstIndex + static_cast<uint64_t>(batch)});
    }
  }

private:
  std::vector<Step*> steps_;
  std::vector<std::byte*> operands_;
};

/// Calls `work` on each lane. The first lane's error wins, so that it does not depend on timing.
template <typename Work> void sideBySide(std::span<Lane> lanes, int threads, const Work& work) {
  std::vector<std::exception_ptr> errors(lanes.size());
#pragma omp parallel for schedule(dynamic) num_threads(threads) if (threads > 1)
  for (size_t index = 0; index < lanes.size(); ++index) {
    try {
      // A list in OMP_NUM_THREADS sets another team size inside the region.
      const ThreadLimit limit(1);
      work(lanes[index]);
    } catch (...) {
      errors[index] = std::current_exception();
    }
  }
  for (const std::exception_ptr& error : errors) {
    if (error) {
      std::rethrow_exception(error);
    }
  }
}

} // namespace

void orderForCycles(std::vector<Step>& steps) {
  // The last stage copies first, so that a tensor passing through moves on before the next arrives.
  std::ranges::stable_sort(steps, {}, [](const Step& step) {
    return std::pair(partOf(step), partOf(step) == Part::Copies ? -step.site.stage : 0);
  });
}

void runCycles(std::span<Step> steps, const Memory& memory, int64_t stages, const BatchRun& batches,
               int threads) {
  std::vector<Lane> ipus;
  Lane copies;
  Lane updates;
  for (Step& step : steps) {
    const auto ipu = static_cast<size_t>(step.site.ipu);
    ipus.resize(std::max(ipus.size(), ipu + 1));
    (partOf(step) == Part::Stages ? ipus[ipu] : partOf(step) == Part::Copies ? copies : updates).add(step);
  }
  const int64_t length = updates.empty() ? batches.count : batches.batchesPerUpdate;
  for (int64_t first = 0; first < batches.count; first += length) {
    const int64_t end = first + length;
    for (int64_t cycle = first; cycle < end + stages - 1; ++cycle) {
      sideBySide(ipus, threads, [&](Lane& ipu) { ipu.run(memory, batches, cycle, first, end); });
      copies.run(memory, batches, cycle, first, end);
    }
    updates.run(memory, batches, end - 1, first, end);
  }
}

} // namespace graphspec::runtime
