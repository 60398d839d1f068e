#include "engine/ir/printer.hpp"

#include "engine/ir/subgraph.hpp"

#include <fmt/ranges.h>

namespace graphspec {
namespace {

constexpr int64_t maxPrintedElements = 8;

/// Quotes a name that could be mistaken for the punctuation around it.
std::string printName(const std::string& name) {
  const bool plain = std::ranges::none_of(name, [](unsigned char letter) {
    return letter <= ' ' || std::string_view("\"(),=[]<>\x7f").contains(static_cast<char>(letter));
  });
  return plain ? name : fmt::format("{:?}", name);
}

std::string printNames(const Graph& graph, std::span<const TensorId> ids) {
  Strings names;
  for (const TensorId id : ids) {
    names.push_back(id == TensorId::None ? "_" : printName(graph[id].name));
  }
  return fmt::format("{}", fmt::join(names, ", "));
}

/// Attributes at their default are left out, so that a new attribute changes no golden file.
std::string printAttributes(const Op& op) {
  Strings items;
  for (const auto& [name, value] : op.attributes) {
    const AttributeDef* declared = op.def->findAttribute(name);
    if (kindOf(value) == AttributeKind::Graph) {
      continue;
    }
    const std::string shown = attributeToString(value);
    if (declared == nullptr || !declared->fallback || attributeToString(*declared->fallback) != shown) {
      items.push_back(fmt::format("{}={}", name, shown));
    }
  }
  return items.empty() ? "" : fmt::format("<{}>", fmt::join(items, ", "));
}

/// Where a tensor is that no op produces.
std::string printHome(const Graph& graph, const Tensor& tensor) {
  if (tensor.remote) {
    return " [remote]";
  }
  return graph.device().ipus > 1 ? fmt::format(" [ipu={}]", graph.ipuOf(tensor.id)) : "";
}

std::string printSource(const Tensor& tensor) {
  std::string line =
      fmt::format("{} {} : {}", toString(tensor.kind), printName(tensor.name), toString(tensor.type));
  if (tensor.kind == TensorKind::Constant && !isFloat(tensor.type.dtype) &&
      tensor.type.elements() <= maxPrintedElements) {
    Strings elements;
    for (int64_t index = 0; index < tensor.type.elements(); ++index) {
      elements.push_back(elementToString(tensor.value, index));
    }
    line += fmt::format(" = {{{}}}", fmt::join(elements, ", "));
  }
  return line;
}

/// For each subgraph, the op that it was printed under.
using FirstUsers = std::unordered_map<const Graph*, std::string>;

void printIndented(const Graph& graph, const std::string& indent, FirstUsers& firstUsers,
                   std::string& result) {
  for (const TensorKind kind : {TensorKind::Input, TensorKind::Weight, TensorKind::OptimizerState,
                                TensorKind::Buffer, TensorKind::Constant}) {
    for (const TensorId id : graph.tensors(kind)) {
      const Tensor& tensor = graph[id];
      if (kind == TensorKind::Input || !tensor.isUnused()) {
        result += indent + printSource(tensor) + printHome(graph, tensor) + '\n';
      }
    }
  }
  for (const OpId id : graph.ops()) {
    const Op& op = graph[id];
    result += indent + printOp(graph, op);
    Strings earlier;
    for (const OpId first : op.after) {
      earlier.push_back(printName(graph[first].name));
    }
    std::ranges::sort(earlier);
    result += earlier.empty() ? "\n" : fmt::format(" after {}\n", fmt::join(earlier, ", "));
    for (const auto& [name, body] : subgraphsOf(op)) {
      if (const auto [first, isNew] = firstUsers.try_emplace(body.get(), op.name); isNew) {
        result += fmt::format("{}  {}:\n", indent, name);
        printIndented(*body, indent + "    ", firstUsers, result);
      } else {
        result += fmt::format("{}  {}: that of {}\n", indent, name, printName(first->second));
      }
    }
  }
  for (const TensorId id : graph.anchors()) {
    result += fmt::format("{}anchor {}\n", indent, printName(graph[id].name));
  }
}

} // namespace

std::string printPlacement(const Graph& graph, const Op& op) {
  Strings items;
  if (graph.device().ipus > 1) {
    items.push_back(fmt::format("ipu={}", op.ipu()));
  }
  if (const auto stage = op.placement().stage) {
    items.push_back(fmt::format("stage={}", *stage));
  }
  if (const auto phase = op.placement().phase) {
    items.push_back(fmt::format("phase={}", *phase));
  }
  return items.empty() ? "" : fmt::format("[{}]", fmt::join(items, ","));
}

std::string printOp(const Graph& graph, const Op& op) {
  Strings types;
  for (const TensorId output : op.outputs) {
    types.push_back(toString(graph[output].type));
  }
  const bool ambiguous =
      op.def->domain != onnxDomain && graph.registry().find(onnxDomain, op.def->name) != nullptr;
  const bool namedByOutput = op.name == graph[op.outputs[0]].name;
  const std::string placement = printPlacement(graph, op);
  return fmt::format("{} = {}{}{}{}({}) : {}{}{}", printNames(graph, op.outputs),
                     ambiguous ? fmt::format("{}.", op.def->domain) : "", op.typeName(),
                     namedByOutput ? "" : "@" + printName(op.name), printAttributes(op),
                     printNames(graph, op.inputs), fmt::join(types, ", "), placement.empty() ? "" : " ",
                     placement);
}

std::string printGraph(const Graph& graph) {
  std::string result;
  FirstUsers firstUsers;
  printIndented(graph, "", firstUsers, result);
  return result;
}

} // namespace graphspec
