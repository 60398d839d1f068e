#include "runner/spec/source_model.hpp"

#include "engine/ir/subgraph.hpp"
#include "engine/passes/roots.hpp"
#include "engine/support/glob.hpp"
#include "engine/support/suggest.hpp"
#include "runner/spec/foreign_ops.hpp"
#include "runner/spec/registry.hpp"

namespace graphspec::runner {
namespace {

using passes::gradientSuffix;

} // namespace

SourceModel::SourceModel(ModelOrigin from, EngineKind compiler) : SourceModel(from.load(), compiler) {
  origin = std::move(from);
}

SourceModel::SourceModel(Model built, EngineKind compiler) : model(std::move(built)), engine(compiler) {
  for (const SourceValue& value : model.values()) {
    tensors_.insert(value.name);
  }
  for (SourceNode& node : model.nodes()) {
    ops_.insert(std::move(node.name));
    opTypes_.insert(std::move(node.type));
    tensors_.insert_range(node.outputs);
  }
  tensors_.erase("");
}

void SourceModel::admitNamesOf(Graph compiled) {
  for (const Graph* graph : withSubgraphs(admitted_.emplace(std::move(compiled)))) {
    for (const OpId id : graph->ops()) {
      ops_.insert((*graph)[id].name);
    }
    for (const TensorId id : graph->tensors()) {
      tensors_.insert((*graph)[id].name);
    }
  }
}

std::vector<const OpDef*> SourceModel::opDefs() const {
  std::vector<const OpDef*> defs = engine == EngineKind::Graphspec ? registry().ops().all() : foreignOps();
  for (const Graph* graph : admitted_ ? withSubgraphs(*admitted_) : std::vector<const Graph*>()) {
    for (const OpId id : graph->ops()) {
      defs.push_back((*graph)[id].def);
    }
  }
  return defs;
}

bool SourceModel::isDerived(std::string_view name) const {
  const auto isGradient = [&](std::string_view text) {
    return text.ends_with(gradientSuffix) &&
           tensors_.contains(text.substr(0, text.size() - gradientSuffix.size()));
  };
  // A source name may hold slashes too, so any slash could be the one that ends the origin.
  for (size_t slash = 0; (slash = name.find('/', slash + 1)) < name.size() - 1;) {
    const std::string_view head = name.substr(0, slash);
    if (ops_.contains(head) || tensors_.contains(head) || isGradient(head)) {
      return true;
    }
  }
  return isGradient(name);
}

bool SourceModel::hasNameWith(std::string_view text) const {
  const auto has = [&](const std::string& name) { return name.contains(text); };
  return std::ranges::any_of(ops_, has) || std::ranges::any_of(tensors_, has);
}

bool SourceModel::canMatchDerived(std::string_view glob) const {
  const auto hasRoles = [&](const std::string& head) { return globCanStartWith(glob, head + '/'); };
  return std::ranges::any_of(ops_, hasRoles) || std::ranges::any_of(tensors_, [&](const std::string& tensor) {
           const std::string gradient = tensor + std::string(gradientSuffix);
           return hasRoles(tensor) || hasRoles(gradient) || matchesGlob(glob, gradient);
         });
}

void SourceModel::checkName(std::string_view name, const Names& own, std::string_view noun,
                            const Span& span) const {
  if (own.contains(name) || (!name.empty() && isDerived(name))) {
    return;
  }
  std::vector<std::string> known(std::from_range, own);
  if (name.contains('.')) {
    for (const std::string& tensor : tensors_) {
      known.push_back(tensor + std::string(gradientSuffix));
    }
  }
  invalid(span, "the model has no {} '{}'{}", noun, name, suggest(name, known));
}

void SourceModel::checkGlob(std::string_view glob, const Names& own, std::string_view noun,
                            const Span& span) const {
  if (isLiteralGlob(glob)) {
    checkName(glob, own, noun, span);
  } else if (std::ranges::none_of(own, [&](const std::string& name) { return matchesGlob(glob, name); }) &&
             !canMatchDerived(glob)) {
    invalid(span, "the model has no {} that matches '{}'{}", noun, glob, suggest(glob, own));
  }
}

void SourceModel::checkOpGlob(std::string_view glob, const Span& span) const {
  checkGlob(glob, ops_, "op", span);
}

void SourceModel::checkTensorGlob(std::string_view glob, const Span& span) const {
  checkGlob(glob, tensors_, "tensor", span);
}

void SourceModel::checkTensorName(std::string_view name, const Span& span) const {
  checkName(name, tensors_, "tensor", span);
}

} // namespace graphspec::runner
