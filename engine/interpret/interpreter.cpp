#include "engine/interpret/interpreter.hpp"

#include "engine/interpret/op_interceptor.hpp"
#include "engine/ir/callees.hpp"

namespace graphspec {
namespace {

class Interpreter final : public Program {
public:
  Interpreter(const Graph& graph, OpInterceptor* interceptor)
      : graph_(graph), interceptor_(interceptor), ops_(graph.ops()),
        inputs_(graph.tensors(TensorKind::Input)), state_(graph.tensorIdLimit()),
        lastReader_(graph.tensorIdLimit(), OpId::None) {
    for (const TensorId id : graph.tensors()) {
      state_[indexOf(id)] = graph[id].value;
    }
    for (const OpId id : ops_) {
      for (const TensorId input : graph[id].inputs) {
        if (input != TensorId::None && !graph[input].anchored) {
          lastReader_[indexOf(input)] = id;
        }
      }
    }
  }

  void run(std::span<const Array> inputs, std::span<const Array> anchors, Batch batch) override {
    std::vector<Array> values = state_;
    for (size_t index = 0; index < inputs.size(); ++index) {
      values[indexOf(inputs_[index])] = inputs[index];
    }
    for (const OpId id : ops_) {
      if (batch.updates || graph_[id].section != Section::Update) {
        runOp(graph_[id], values, batch.index);
      }
    }
    for (size_t index = 0; index < anchors.size(); ++index) {
      anchors[index].assign(values[indexOf(graph_.anchors()[index])]);
    }
  }

  [[nodiscard]] Array state(TensorId id) const override { return state_[indexOf(id)].clone(); }

private:
  void runOp(const Op& op, std::vector<Array>& values, uint64_t batch) {
    std::vector<Array> results = evaluate(
        graph_, op, [&](TensorId input) { return values[indexOf(input)]; }, batch, &callees_, interceptor_);
    for (size_t index = 0; index < results.size(); ++index) {
      if (op.def->updatesState) {
        state_[indexOf(op.inputs[index])] = results[index];
      }
      values[indexOf(op.outputs[index])] = std::move(results[index]);
    }
    for (const TensorId input : op.inputs) {
      if (input != TensorId::None && lastReader_[indexOf(input)] == op.id) {
        values[indexOf(input)] = {};
      }
    }
  }

  const Graph& graph_;
  OpInterceptor* interceptor_;
  std::vector<OpId> ops_;
  std::vector<TensorId> inputs_;
  /// By tensor: the values that a batch starts from.
  std::vector<Array> state_;
  std::vector<OpId> lastReader_;
  Callees callees_{std::bind_front(interpretWith, interceptor_)};
};

} // namespace

std::vector<Array> evaluate(const Graph& graph, const Op& op, const std::function<Array(TensorId)>& valueOf,
                            uint64_t batch, Callees* callees, OpInterceptor* interceptor) {
  std::vector<Array> inputs(op.inputs.size());
  for (size_t index = 0; index < inputs.size() && !op.def->readsOnlyTypes; ++index) {
    if (op.hasInput(index)) {
      inputs[index] = valueOf(op.inputs[index]);
    }
  }
  if (interceptor != nullptr) {
    interceptor->beforeOp({graph, op}, inputs);
  }
  std::vector<Array> outputs;
  outputs.reserve(op.outputs.size());
  for (const TensorId output : op.outputs) {
    outputs.push_back(Array::allocate(graph[output].type));
  }
  Callees own(interpret);
  const KernelContext call({graph, op}, inputs, outputs, batch, callees != nullptr ? callees : &own);
  runKernel(call);
  if (interceptor != nullptr) {
    interceptor->afterOp(call, outputs);
  }
  return outputs;
}

std::unique_ptr<Program> interpret(const Graph& graph) { return interpretWith(nullptr, graph); }

std::unique_ptr<Program> interpretWith(OpInterceptor* interceptor, const Graph& graph) {
  return std::make_unique<Interpreter>(graph, interceptor);
}

} // namespace graphspec
