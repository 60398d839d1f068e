#include "engine/passes/patterns/rewriter.hpp"

#include "engine/passes/roots.hpp"

#include <fmt/ranges.h>

namespace graphspec::passes {

Rewriter::Rewriter(PassContext& context, const Pattern& pattern, bool isOn)
    : context_(context), pattern_(pattern),
      gate_(context.settings, context.graph,
            {.pass = context.gate.owner().pass, .name = pattern.name, .rules = pattern.rules, .isOn = isOn}) {
}

void Rewriter::tryOn(const Op& op) {
  if (isDynamic(graph(), op)) {
    return;
  }
  gate_.forgetMatch();
  const uint64_t revision = graph().revision();
  const size_t applied = gate_.applied();
  const size_t vetoed = gate_.vetoed();
  pattern_.rewrite(*this, op);
  if (gate_.applied() == applied && graph().revision() != revision) {
    failInternally("pattern {} changed the graph at {} outside Rewriter::apply", pattern_.name, op.name);
  }
  if (!obstacles_.empty()) {
    if (gate_.applied() == applied && gate_.vetoed() == vetoed) {
      explainObstacles(op);
    }
    obstacles_.clear();
  }
}

std::optional<double> Rewriter::scalar(TensorId id) const {
  const Array* value = constant(id);
  return value != nullptr && value->elements() == 1 ? std::optional(value->toDoubles()[0]) : std::nullopt;
}

const Op* Rewriter::producer(TensorId id) const {
  const Op* op = graph().producerOf(id);
  return op != nullptr && mayCross(id, *op, std::nullopt) ? op : nullptr;
}

const Op* Rewriter::soleProducer(TensorId id, std::string_view type, size_t uses) const {
  const Op* op = graph().producerOf(id);
  return op != nullptr && op->is(type) && mayCross(id, *op, uses) ? op : nullptr;
}

const Op* Rewriter::soleReader(TensorId id, std::string_view type) const {
  const std::vector<OpId>& readers = graph()[id].readers;
  const Op* reader = readers.size() == 1 ? &graph()[readers[0]] : nullptr;
  return reader != nullptr && reader->is(type) && mayCross(id, *reader, 1) ? reader : nullptr;
}

bool Rewriter::mayCross(TensorId id, const Op& other, std::optional<size_t> uses) const {
  const Tensor& tensor = graph()[id];
  if (isDynamic(graph(), other) || (uses && tensor.readers.size() < *uses)) {
    return false;
  }
  if (wantsRemarks()) {
    gate_.addToMatch(other);
  }
  // Reading past a pinned tensor would change its gradient.
  if (!gate_.isExcluded(other) && !tensor.pinned &&
      (!uses || (tensor.readers.size() == *uses && !tensor.anchored))) {
    return true;
  }
  if (wantsRemarks() && !obstacles_.contains(id)) {
    obstacles_[id] = describeObstacle(tensor, other);
  }
  return waived_ == id || waived_ == TensorId::None;
}

std::string Rewriter::describeObstacle(const Tensor& tensor, const Op& other) const {
  if (gate_.isExcluded(other)) {
    return fmt::format("an annotation excludes {}", other.name);
  }
  if (tensor.isObserved()) {
    return whyObserved(tensor);
  }
  constexpr size_t shown = 4;
  Strings readers;
  for (const OpId id : std::span(tensor.readers).first(std::min(tensor.readers.size(), shown))) {
    readers.push_back(graph()[id].name);
  }
  std::ranges::sort(readers);
  return fmt::format("{} has readers outside the match (it is read by {}{})", tensor.name,
                     fmt::join(readers, ", "), tensor.readers.size() > shown ? ", ..." : "");
}

void Rewriter::explainObstacles(const Op& op) {
  std::vector<TensorId> attempts;
  attempts.reserve(obstacles_.size() + 1);
  for (const auto& [id, cause] : obstacles_) {
    attempts.push_back(id);
  }
  attempts.push_back(TensorId::None);
  for (const TensorId attempt : attempts) {
    gate_.forgetMatch();
    obstacles_.clear();
    fittingRule_.clear();
    waived_ = attempt;
    pattern_.rewrite(*this, op);
    waived_.reset();
    if (!fittingRule_.empty()) {
      Strings causes;
      for (const auto& [id, cause] : obstacles_) {
        if (attempt == id || attempt == TensorId::None) {
          causes.push_back(cause);
        }
      }
      gate_.report(Remark::Kind::Refused, fittingRule_, op.name,
                   fmt::format("the rule fits {}, but {}", op.name, fmt::join(causes, ", and ")));
      return;
    }
  }
}

void Rewriter::replace(const Op& op, TensorId result) {
  graph().replaceOp(op.id, result);
  eraseUnused(op.inputs);
}

void Rewriter::bypass(const Op& op, TensorId existing) {
  graph().replaceUses(op.outputs[0], existing);
  graph().eraseOp(op.id);
  eraseUnused(op.inputs);
}

void Rewriter::redefine(const Op& op, std::string_view type, std::vector<TensorId> inputs,
                        Attributes attributes) {
  std::vector<TensorId> oldInputs = op.inputs;
  graph().redefine(op.id, graph().registry().get(type), std::move(inputs), std::move(attributes));
  eraseUnused(std::move(oldInputs));
}

void Rewriter::eraseUnused(std::vector<TensorId> tensors) {
  while (!tensors.empty()) {
    const TensorId id = tensors.back();
    tensors.pop_back();
    const Op* op = id != TensorId::None && graph().contains(id) ? producer(id) : nullptr;
    // Running statistics are updated whether or not anything reads the op.
    if (op != nullptr && isDead(graph(), *op) && (op->def->statistics.empty() || op->outputs.size() == 1)) {
      graph().eraseOp(op->id);
      tensors.append_range(op->inputs);
    }
  }
}

} // namespace graphspec::passes
