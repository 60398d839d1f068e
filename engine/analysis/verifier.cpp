#include "engine/analysis/verifier.hpp"

#include "engine/analysis/hazards.hpp"
#include "engine/analysis/order.hpp"
#include "engine/analysis/placement.hpp"
#include "engine/ir/op_context.hpp"

namespace graphspec {
namespace {

void check(bool holds, const Op& op, std::string_view fault) {
  if (!holds) {
    failInternally("{} {}", describe(op), fault);
  }
}

void verifyTypes(const Graph& graph, const Op& op) {
  std::vector<TensorType> types;
  try {
    types = inferTypes({graph, op});
  } catch (const Error& error) {
    failInternally("{}: {}", describe(op), error.what());
  }
  for (size_t index = 0; index < types.size(); ++index) {
    check(types[index] == graph[op.outputs[index]].type, op,
          "has an output of another type than it computes");
  }
  if (op.inPlace) {
    check(op.def->isView() || op.def->elementwise || op.def->destination == op.inPlace, op,
          "cannot be in place");
  }
  for (const auto [input, output] : op.overwrites()) {
    check(op.hasInput(input) && graph[op.inputs[input]].type == types[output], op,
          "overwrites an input of another type than its output");
  }
}

void verifyStructure(const Graph& graph, std::span<const OpId> list) {
  std::vector<bool> defined(graph.tensorIdLimit());
  std::vector<size_t> uses(graph.tensorIdLimit());
  const std::vector<TensorId> tensors = graph.tensors();
  for (const TensorId id : tensors) {
    defined[indexOf(id)] = graph[id].kind != TensorKind::Activation;
  }
  for (const OpId id : list) {
    const Op& op = graph[id];
    for (const TensorId input : op.inputs) {
      if (input != TensorId::None) {
        check(defined[indexOf(input)], op, "reads a tensor that is not defined before it");
        const Op* producer = graph.producerOf(input);
        check(op.section == Section::Update || producer == nullptr || producer->section != Section::Update,
              op, "reads the result of an update");
        ++uses[indexOf(input)];
      }
    }
    for (const TensorId output : op.outputs) {
      check(graph.contains(output) && graph[output].producer == id && !defined[indexOf(output)], op,
            "has an output that is not its own");
      defined[indexOf(output)] = true;
    }
    verifyTypes(graph, op);
  }
  for (const TensorId id : tensors) {
    const Tensor& tensor = graph[id];
    const bool needsValue = tensor.kind != TensorKind::Activation && tensor.kind != TensorKind::Input &&
                            tensor.kind != TensorKind::Buffer;
    if (!defined[indexOf(id)] || (needsValue && (!tensor.value || tensor.value.type() != tensor.type))) {
      failInternally("tensor '{}' has neither a producer nor a value of its type", tensor.name);
    }
    if (uses[indexOf(id)] != tensor.readers.size()) {
      failInternally("tensor '{}' has a wrong list of readers", tensor.name);
    }
  }
}

} // namespace

void verify(const Graph& graph, GraphForm form) {
  const std::vector<OpId> list = graph.ops();
  verifyStructure(graph, list);
  if (form >= GraphForm::Local) {
    verifyLocality(graph);
  }
  if (form >= GraphForm::Pipelined) {
    verifyPipeline(graph);
  }
  if (form < GraphForm::InPlace) {
    return;
  }
  for (const OpId id : list) {
    const Op& op = graph[id];
    check(std::ranges::all_of(op.after, [&](OpId first) { return graph.contains(first); }), op,
          "waits for an op that is gone");
  }
  const std::vector<OpId> order = executionOrder(graph);
  if (const auto [listed, due] = std::ranges::mismatch(list, order);
      form == GraphForm::Scheduled && listed != list.end()) {
    check(false, graph[*listed], "is scheduled before an op that it must wait for");
  }
  verifyOverwrites(graph);
}

} // namespace graphspec
