#include "engine/interpret/static_values.hpp"

#include "engine/interpret/interpreter.hpp"
#include "engine/ir/subgraph.hpp"

#include <ranges>

namespace graphspec {
namespace {

/// A scalar or a short list of integers, as opposed to data.
bool looksLikeShape(const TensorType& type) {
  return type.rank() <= 1 && type.elements() <= (isInteger(type.dtype) ? maxShapeElements : 1);
}

} // namespace

Settled StaticValues::settled(TensorId id) {
  // A tensor's id is above those of its producer's inputs.
  while (settled_.size() <= indexOf(id)) {
    settled_.push_back(settle(graph_[static_cast<TensorId>(settled_.size())]));
  }
  return settled_[indexOf(id)];
}

bool StaticValues::isAvailable(TensorId id) {
  return isGiven(graph_[id]) || settled(id) != Settled::AtRunTime;
}

bool StaticValues::isGiven(const Tensor& tensor) const {
  return tensor.kind == TensorKind::Input && !tensor.type.isDynamic() && inputs_.contains(tensor.name);
}

Settled StaticValues::settle(const Tensor& tensor) const {
  if (tensor.kind == TensorKind::Input) {
    return isGiven(tensor) && looksLikeShape(tensor.type) ? Settled::ByBindings : Settled::AtRunTime;
  }
  const Op* op = graph_.producerOf(tensor.id);
  if (op == nullptr) {
    return tensor.kind == TensorKind::Constant ? Settled::ByModel : Settled::ByBindings;
  }
  if (tensor.id != op->outputs[0]) {
    return settled_[indexOf(op->outputs[0])];
  }
  if (isRandom(*op) || isDynamic(graph_, *op)) {
    return Settled::AtRunTime;
  }
  Settled latest = Settled::ByModel;
  for (const TensorId input : op->inputs) {
    if (input != TensorId::None && !op->def->readsOnlyTypes) {
      latest = std::max(latest, settled_[indexOf(input)]);
    }
  }
  return latest;
}

Array StaticValues::valueOf(TensorId id) {
  for (std::vector pending{id}; !pending.empty();) {
    const Tensor& tensor = graph_[pending.back()];
    const Op* op = graph_.producerOf(tensor.id);
    if (known_.contains(tensor.id)) {
      pending.pop_back();
      continue;
    }
    if (op == nullptr) {
      known_[tensor.id] = sourceValue(tensor);
      continue;
    }
    pending.append_range(op->inputs | std::views::filter([&](TensorId input) {
                           return !op->def->readsOnlyTypes && input != TensorId::None &&
                                  !known_.contains(input);
                         }));
    if (pending.back() == tensor.id) {
      const std::vector<Array> results =
          evaluate(graph_, *op, [&](TensorId input) { return known_.at(input); });
      for (size_t index = 0; index < results.size(); ++index) {
        known_[op->outputs[index]] = results[index];
      }
    }
  }
  return known_[id];
}

Array StaticValues::require(TensorId id) {
  Array value = valueOf(id);
  graph_.markDecidesShape(id, value);
  return value;
}

Array StaticValues::sourceValue(const Tensor& tensor) {
  if (tensor.kind != TensorKind::Input) {
    return tensor.value;
  }
  const Array& given = inputs_.at(tensor.name);
  graph_.markDecidesShape(tensor.id, given);
  return given;
}

} // namespace graphspec
