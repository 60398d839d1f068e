#include "engine/session/session.hpp"

#include "engine/interpret/interpreter.hpp"
#include "engine/ir/subgraph.hpp"
#include "engine/onnx/inlined_nodes.hpp"
#include "engine/ops/update.hpp"
#include "engine/passes/registry.hpp"
#include "engine/passes/training/gradient_ops.hpp"
#include "engine/runtime/executor.hpp"
#include "engine/session/replicas.hpp"
#include "engine/session/step.hpp"

#include <list>
#include <ranges>

namespace graphspec {
namespace {

using Pipeline = Graph (*)(const std::function<Graph()>&, const PassSettings&);

Graph compileWith(Pipeline pipeline, const Model& model, const SessionConfig& config) {
  checkStep(config);
  if (config.training) {
    checkOptimizer(config.training->optimizer);
  }
  Strings anchors = model.outputs();
  if (config.dataflow.anchors) {
    anchors.clear();
    anchors.append_range(*config.dataflow.anchors | std::views::transform(&Anchor::tensor));
  }
  const auto import = [&] {
    Graph graph = importAnnotated(model, config.bindings, config.registry->ops(),
                                  config.training ? ImportPurpose::Training : ImportPurpose::Inference,
                                  config.annotate);
    passes::expandGradientOps(graph);
    return graph;
  };
  return pipeline(import, {.registry = *config.registry,
                           .options = config.options,
                           .training = config.training ? &*config.training : nullptr,
                           .anchors = anchors,
                           .device = config.device,
                           .batchesPerStep = config.dataflow.batchesPerStep,
                           .observer = config.afterPass,
                           .mayRewrite = config.mayRewrite,
                           .onRemark = config.onRemark});
}

/// Observers see only the program that the caller asked for.
SessionConfig withoutObservers(SessionConfig config) {
  config.afterPass = nullptr;
  config.onRemark = nullptr;
  return config;
}

std::vector<TensorId> stateTensors(const Graph& graph) {
  std::vector<TensorId> ids = graph.tensors(TensorKind::Weight);
  ids.append_range(graph.tensors(TensorKind::OptimizerState));
  return ids;
}

void restore(Graph& graph, const NamedArrays& saved) {
  for (const TensorId id : stateTensors(graph)) {
    const Tensor& tensor = graph[id];
    const auto value = saved.find(tensor.name);
    if (value == saved.end() && tensor.name.ends_with(ops::skippedUpdatesSuffix)) {
      // A state without the count, such as one trained without `loss_scaling`, has counted every update.
      graph.setValue(id, Array::zeros(tensor.type));
      continue;
    }
    if (value == saved.end()) {
      fail("the saved state has no '{}'; was it trained with another model or optimizer?", tensor.name);
    }
    if (value->second.type() != tensor.type) {
      fail("the saved '{}' is {}, but the model's is {}", tensor.name, toString(value->second.type()),
           toString(tensor.type));
    }
    graph.setValue(id, value->second);
  }
  for (const auto& [name, value] : saved) {
    const TensorId id = graph.findTensor(name);
    if (id == TensorId::None && name.ends_with(ops::skippedUpdatesSuffix) && value.toDoubles() == Reals{0}) {
      continue;
    }
    if (id == TensorId::None) {
      fail("the saved state has '{}', which this model and optimizer do not use", name);
    }
    if (graph[id].kind != TensorKind::Weight && graph[id].kind != TensorKind::OptimizerState) {
      fail("the saved state has '{}', which is no weight in this session", name);
    }
  }
}

} // namespace

/// The model, compiled for one set of input shapes.
struct Specialization {
  Specialization(Graph compiled, const SessionConfig& config)
      : graph(std::move(compiled)), inputs(graph.tensors(TensorKind::Input)), step(graph, config) {}

  [[nodiscard]] bool suits(std::span<const Array> batch) const {
    return std::ranges::equal(
        inputs, batch, [&](TensorId id, const Array& value) { return isSpecializedFor(graph[id], value); });
  }

  [[nodiscard]] NamedArrays values(std::span<const TensorId> ids) const {
    NamedArrays result;
    for (const TensorId id : ids) {
      result[graph[id].name] = program->state(id);
    }
    return result;
  }

  Graph graph;
  std::vector<TensorId> inputs;
  Step step;
  std::unique_ptr<Program> program;
};

struct Session::State {
  SessionConfig config;
  std::optional<Model> model;
  bool isReference = false;
  /// Whether the weights may differ from the model's.
  bool carriesState = false;
  uint64_t batches = 0;
  OpInterceptor* interceptor = nullptr;
  /// What `restart` restores. It shares its arrays with the first graph.
  Checkpoint start;
  /// Most recently used first.
  std::list<Specialization> kept;

  [[nodiscard]] Specialization& current() { return kept.front(); }

  void load(Specialization& next, const NamedArrays& state) const {
    if (!state.empty()) {
      restore(next.graph, state);
    }
    if (config.collective != nullptr) {
      joinReplicas(next.graph, config);
    }
    // A pipeline's threads would reach the collective in any order.
    const int threads = config.collective != nullptr && next.graph.stages() > 0 ? 1 : config.threads;
    next.program =
        isReference ? interpretWith(interceptor, next.graph) : lower(next.graph, threads, config.afterKernel);
  }

  void loadFirst(Graph graph, const NamedArrays& state) {
    load(kept.emplace_back(std::move(graph), config), state);
    start.batches = batches;
    for (const TensorId id : carriesState ? stateTensors(current().graph) : std::vector<TensorId>()) {
      start.tensors[current().graph[id].name] = current().graph[id].value;
    }
  }

  /// Stops at the first input that is missing or that no program could take, which `Step` refuses.
  std::vector<Array> firstBatch(const NamedArrays& inputs) {
    std::vector<Array> batch;
    const int64_t count = config.batchesPerRun();
    for (const TensorId id : current().inputs) {
      const auto given = inputs.find(current().graph[id].name);
      if (given == inputs.end() || !given->second ||
          (count > 1 && (given->second.shape().empty() || given->second.shape()[0] != count))) {
        break;
      }
      const Array& value = batch.emplace_back(count > 1 ? given->second.at(0) : given->second);
      if (value.type() == current().graph[id].type) {
        continue;
      }
      if (const DeclaredType declared = model->findValue(given->first)->declared();
          !admits(declared, value.type())) {
        fail("input '{}' is {}, but its data is {}", given->first, toString(declared),
             toString(value.type()));
      }
    }
    return batch;
  }

  Graph compileFor(std::span<const Array> batch) {
    SessionConfig fresh = withoutObservers(config);
    fresh.bindings.dims.clear();
    for (size_t index = 0; index < batch.size(); ++index) {
      fresh.bindings.inputs[current().graph[current().inputs[index]].name] = batch[index];
    }
    return compileWith(isReference ? runReferencePipeline : runPipeline, *model, fresh);
  }

  /// Makes the program for these inputs the current one. If that fails, nothing changes.
  void specializeFor(const NamedArrays& inputs) {
    const std::vector<Array> batch = firstBatch(inputs);
    if (batch.size() < current().inputs.size() || current().suits(batch)) {
      return;
    }
    std::list<Specialization> next;
    const auto found =
        std::ranges::find_if(kept, [&](const Specialization& entry) { return entry.suits(batch); });
    if (found != kept.end()) {
      next.splice(next.end(), kept, found);
    } else {
      next.emplace_back(compileFor(batch), config);
    }
    if (!next.front().program) {
      load(next.front(), carriesState ? current().values(stateTensors(current().graph)) : NamedArrays());
    }
    if (carriesState) {
      current().program.reset(); // Its weights are about to go stale.
    }
    kept.splice(kept.begin(), next);
    if (kept.size() > maxSpecializations) {
      kept.pop_back();
    }
  }
};

Graph compile(const Model& model, const SessionConfig& config) {
  return compileWith(runPipeline, model, config);
}

Session::Session(const Model& model, const SessionConfig& config, const Checkpoint& start)
    : Session(compile(model, config), config, start) {
  state_->model = model;
}

Session::Session(Graph graph, const SessionConfig& config, const Checkpoint& start)
    : state_(std::make_unique<State>(State{.config = config,
                                           .carriesState = config.training || !start.tensors.empty(),
                                           .batches = start.batches})) {
  state_->loadFirst(std::move(graph), start.tensors);
}

Session Session::reference(const Model& model, const SessionConfig& config, OpInterceptor* interceptor) {
  // Replicas mean no more than that many times the batches for each update.
  checkStep(config);
  SessionConfig plain = withoutObservers(config);
  plain.collective = nullptr;
  plain.options.accumulation *= std::exchange(plain.options.replicas, 1);
  auto state = std::make_unique<State>(State{.config = plain,
                                             .model = model,
                                             .isReference = true,
                                             .carriesState = config.training.has_value(),
                                             .interceptor = interceptor});
  state->loadFirst(compileWith(runReferencePipeline, model, plain), {});
  return Session(std::move(state));
}

Session::Session(std::unique_ptr<State> state) : state_(std::move(state)) {}
Session::Session(Session&&) noexcept = default;
Session& Session::operator=(Session&&) noexcept = default;
Session::~Session() = default;

const Graph& Session::graph() const { return state_->current().graph; }

NamedArrays Session::run(const NamedArrays& inputs) {
  if (state_->model) {
    state_->specializeFor(inputs);
  }
  Specialization& current = state_->current();
  return current.step.run(*current.program, inputs, state_->batches);
}

void Session::restart() {
  state_->batches = state_->start.batches;
  if (state_->carriesState) {
    state_->current().program.reset();
    state_->load(state_->current(), state_->start.tensors);
  }
}

int64_t Session::arenaBytes() const {
  const auto* executor = dynamic_cast<const Executor*>(state_->current().program.get());
  return executor == nullptr ? 0 : executor->arenaBytes();
}

NamedArrays Session::weights() const { return state_->current().values(graph().tensors(TensorKind::Weight)); }

Checkpoint Session::checkpoint() const {
  return {.batches = state_->batches, .tensors = state_->current().values(stateTensors(graph()))};
}

} // namespace graphspec
