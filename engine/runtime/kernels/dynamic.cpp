// A dynamic tensor's buffer is a box, outside the arena, so a step gets the box's address.

#include "engine/runtime/kernels/dynamic.hpp"

#include "engine/ir/callees.hpp"
#include "engine/ir/op_context.hpp"
#include "engine/ir/subgraph.hpp"
#include "engine/runtime/executor.hpp"
#include "engine/runtime/kernels/copy.hpp"
#include "engine/tensor/value.hpp"

namespace graphspec::runtime {
namespace {

/// What the dynamic steps of one lowering share.
struct DynamicState {
  /// By IPU, since those of a pipeline run side by side.
  std::map<int64_t, std::shared_ptr<Callees>> callees;
  /// By tensor.
  std::vector<OpId> lastReaders;
};

DynamicState& dynamicState(StepBuilder& steps) {
  auto& state = steps.shared<DynamicState>();
  if (state.lastReaders.empty()) {
    const Graph& graph = steps.graph();
    state.lastReaders.resize(graph.tensorIdLimit());
    for (const OpId id : graph.ops()) {
      for (const TensorId input : graph[id].inputs) {
        if (input != TensorId::None) {
          state.lastReaders[indexOf(input)] = id;
        }
      }
    }
  }
  return state;
}

Array boxAt(std::byte* address) { return Array::borrow(TensorType::dynamic(), address); }

void emitDynamicOp(StepBuilder& steps, const Instruction& instruction) {
  const Graph& graph = steps.graph();
  const Op& op = *instruction.op;
  DynamicState& state = dynamicState(steps);
  std::shared_ptr<Callees>& callees = state.callees[op.ipu()];
  if (!callees) {
    callees = std::make_shared<Callees>(
        [threads = steps.threads()](const Graph& body) { return lower(body, threads); });
  }
  for (const auto& [name, body] : subgraphsOf(op)) {
    callees->prepare(*body);
  }

  std::vector<View> operands;
  std::vector<std::optional<TensorType>> types;
  std::vector<size_t> released;
  for (size_t index = 0; index < op.inputs.size(); ++index) {
    const View& input = instruction.inputs[index];
    operands.push_back(input.boxed ? input : dense(steps, input));
    types.push_back(input ? std::optional(graph[op.inputs[index]].type) : std::nullopt);
    if (input.boxed && state.lastReaders[indexOf(op.inputs[index])] == op.id) {
      released.push_back(index);
    }
  }
  std::erase_if(released,
                [&](size_t index) { return graph[op.inputs[index]].kind != TensorKind::Activation; });
  StagedOutputs outputs(steps);
  for (size_t index = 0; index < op.outputs.size(); ++index) {
    const View& output = instruction.outputs[index];
    operands.push_back(output.boxed ? output : outputs.dense(output));
    types.emplace_back(graph[op.outputs[index]].type);
  }

  steps.emit(operands, [context = OpContext(graph, op), callees, types = std::move(types),
                        released = std::move(released)](const Call& call) {
    std::vector<Array> arrays(types.size());
    for (size_t index = 0; index < types.size(); ++index) {
      if (types[index]) {
        arrays[index] = Array::borrow(*types[index], call.operands[index]);
      }
    }
    const std::span<const Array> all = arrays;
    const size_t inputs = context.inputCount();
    runKernel({context, all.first(inputs), all.subspan(inputs), call.batch, callees.get()});
    for (const size_t index : released) {
      fillBox(arrays[index], {});
    }
  });
  outputs.copyOut();
}

} // namespace

bool emitDynamic(StepBuilder& steps, const Instruction& instruction) {
  const Op* op = instruction.op;
  if (op == nullptr ? !instruction.inputs[0].boxed
                    : !op->def->takesAnyValue && !isDynamic(steps.graph(), *op)) {
    return false;
  }
  if (op != nullptr) {
    emitDynamicOp(steps, instruction);
  } else {
    steps.emit({instruction.inputs[0], instruction.outputs[0]},
               [](const Call& call) { fillBox(boxAt(call.operands[1]), boxAt(call.operands[0])); });
  }
  return true;
}

} // namespace graphspec::runtime
