#pragma once

#include "engine/ir/graph.hpp"
#include "engine/onnx/import.hpp"
#include "engine/onnx/model.hpp"
#include "engine/passes/pipeline.hpp"
#include "engine/runtime/kernel_run.hpp"

#include <functional>
#include <memory>
#include <optional>

namespace graphspec {

class Collective;
class OpInterceptor;

/// How to compile a model.
struct SessionConfig {
  Bindings bindings;
  Options options;
  Device device;
  Dataflow dataflow;
  /// Unset compiles for inference.
  std::optional<Training> training;
  /// Called on the imported graph, to annotate its ops.
  std::function<void(Graph&)> annotate;
  PassObserver afterPass;
  /// Unset allows every rewrite.
  RewriteFilter mayRewrite;
  /// While it is unset, no remark is worked out. It never changes the program.
  RemarkObserver onRemark;
  /// The ops, patterns and passes to use. It must outlive what is compiled with it.
  const Registry* registry = &builtinRegistry();
  int threads = 1;
  /// Sees each kernel as it finishes. Unset, it costs nothing.
  KernelObserver afterKernel;
  /// Shares the replicas among processes, whose sessions all get the same inputs. It must outlive them.
  Collective* collective = nullptr;

  [[nodiscard]] int64_t batchesPerRun() const {
    return dataflow.batchesPerStep * options.accumulation * options.replicas;
  }
};

/// Imports a model and runs every pass, with the verifier after each.
[[nodiscard]] Graph compile(const Model& model, const SessionConfig& config);

/// What a training session needs in order to go on where it stopped.
struct Checkpoint {
  uint64_t batches = 0;
  /// Weights and optimizer state.
  NamedArrays tensors;
};

/// How many programs a session keeps. The least recently used makes way.
inline constexpr size_t maxSpecializations = 8;

/// A compiled model, ready to run. Bad input raises `Error`. One thread may use it at a time.
class Session {
public:
  Session(const Model& model, const SessionConfig& config, const Checkpoint& start = {});
  /// Takes what `compile` gave for this configuration. Without the model, it takes only inputs
  /// that the graph was compiled for.
  Session(Graph graph, const SessionConfig& config, const Checkpoint& start = {});
  /// The reference: import, autodiff and optimizer only, interpreted on generic kernels.
  /// `interceptor`, if it is set, must outlive the session.
  [[nodiscard]] static Session reference(const Model& model, const SessionConfig& config,
                                         OpInterceptor* interceptor = nullptr);

  Session(Session&&) noexcept;
  Session& operator=(Session&&) noexcept;
  ~Session();

  /// Of the program that ran last. A later run may end its life.
  [[nodiscard]] const Graph& graph() const;

  /// Runs one step and returns the anchors. If `batchesPerRun` exceeds 1, inputs have a batch
  /// axis in front. For new shapes, or new values of inputs that decide shapes, the model is
  /// compiled again, and weights and optimizer state carry over.
  NamedArrays run(const NamedArrays& inputs);
  /// Restores the weights, the optimizer state and the batch index that the session started with.
  void restart();

  /// The memory that the program which ran last keeps for its ops' results: without inputs,
  /// anchors, weights and kernels' scratch. The reference plans none.
  [[nodiscard]] int64_t arenaBytes() const;

  /// The weights as they are now.
  [[nodiscard]] NamedArrays weights() const;
  [[nodiscard]] Checkpoint checkpoint() const;

private:
  struct State;
  explicit Session(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

} // namespace graphspec
