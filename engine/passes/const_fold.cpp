#include "engine/interpret/interpreter.hpp"
#include "engine/ir/subgraph.hpp"
#include "engine/passes/passes.hpp"
#include "engine/passes/subgraphs.hpp"

namespace graphspec::passes {
namespace {

/// An op stays if its result would be larger than this, and this many times its inputs.
constexpr int64_t hugeBytes = int64_t{256} << 10;
constexpr int64_t maxGrowth = 4;
/// Nor may a chain of such steps reach this many times `hugeBytes`, and all that the model came with.
constexpr int64_t maxGrowthOfChain = 16;

/// Those that have been erased count too, so that the answer is the same in every round.
int64_t bytesOfSourceValues(const Graph& graph) {
  int64_t bytes = 0;
  for (size_t index = 0; index < graph.tensorIdLimit(); ++index) {
    const Tensor& tensor = graph[static_cast<TensorId>(index)];
    if ((tensor.kind == TensorKind::Constant || tensor.kind == TensorKind::Weight) &&
        tensor.computedBy.empty()) {
      bytes += tensor.type.bytes();
    }
  }
  return bytes;
}

/// An op is a near miss if each input is at least a weight.
void explainVariableInput(const PassContext& context, const Op& op, TensorId variable) {
  const auto hasValue = [&](TensorId id) {
    return id == TensorId::None || context.graph[id].kind == TensorKind::Constant ||
           context.graph[id].kind == TensorKind::Weight;
  };
  if (context.gate.wantsRemarks() && std::ranges::all_of(op.inputs, hasValue)) {
    context.gate.refuse(op, "{} cannot be folded: {}", op.name, context.whyNotConstant(variable));
  }
}

bool canFold(const PassContext& context, const Op& op, int64_t sourceBytes) {
  int64_t inputBytes = 0;
  for (const TensorId input : op.inputs) {
    if (input != TensorId::None && !op.def->readsOnlyTypes) {
      const Array* value = context.constantValue(input);
      if (value == nullptr) {
        explainVariableInput(context, op, input);
        return false;
      }
      inputBytes += value->type().bytes();
    }
  }
  if (isRandom(op)) {
    context.gate.refuse(op, "{} cannot be folded: it is random", op.name);
    return false;
  }
  if (isDynamic(context.graph, op)) {
    context.gate.refuse(op, "{} cannot be folded: it reads or makes a dynamic tensor", op.name);
    return false;
  }
  int64_t outputBytes = 0;
  for (const TensorId output : op.outputs) {
    outputBytes += context.graph[output].type.bytes();
  }
  if (outputBytes > std::max(hugeBytes, maxGrowth * inputBytes)) {
    context.gate.refuse(op, "{} is not folded: it would turn {} bytes of constants into {}", op.name,
                        inputBytes, outputBytes);
    return false;
  }
  if (outputBytes > maxGrowthOfChain * std::max(hugeBytes, sourceBytes)) {
    context.gate.refuse(op,
                        "{} is not folded: it would make {} bytes, and the model's constants have only {}",
                        op.name, outputBytes, sourceBytes);
    return false;
  }
  return true;
}

void foldOp(PassContext& context, const Op& op) {
  Graph& graph = context.graph;
  std::vector<Array> values;
  try {
    values = evaluate(graph, op, [&](TensorId input) { return graph[input].value; });
  } catch (const Error& error) {
    // The op stays, and fails when it runs, as it would without this pass. It may be dead.
    context.gate.refuse(op, "{} cannot be folded: {}", op.name, error.what());
    return;
  }
  context.gate.apply(op.def->readsOnlyTypes ? "const_fold/shape" : "const_fold/evaluate", op,
                     [&] { graph.foldOp(op.id, values); });
}

} // namespace

void foldConstants(PassContext& context) {
  const int64_t sourceBytes = bytesOfSourceValues(context.graph);
  for (const OpId id : context.graph.ops()) {
    const Op& op = context.graph[id];
    // The gate refuses an excluded op too, but only after it has been evaluated.
    if ((context.gate.isExcluded(op) && !context.gate.wantsRemarks()) || inlineTakenBranch(context, op)) {
      continue;
    }
    sinkCapturedConstants(context, op);
    if (canFold(context, op, sourceBytes)) {
      foldOp(context, op);
    }
  }
}

} // namespace graphspec::passes
