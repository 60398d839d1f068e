#include "engine/passes/patterns/patterns.hpp"
#include "engine/passes/patterns/views.hpp"
#include "engine/passes/roots.hpp"

#include <array>
#include <cmath>

namespace graphspec::passes {
namespace {

bool isOneOf(const Op& op, std::initializer_list<std::string_view> types) {
  return std::ranges::contains(types, op.def->name);
}

/// Bit for bit, so 0 is not -0.
bool isFilledWith(const Rewriter& rewriter, TensorId id, double wanted) {
  const Array* value = rewriter.constant(id);
  if (value == nullptr || value->elements() == 0) {
    return false;
  }
  const Array flat = value->reshaped({value->elements()});
  return flat.at(0) == Array::filled({.dtype = value->dtype()}, wanted) &&
         *value == Array::filled(value->type(), wanted);
}

/// A binary op, and the operand that leaves its other one unchanged.
struct NeutralOperand {
  std::string_view type;
  double value;
  bool onEitherSide;
  std::string_view rule;
};

constexpr auto neutralOperands = std::to_array<NeutralOperand>({
    {"Add", -0.0, true, "remove_identity/add_zero"}, // Adding +0 would turn -0 into +0.
    {"Sub", 0, false, "remove_identity/sub_zero"},
    {"Mul", 1, true, "remove_identity/mul_one"},
    {"Div", 1, false, "remove_identity/div_one"},
    {"Pow", 1, false, "remove_identity/pow_one"},
    {"And", 1, true, "remove_identity/and_true"},
    {"Or", 0, true, "remove_identity/or_false"},
    {"Xor", 0, true, "remove_identity/xor_false"},
});

using IdentityRule = std::optional<std::string_view>;

IdentityRule ruleIf(bool holds, std::string_view rule) { return holds ? IdentityRule(rule) : std::nullopt; }

IdentityRule binaryIdentityRule(const Rewriter& rewriter, const Op& op, size_t index,
                                const NeutralOperand& neutral) {
  if (index == 1 && !neutral.onEitherSide) {
    return std::nullopt;
  }
  const TensorId other = op.inputs[1 - index];
  const bool isNeutral = isFilledWith(rewriter, other, neutral.value);
  if (!isNeutral && neutral.value == 0 && rewriter.wantsRemarks() &&
      isFilledWith(rewriter, other, -neutral.value)) {
    rewriter.refuse(op, "{} is no identity: it turns -0 into +0", op.name);
  }
  return ruleIf(isNeutral, neutral.rule);
}

/// The rule by which the op returns input `index`, if its output has that input's type.
IdentityRule identityRule(const Rewriter& rewriter, const Op& op, size_t index) {
  if (const auto* neutral = std::ranges::find(neutralOperands, op.def->name, &NeutralOperand::type);
      neutral != neutralOperands.end()) {
    return binaryIdentityRule(rewriter, op, index, *neutral);
  }
  if (op.inputs.size() > 1) {
    return std::nullopt;
  }
  if (op.def->isView()) {
    const std::optional<StridedView> view = asStridedView(rewriter, op);
    return ruleIf(view && view->layout.isContiguous(), "remove_identity/view");
  }
  if (op.is("Scale")) {
    return ruleIf(op.attributes.real("scale") == 1, "remove_identity/scale_one");
  }
  if (op.is("Dropout")) {
    return ruleIf(!op.attributes.flag("training_mode") || op.attributes.real("ratio") == 0,
                  "remove_identity/dropout");
  }
  if (isOneOf(op, {"Cast", "CastLike"})) {
    return "remove_identity/cast";
  }
  if (isOneOf(op, {"Sum", "Mean", "Max", "Min"})) {
    return "remove_identity/one_operand";
  }
  // A reduction that keeps the shape combines one element at a time.
  if (isOneOf(op, {"ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin", "ReduceProd"})) {
    return "remove_identity/reduction";
  }
  return ruleIf(op.is("Clip"), "remove_identity/clip");
}

bool isWeightGradient(const Graph& graph, const Tensor& tensor) {
  const TensorId primal = differentiatedTensor(graph, tensor.name);
  return primal != TensorId::None && graph[primal].kind == TensorKind::Weight;
}

/// Whether the op's readers can do without its outputs.
bool outputsMayGo(const Rewriter& rewriter, const Op& op) {
  for (const TensorId id : op.outputs) {
    const Tensor& output = rewriter.graph()[id];
    if (id == op.outputs[0] ? output.isObserved() : !output.isUnused()) {
      if (rewriter.wantsRemarks()) {
        rewriter.refuse(op, "{} returns its input, but {}", op.name,
                        output.isObserved() ? whyObserved(output) : output.name + " has readers");
      }
      return false;
    }
  }
  return true;
}

void bypassIdentity(Rewriter& rewriter, const Op& op, TensorId input) {
  Graph& graph = rewriter.graph();
  const Tensor& output = graph[op.outputs[0]];
  // Specs look for a weight's gradient by name, so that name outlives the op.
  const bool handsOverName = isWeightGradient(graph, output) && graph[input].producer != OpId::None &&
                             graph.producerOf(input)->section == Section::Backward &&
                             !graph[input].anchored && !isWeightGradient(graph, graph[input]);
  rewriter.bypass(op, input);
  if (handsOverName) {
    graph.rename(input, output.name);
  }
}

} // namespace

void removeIdentity(Rewriter& rewriter, const Op& op) {
  for (size_t index = 0; index < std::min<size_t>(op.inputs.size(), 2); ++index) {
    const bool keepsType =
        op.hasInput(index) && rewriter.typeOf(op.inputs[index]) == rewriter.typeOf(op.outputs[0]);
    if (const IdentityRule rule = keepsType ? identityRule(rewriter, op, index) : std::nullopt) {
      if (outputsMayGo(rewriter, op)) {
        rewriter.apply(*rule, op, [&] { bypassIdentity(rewriter, op, op.inputs[index]); });
      }
      return;
    }
  }
}

} // namespace graphspec::passes
