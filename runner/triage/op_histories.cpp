#include "runner/triage/op_histories.hpp"

#include "engine/ir/printer.hpp"
#include "engine/ir/subgraph.hpp"

#include <fmt/ranges.h>

namespace graphspec::runner {
namespace {

constexpr size_t maxNewOpsShown = 4;

std::optional<std::string> formOf(const Graph& graph, const std::string& name) {
  const OpId id = graph.findOp(name);
  return id == OpId::None ? std::nullopt : std::optional(printOp(graph, graph[id]));
}

std::set<std::string> formsIn(std::span<const Graph* const> graphs, const std::string& name) {
  std::set<std::string> forms;
  for (const Graph* graph : graphs) {
    if (std::optional<std::string> form = formOf(*graph, name)) {
      forms.insert(std::move(*form));
    }
  }
  return forms;
}

/// The rule, and the op that it matched if that is another.
std::string causeOf(const Remark& remark, std::string_view name) {
  return remark.subject == name ? std::string(remark.rule)
                                : fmt::format("{} at {}", remark.rule, remark.subject);
}

} // namespace

OpHistories::OpHistories(const Strings& names) {
  for (const std::string& name : names) {
    ops_.try_emplace(name);
  }
}

void OpHistories::afterPass(const PassRun& run, const Graph& graph) {
  const bool isFirst = std::exchange(mainGraph_, &graph) == nullptr;
  if (!run.changed && !isFirst) {
    return;
  }
  const std::vector<const Graph*> graphs = withSubgraphs(graph);
  for (auto& [name, history] : ops_) {
    std::set<std::string> forms = formsIn(graphs, name);
    for (const std::string& form : forms) {
      if (!history.forms.contains(form) && !history.toldForms.contains(form)) {
        const bool isNew = history.forms.empty() && history.toldForms.empty();
        history.events.push_back({std::string(run.pass), (isFirst ? ""
                                                          : isNew ? "made: "
                                                                  : "changed: ") +
                                                             form});
      }
    }
    if (forms.empty() && !history.forms.empty() && !history.toldRemoval) {
      history.events.push_back({std::string(run.pass), "removed"});
    }
    history.forms = std::move(forms);
    history.toldForms.clear();
    history.toldRemoval = false;
  }
}

void OpHistories::onRemark(const Remark& remark, const Graph& graph) {
  if (remark.kind == Remark::Kind::Applying) {
    firstNewOp_ = graph.opIdLimit();
    for (auto& [name, history] : ops_) {
      history.formBefore = formOf(graph, name);
    }
  } else if (remark.kind == Remark::Kind::Applied) {
    recordRewrite(remark, graph);
  } else if (const auto found = ops_.find(remark.subject); found != ops_.end()) {
    History& history = found->second;
    if (remark.kind == Remark::Kind::Pruned) {
      history.events.push_back({std::string(remark.pass), "removed: no anchor or update needs it"});
      history.toldRemoval = true;
    } else if (remark.kind == Remark::Kind::Refused) {
      std::string text = remark.rule == remark.pass
                             ? "refused: " + remark.message
                             : fmt::format("{} refused: {}", remark.rule, remark.message);
      if (history.refusals.insert(text).second) {
        history.events.push_back({std::string(remark.pass), std::move(text)});
      }
    }
  }
}

void OpHistories::recordRewrite(const Remark& remark, const Graph& graph) {
  for (auto& [name, history] : ops_) {
    const std::optional<std::string> form = formOf(graph, name);
    std::string text;
    if (form != history.formBefore && form) {
      text =
          fmt::format("{} by {}: {}", history.formBefore ? "changed" : "made", causeOf(remark, name), *form);
      history.toldForms.insert(*form);
    } else if (form != history.formBefore) {
      text = describeRemoval(name, remark, graph);
      history.toldRemoval = true;
    } else if (form && remark.subject == name) {
      text = fmt::format("matched by {}{}", remark.rule, describeNewOps(graph));
    } else {
      continue;
    }
    history.events.push_back(
        {std::string(remark.pass), text + (&graph == mainGraph_ ? "" : " (in a subgraph)")});
  }
}

std::string OpHistories::describeRemoval(const std::string& name, const Remark& remark,
                                         const Graph& graph) const {
  const bool moved = remark.pass == "outline" && !formsIn(withSubgraphs(graph), name).empty();
  return fmt::format("{} by {}{}", moved ? "moved into a subgraph" : "removed", causeOf(remark, name),
                     describeNewOps(graph));
}

std::string OpHistories::describeNewOps(const Graph& graph) const {
  Strings made;
  for (size_t index = firstNewOp_; index < graph.opIdLimit() && made.size() <= maxNewOpsShown; ++index) {
    if (const auto id = static_cast<OpId>(index); graph.contains(id)) {
      made.push_back(made.size() < maxNewOpsShown ? fmt::format("{}@{}", graph[id].typeName(), graph[id].name)
                                                  : "...");
    }
  }
  return made.empty() ? "" : fmt::format(", which made {}", fmt::join(made, ", "));
}

} // namespace graphspec::runner
