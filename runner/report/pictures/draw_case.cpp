#include "runner/report/pictures/draw_case.hpp"

#include "engine/ir/printer.hpp"
#include "engine/ir/subgraph.hpp"
#include "runner/check/expectations.hpp"
#include "runner/check/trial.hpp"
#include "runner/diagnostics/text.hpp"
#include "runner/report/pictures/subject.hpp"

#include <set>

namespace graphspec::runner {
namespace {

/// The ops that notes name, and those that a golden's diff shows as new. An op stands for those in its
/// subgraphs.
std::vector<bool> opsInQuestion(const Graph& graph, std::span<const Diagnostic> failures) {
  std::set<std::string_view> names;
  std::set<std::string_view> newLines;
  for (const Diagnostic& failure : failures) {
    for (const Note& note : failure.notes) {
      names.insert(note.op);
    }
    for (const std::string_view line : splitLines(failure.diff)) {
      if (line.starts_with('+')) {
        newLines.insert(trim(line.substr(1)));
      }
    }
  }
  const auto isMeant = [&](const Graph& scope, OpId id) {
    return names.contains(scope[id].name) ||
           (!newLines.empty() && newLines.contains(printOp(scope, scope[id])));
  };
  const auto holdsOne = [&](const Graph* scope) {
    return std::ranges::any_of(scope->ops(), std::bind_front(isMeant, std::cref(*scope)));
  };
  std::vector<bool> marked(graph.opIdLimit());
  for (const OpId id : graph.ops()) {
    marked[indexOf(id)] =
        isMeant(graph, id) || std::ranges::any_of(subgraphsOf(graph[id]), [&](const auto& named) {
          return std::ranges::any_of(withSubgraphs(*named.second), holdsOne);
        });
  }
  return marked;
}

OrderedJson allPictures(const Graph& graph, const SessionConfig& config, std::span<const PassRun> runs,
                        std::span<const Diagnostic> failures) {
  const PictureSubject subject{
      .graph = graph, .config = config, .plan = planMemory(graph), .marked = opsInQuestion(graph, failures)};
  OrderedJson json = objectWithRoom(6);
  // One picture that cannot be drawn should not cost the others.
  const auto add = [&](const char* name, OrderedJson (*draw)(const PictureSubject&)) {
    try {
      json[name] = draw(subject);
    } catch (const Error& error) {
      json[name] = {{"fault", error.what()}};
    }
  };
  add("graph", graphPicture);
  // Another engine reports no passes, and has its own schedule and memory.
  if (!runs.empty()) {
    add("memory", memoryPicture);
    add("tiles", tilesPicture);
    add("timeline", timelinePicture);
    json["passes"] = passesPicture(runs);
  }
  return json;
}

/// The `after` of the check that failed. A failure points at its check, or into it.
std::string_view passInspectedAt(const Case& testCase, const Diagnostic& failure) {
  if (failure.path.empty() || testCase.expectations.empty()) {
    return "";
  }
  std::pair latest(0, 0);
  std::string_view after;
  for (const Check& check : readExpectations(testCase).checks) {
    const std::pair place(check.span.line, check.span.column);
    if (check.span.file != nullptr && check.span.file->path == failure.path && latest < place &&
        place <= std::pair(failure.line, failure.column)) {
      latest = place;
      after = check.after;
    }
  }
  return after;
}

} // namespace

std::string drawGraph(const Graph& graph, const SessionConfig& config, std::span<const PassRun> runs) {
  return jsonText(allPictures(graph, config, runs, {}));
}

std::string drawCase(Case testCase, std::span<const Diagnostic> failures) {
  std::string_view after = failures.empty() ? "" : passInspectedAt(testCase, failures.front());
  std::vector<PassRun> runs;
  testCase.runs = false;
  testCase.config.afterPass = [&](const PassRun& run, const Graph&) { runs.push_back(run); };
  std::optional<Trial> trial(std::in_place, testCase, Expectations{.checks = {{.after = after}}});
  if (!after.empty() && trial->graph(after) == nullptr) {
    after = "";
  }
  if (after.empty() && trial->fault && !runs.empty()) {
    after = runs.back().pass;
    runs.clear();
    trial.emplace(testCase, Expectations{.checks = {{.after = after}}});
  }
  const Graph* graph = trial->graph(after);
  if (graph == nullptr) {
    return jsonText({{"fault", trial->fault ? trial->fault->diagnostic.message : "the engine gives none"}});
  }
  OrderedJson json = allPictures(*graph, testCase.config, runs, failures);
  json["after"] = after;
  return jsonText(json);
}

} // namespace graphspec::runner
