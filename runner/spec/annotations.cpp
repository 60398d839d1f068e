#include "runner/spec/annotations.hpp"

#include "engine/ir/subgraph.hpp"
#include "runner/document/keys.hpp"
#include "runner/spec/registry.hpp"
#include "runner/spec/selector.hpp"

namespace graphspec::runner {
namespace {

const std::vector<std::string_view>& excludableNames() {
  static const std::vector<std::string_view> known = [] {
    std::vector<std::string_view> names = namesOf(registry().passes());
    names.append_range(namesOf(registry().patterns()));
    names.append_range(namesOf(registry().rules()));
    return names;
  }();
  return known;
}

void readExclude(const Entry& entry, Annotations& annotations) {
  annotations.exclude.clear();
  for (const Value& name : entry.value.list()) {
    requireKnown(name.span, "pass or pattern", name.string(), excludableNames());
    annotations.exclude.push_back(name.string());
  }
}

const Keys<Annotations> annotationKeys{
    "annotation key",
    {{"ipu", form::natural, "The IPU that runs the op, from 0.",
      [](const Entry& entry, Annotations& op) { op.placement.ipu = entry.value.integerFrom(0); }},
     {"stage", form::natural, "The op's pipeline stage, from 0.",
      [](const Entry& entry, Annotations& op) { op.placement.stage = entry.value.integerFrom(0); }},
     {"phase", form::natural, "The op's execution phase, from 0.",
      [](const Entry& entry, Annotations& op) { op.placement.phase = entry.value.integerFrom(0); }},
     {"priority", form::number, "The scheduler runs higher priorities first. The default is 0.",
      [](const Entry& entry, Annotations& op) { op.priority = entry.value.finiteNumber(); }},
     {"inplace_priority", form::number,
      "In-placing tries higher priorities first; 0 or less forbids it. The default is 10.",
      [](const Entry& entry, Annotations& op) { op.inplacePriority = entry.value.finiteNumber(); }},
     {"recompute", form::boolean, "Compute the op again in the backward pass.",
      [](const Entry& entry, Annotations& op) { op.recompute = entry.value.boolean(); }},
     {"exclude", [] { return form::listOf(form::oneOf(excludableNames())); },
      "The passes and patterns that must leave the op alone.", readExclude}}};

struct Annotation {
  Selector selector;
  Value fields;
};

/// Returns whether it matched any op, in the graph or in a subgraph.
bool apply(const Annotation& annotation, Graph& graph, bool nested) {
  const std::vector<OpId> ops = annotation.selector.select(graph);
  for (const OpId id : ops) {
    Annotations annotations = graph[id].annotations;
    annotationKeys.read(annotation.fields, annotations);
    graph.annotate(id, std::move(annotations));
  }
  bool matched = !ops.empty();
  for (const OpId id : nested ? graph.ops() : std::vector<OpId>()) {
    for (const auto& [name, body] : subgraphsOf(graph[id])) {
      if (auto copy = std::make_shared<Graph>(*body); apply(annotation, *copy, true)) {
        graph.setAttribute(id, name, Subgraph(std::move(copy)));
        matched = true;
      }
    }
  }
  return matched;
}

} // namespace

Form annotationsForm() { return form::tableOf(annotationKeys.form()); }

std::function<void(Graph&)> readAnnotations(const List& blocks, const SourceModel& source) {
  std::vector<Annotation> annotations;
  for (const Value& block : blocks) {
    for (const Entry& entry : block.table()) {
      if (!entry.value.isTable()) {
        invalid(entry.span(), "expected when, each, or a selector with a table such as {{ priority = 1 }}");
      }
      annotations.push_back({.selector = Selector(entry.key, entry.keySpan, source), .fields = entry.value});
      // Faults show now, even if the case is never compiled.
      Annotations unused;
      annotationKeys.read(entry.value, unused);
    }
  }
  return [annotations = std::move(annotations)](Graph& graph) {
    const bool nested = withSubgraphs(graph).size() > 1;
    for (const Annotation& annotation : annotations) {
      if (!apply(annotation, graph, nested)) {
        invalid(annotation.selector.span(), "the annotation '{}' matches no op of the source model",
                annotation.selector.text());
      }
    }
  };
}

} // namespace graphspec::runner
