// Takes outputs, nodes, attributes and optional inputs out of the model.

#include "runner/document/edit.hpp"
#include "runner/triage/shrinker.hpp"

#include <set>

namespace graphspec::runner {
namespace {

using TensorNames = std::set<std::string, std::less<>>;

size_t nodeCount(const Reproducer& draft) { return draft.model.nodes.size(); }

template <typename T> void eraseRange(std::vector<T>& items, size_t first, size_t end) {
  items.erase(items.begin() + static_cast<ptrdiff_t>(first), items.begin() + static_cast<ptrdiff_t>(end));
}

TensorNames readBy(std::span<const DecodedNode> nodes) {
  TensorNames names;
  for (const DecodedNode& node : nodes) {
    names.insert_range(node.inputs);
    names.insert_range(node.captures);
  }
  names.erase("");
  return names;
}

TensorNames madeBy(std::span<const DecodedNode> nodes) {
  TensorNames names;
  for (const DecodedNode& node : nodes) {
    names.insert_range(node.outputs);
  }
  names.erase("");
  return names;
}

void dropOutputsNamed(PlainModel& model, const TensorNames& names) {
  for (size_t index = model.outputs.size(); index-- > 0;) {
    if (names.contains(model.outputs[index])) {
      eraseRange(model.outputs, index, index + 1);
      eraseRange(model.declaredOutputs, index, index + 1);
    }
  }
}

bool dropOutputs(Reproducer& draft, size_t first, size_t end) {
  eraseRange(draft.model.outputs, first, end);
  eraseRange(draft.model.declaredOutputs, first, end);
  return true;
}

/// Makes the loss anew, from one tensor.
void addLoss(Reproducer& draft, const std::string& loss, const std::string& source) {
  draft.model.nodes.push_back({.name = loss,
                               .type = "ReduceSumSquare",
                               .domain = std::string(onnxDomain),
                               .inputs = {source},
                               .outputs = {loss},
                               .attributes = {{"keepdims", 0}}});
  draft.expose(loss);
}

/// What the nodes gave to the rest becomes inputs or initializers with its real values, and what
/// only they read becomes outputs.
bool cutNodes(Reproducer& draft, size_t first, size_t end, const BatchValues& values, bool asInputs) {
  PlainModel& model = draft.model;
  const size_t before = model.nodes.size();
  const std::span cut = std::span(model.nodes).subspan(first, end - first);
  const TensorNames lost = madeBy(cut);
  const TensorNames wereRead = readBy(cut);
  eraseRange(model.nodes, first, end);
  const TensorNames stillRead = readBy(model.nodes);
  bool feedsRest = false;
  for (const std::string& name : lost) {
    if (!stillRead.contains(name)) {
      continue;
    }
    const auto known = values.find(name);
    if (known == values.end() || !known->second[0].type().isTensor()) {
      return false;
    }
    const Array& value = known->second[0];
    model.values.push_back(
        {name, value.dtype(), dimsOf(value.shape()), asInputs, asInputs ? Array() : value});
    if (asInputs) {
      draft.inputs[name] = known->second;
    }
    feedsRest = true;
  }
  dropOutputsNamed(model, lost);
  std::string lastFloats;
  for (const DecodedNode& node : model.nodes) {
    for (const std::string& name : node.outputs) {
      if (wereRead.contains(name) && !stillRead.contains(name)) {
        draft.expose(name);
        const auto known = values.find(name);
        lastFloats = known != values.end() && isFloat(known->second[0].dtype()) ? name : lastFloats;
      }
    }
  }
  if (const Value* loss = findAt(draft.sections, {"training", "loss"});
      loss != nullptr && lost.contains(loss->string()) && !lastFloats.empty()) {
    addLoss(draft, std::string(loss->string()), lastFloats);
  }
  return model.nodes.size() < before && (asInputs || feedsRest);
}

/// Whoever read the node's first output reads one of its inputs instead.
bool bypassNode(Reproducer& draft, size_t position, size_t input) {
  PlainModel& model = draft.model;
  const DecodedNode node = model.nodes[position];
  if (input >= node.inputs.size() || node.inputs[input].empty() || node.outputs.empty()) {
    return false;
  }
  eraseRange(model.nodes, position, position + 1);
  for (DecodedNode& reader : model.nodes) {
    std::ranges::replace(reader.inputs, node.outputs[0], node.inputs[input]);
  }
  if (std::ranges::contains(model.outputs, node.outputs[0]) &&
      madeBy(model.nodes).contains(node.inputs[input])) {
    draft.expose(node.inputs[input]);
  }
  dropOutputsNamed(model, madeBy({&node, 1}));
  if (const Value* loss = findAt(draft.sections, {"training", "loss"});
      loss != nullptr && loss->string() == node.outputs[0]) {
    draft.sections = withValueAt(draft.sections, {"training", "loss"}, Value(node.inputs[input]));
  }
  return true;
}

/// Bypasses each of the nodes that keeps its first input's type.
bool bypassNodes(Reproducer& draft, size_t first, size_t end, const BatchValues& values) {
  const auto typeOf = [&](const Strings& names) {
    const auto known = names.empty() ? values.end() : values.find(names[0]);
    return known == values.end() ? std::nullopt : std::optional(known->second[0].type());
  };
  const size_t before = nodeCount(draft);
  for (size_t position = end; position-- > first;) {
    const DecodedNode& node = draft.model.nodes[position];
    if (typeOf(node.inputs) && typeOf(node.inputs) == typeOf(node.outputs)) {
      bypassNode(draft, position, 0);
    }
  }
  return nodeCount(draft) < before;
}

void shrinkInChunks(Shrinker& shrinker, size_t least) {
  const auto shrinkOutputs = [&] {
    shrinker.inChunks([](const Reproducer& draft) { return draft.model.outputs.size(); }, dropOutputs);
  };
  shrinkOutputs();
  for (const bool asInputs : {true, false}) {
    shrinker.inChunks(
        nodeCount,
        [&](Reproducer& draft, size_t first, size_t end) {
          return cutNodes(draft, first, end, shrinker.values(), asInputs);
        },
        least);
  }
  shrinkOutputs();
  shrinker.inChunks(
      nodeCount,
      [&](Reproducer& draft, size_t first, size_t end) {
        return bypassNodes(draft, first, end, shrinker.values());
      },
      std::max<size_t>(least, 2));
}

bool dropInput(Reproducer& draft, size_t position, size_t input) {
  Strings& inputs = draft.model.nodes[position].inputs;
  eraseRange(inputs, input, input + 1);
  return !inputs.empty();
}

bool dropLastOutput(Reproducer& draft, size_t position) {
  Strings& outputs = draft.model.nodes[position].outputs;
  if (outputs.size() < 2) {
    return false;
  }
  dropOutputsNamed(draft.model, {outputs.back()});
  outputs.pop_back();
  return true;
}

/// Stops at an edit after which the node may have another position.
void simplifyNode(Shrinker& shrinker, size_t position) {
  const DecodedNode node = shrinker.best().model.nodes[position];
  for (const auto edit : {bypassNode, dropInput}) {
    for (size_t input = 0; input < node.inputs.size(); ++input) {
      if (shrinker.attempt([&](Reproducer& draft) { return edit(draft, position, input); })) {
        return;
      }
    }
  }
  for (const auto& [name, value] : node.attributes) {
    shrinker.attempt([&](Reproducer& draft) {
      Attributes& attributes = draft.model.nodes[position].attributes;
      attributes.erase(name);
      return true;
    });
    if (position >= nodeCount(shrinker.best()) ||
        shrinker.best().model.nodes[position].outputs != node.outputs) {
      return;
    }
  }
  shrinker.attempt([&](Reproducer& draft) { return dropLastOutput(draft, position); });
}

} // namespace

void shrinkGraphCoarsely(Shrinker& shrinker) {
  constexpr size_t leastChunk = 8;
  shrinkInChunks(shrinker, std::max(leastChunk, nodeCount(shrinker.best()) / 32));
}

void shrinkGraph(Shrinker& shrinker) {
  shrinkInChunks(shrinker, 1);
  for (size_t end = nodeCount(shrinker.best()); end > 0;
       end = std::min(end - 1, nodeCount(shrinker.best()))) {
    simplifyNode(shrinker, end - 1);
  }
}

} // namespace graphspec::runner
