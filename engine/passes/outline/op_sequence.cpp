#include "engine/passes/outline/op_sequence.hpp"

#include "engine/ir/subgraph.hpp"
#include "engine/passes/tiles/gradient_origins.hpp"

#include <array>
#include <map>

namespace graphspec::passes {
namespace {

std::optional<std::string_view> whyUnmovable(const Graph& graph, const Op& op) {
  constexpr auto transports = std::to_array<std::string_view>({"IpuCopy", "Restore", "RemoteLoad"});
  if (op.section == Section::Update || op.def->updatesState) {
    return "it updates state";
  }
  if (op.def->random) {
    return "it is random";
  }
  if (std::ranges::contains(transports, op.def->name)) {
    return "it moves a tensor between IPUs, stages or phases";
  }
  if (op.def->takesAnyValue || isDynamic(graph, op)) {
    return "it has subgraphs or dynamic tensors";
  }
  if (isSliceGradient(graph, op)) {
    return "the gradient of a slice must stay in sight of the tensor whose mapping it takes";
  }
  if (op.annotations.excludes("outline")) {
    return "an annotation excludes it";
  }
  return std::nullopt;
}

/// All that equivalent ops have in common, but for the elements of tensors among their attributes.
std::string signatureOf(const Graph& graph, const Op& op) {
  std::string text = fmt::format("{} {} {} {} {}", op.def->domain, op.def->name, op.ipu(),
                                 op.annotations.priority, op.annotations.inplacePriority);
  for (const auto& [name, value] : op.attributes) {
    text += fmt::format(" {}={}", name, attributeToString(value));
  }
  for (const auto* tensors : {&op.inputs, &op.outputs}) {
    text += ';';
    for (const TensorId id : *tensors) {
      text += id == TensorId::None ? "_" : toString(graph[id].type);
    }
  }
  return text;
}

/// Whether one Call can stand for both ops.
bool runTogether(const Op& a, const Op& b) {
  return a.section == b.section && a.placement() == b.placement() &&
         a.annotations.priority == b.annotations.priority;
}

} // namespace

OpSequence::OpSequence(const Graph& graph) : graph_(graph), readUntil_(graph.tensorIdLimit()) {
  for (const OpId id : graph.ops()) {
    entries_.push_back({.op = &graph[id]});
  }
  assignSymbols();
  linkInputs();
}

void OpSequence::assignSymbols() {
  std::vector<bool> awaited(graph_.opIdLimit());
  for (const Entry& entry : entries_) {
    for (const OpId first : entry.op->after) {
      awaited[indexOf(first)] = true;
    }
  }
  // A symbol is the position of the first op to have it.
  std::map<std::string, std::vector<size_t>> symbols;
  for (size_t position = 0; position < size(); ++position) {
    Entry& entry = entries_[position];
    const Op& op = *entry.op;
    entry.staysBecause = awaited[indexOf(op.id)] || !op.after.empty() ? "it has an ordering constraint"
                                                                      : whyUnmovable(graph_, op);
    if (!entry.staysBecause) {
      std::vector<size_t>& alike = symbols[signatureOf(graph_, op)];
      const auto equal = std::ranges::find_if(alike, [&](size_t other) {
        return (*this)[other].attributes == op.attributes &&
               (*this)[other].annotations.exclude == op.annotations.exclude;
      });
      entry.symbol = equal != alike.end() ? *equal : alike.emplace_back(position);
    }
    const bool continues = position > 0 && runTogether((*this)[position - 1], op);
    entry.region = continues ? entries_[position - 1].region : position;
  }
}

void OpSequence::linkInputs() {
  struct Mention {
    size_t position;
    size_t slot;
  };
  std::vector<std::optional<Mention>> latest(graph_.tensorIdLimit());
  for (size_t position = 0; position < size(); ++position) {
    Entry& entry = entries_[position];
    size_t slot = 0;
    for (const TensorId input : entry.op->inputs) {
      Link& link = entry.links.emplace_back();
      if (input != TensorId::None) {
        if (const auto before = std::exchange(latest[indexOf(input)], Mention{position, slot})) {
          link = {.distance = position - before->position, .slot = before->slot};
        }
        readUntil_[indexOf(input)] = position + 1;
      }
      ++slot;
    }
    for (const TensorId output : entry.op->outputs) {
      latest[indexOf(output)] = Mention{position, slot++};
    }
  }
  for (size_t position = 0; position < size(); ++position) {
    for (const TensorId output : (*this)[position].outputs) {
      if (size_t& until = readUntil_[indexOf(output)]; graph_[output].isObserved()) {
        until = size() + 1;
      } else if (until > 0) {
        entries_[until - 1].retires.push_back(position);
      }
    }
  }
}

bool OpSequence::canGrow(size_t start, size_t length) const {
  return start + length < size() && entries_[start + length].symbol &&
         entries_[start + length].region == entries_[start].region;
}

OpSequence::Link OpSequence::linkWithin(size_t start, size_t offset, size_t input) const {
  const Link& link = entries_[start + offset].links[input];
  return link.distance <= offset ? link : Link();
}

std::strong_ordering OpSequence::compareNext(size_t first, size_t second, size_t length) const {
  std::strong_ordering order = entries_[first + length].symbol <=> entries_[second + length].symbol;
  for (size_t input = 0; order == 0 && input < entries_[first + length].links.size(); ++input) {
    order = linkWithin(first, length, input) <=> linkWithin(second, length, input);
  }
  return order;
}

bool OpSequence::isNewInput(size_t start, size_t offset, size_t input) const {
  return (*this)[start + offset].hasInput(input) && linkWithin(start, offset, input) == Link();
}

bool OpSequence::isSharedScalar(std::span<const uint32_t> starts, size_t offset, size_t input) const {
  const Tensor& first = graph_[(*this)[starts[0] + offset].inputs[input]];
  return first.type.elements() == 1 && std::ranges::all_of(starts, [&](size_t start) {
           const Tensor& tensor = graph_[(*this)[start + offset].inputs[input]];
           return tensor.kind == TensorKind::Constant && tensor.value == first.value;
         });
}

int64_t OpSequence::addedResults(size_t start, size_t offset) const {
  const Entry& entry = entries_[start + offset];
  return std::ranges::count_if(entry.op->outputs,
                               [&](TensorId id) { return isReadFrom(id, start + offset + 1); }) -
         std::ranges::count_if(entry.retires, [&](size_t producer) { return producer >= start; });
}

} // namespace graphspec::passes
