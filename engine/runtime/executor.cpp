// Lowering has three stages:
//   1. plan/instructions gives each tensor a strided view of a buffer, and turns ops into
//      instructions on those views, of which plan/rematerialize repeats a few;
//   2. kernels/select turns instructions into steps, fusing neighbours and adding the copies
//      that a kernel's layout needs;
//   3. plan/memory packs the buffers that steps use into an arena for each IPU.

#include "engine/runtime/executor.hpp"

#include "engine/runtime/cycles.hpp"
#include "engine/runtime/fusion/attention.hpp"
#include "engine/runtime/kernels/select.hpp"
#include "engine/runtime/stopwatch.hpp"
#include "engine/runtime/threads.hpp"

#include <future>

namespace graphspec {
namespace runtime {
namespace {

class StepExecutor final : public Executor {
public:
  StepExecutor(const Graph& graph, int threads, const KernelObserver& observer)
      : stages_(graph.stages()), threads_(getGrantedThreadCount(threads)), stopwatch_(observer) {
    const ThreadLimit limit(kernelThreads());
    Listing listing = assignStorage(graph, chooseLayout);
    gatherAttention(listing.instructions);
    StepBuilder builder(graph, listing, kernelThreads());
    while (const Instruction* instruction = builder.advance()) {
      const size_t earlier = builder.emitted().size();
      selectKernel(builder, *instruction);
      if (observer) {
        stopwatch_.watch(builder.emitted().subspan(earlier), builder.takenFrom(*instruction));
      }
    }
    steps_ = std::move(builder).finish();
    for (const TensorId id : graph.tensors()) {
      if (graph[id].kind == TensorKind::Weight || graph[id].kind == TensorKind::OptimizerState) {
        state_.emplace(id, listing.buffers[listing.views[indexOf(id)].buffer].value);
      }
    }
    if (stages_ > 0) {
      orderForCycles(steps_);
    }
    memory_.emplace(std::move(listing.buffers), steps_, stages_ > 0);
    if (stages_ == 0) {
      locateOperands();
    }
  }

  void run(std::span<const Array> inputs, std::span<const Array> anchors, Batch batch) override {
    ensure(stages_ == 0, "a pipeline gets all its batches at once");
    // A oneDNN primitive partitions its work when it is created, and needs exactly that many threads. If the
    // caller is now inside a parallel region, only a new thread can start such a team.
    if (getGrantedThreadCount(threads_) < threads_) {
      std::async(std::launch::async, [&] {
        omp_set_max_active_levels(1);
        runSteps(inputs, anchors, batch);
      }).get();
    } else {
      runSteps(inputs, anchors, batch);
    }
  }

  void runAll(const BatchRun& batches) override {
    if (stages_ == 0) {
      Executor::runAll(batches);
      return;
    }
    const ThreadLimit limit(kernelThreads());
    runCycles(steps_, *memory_, stages_, batches, threads_);
  }

  [[nodiscard]] Array state(TensorId id) const override { return state_.at(id).clone(); }
  [[nodiscard]] int64_t arenaBytes() const override { return memory_->arenaBytes(); }

private:
  void runSteps(std::span<const Array> inputs, std::span<const Array> anchors, Batch batch) {
    const ThreadLimit limit(threads_);
    const auto callersArray = [&](const Buffer& buffer) {
      return (buffer.home == Home::Input ? inputs : anchors)[buffer.slot].data();
    };
    for (const auto& [index, address] : inCallersArrays_) {
      operands_[index] = memory_->locate(address, callersArray);
    }
    std::span<std::byte* const> rest = operands_;
    for (Step& step : steps_) {
      if (batch.updates || !step.site.onlyOnUpdates) {
        step.kernel({.operands = rest.first(step.operands.size()), .batch = batch.index});
      }
      rest = rest.subspan(step.operands.size());
    }
  }

  void locateOperands() {
    for (const Step& step : steps_) {
      for (const Address& address : step.operands) {
        const std::optional<std::byte*> fixed = memory_->locateFixed(address);
        if (!fixed) {
          inCallersArrays_.emplace_back(operands_.size(), address);
        }
        operands_.push_back(fixed.value_or(nullptr));
      }
    }
  }

  /// A pipeline spends its threads on IPUs instead.
  [[nodiscard]] int kernelThreads() const { return stages_ > 0 ? 1 : threads_; }

  int64_t stages_;
  int threads_;
  Stopwatch stopwatch_;
  std::vector<Step> steps_;
  std::map<TensorId, Array> state_;
  std::optional<Memory> memory_;
  /// Of all steps, in order.
  std::vector<std::byte*> operands_;
  /// Those that move from batch to batch, by their place in `operands_`.
  std::vector<std::pair<size_t, Address>> inCallersArrays_;
};

} // namespace
} // namespace runtime

std::unique_ptr<Executor> lower(const Graph& graph, int threads, const KernelObserver& observer) {
  return std::make_unique<runtime::StepExecutor>(graph, threads, observer);
}

} // namespace graphspec
