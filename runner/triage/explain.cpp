#include "runner/triage/explain.hpp"

#include "engine/ir/subgraph.hpp"
#include "runner/spec/selector.hpp"
#include "runner/triage/op_histories.hpp"
#include "runner/triage/stages.hpp"
#include "runner/triage/tensor_lifetime.hpp"

#include <cctype>

namespace graphspec::runner {
namespace {

/// Of ops, and of tensors. Each op costs a little at every rewrite.
constexpr size_t maxSubjects = 64;

struct Query {
  std::optional<Selector> ops;
  Strings tensorGlobs;
};

/// Runs the action, and gives its complaint instead of raising it.
std::optional<SpecError> complaintOf(const std::function<void()>& action) {
  try {
    action();
    return std::nullopt;
  } catch (const SpecError& error) {
    return error;
  }
}

Query readQuery(const std::string& text, const SourceModel& source) {
  Query query;
  const std::optional<SpecError> asSelector = complaintOf([&] { query.ops.emplace(text, Span(), source); });
  const bool isName = text.starts_with('@');
  if (query.ops && !isName) {
    return query;
  }
  const std::string name = text.substr(isName ? 1 : 0);
  std::ignore = complaintOf([&] { query.ops.emplace("@" + name, Span(), source); });
  const std::optional<SpecError> asTensor = complaintOf([&] {
    Strings globs = readAlternatives(name, {});
    for (const std::string& glob : globs) {
      source.checkTensorGlob(glob, {});
    }
    query.tensorGlobs = std::move(globs);
  });
  if (!query.ops && asTensor) {
    const bool looksLikeName = !text.empty() && !text.contains('[') && !text.contains('@') &&
                               std::isupper(static_cast<unsigned char>(text[0])) == 0;
    throw SpecError(looksLikeName ? *asTensor : *asSelector);
  }
  return query;
}

/// The first few names, in the order that they turned up.
class FirstNames {
public:
  void add(const std::string& name) {
    if (seen_.insert(name).second && names_.size() < maxSubjects) {
      names_.push_back(name);
    }
  }
  [[nodiscard]] const Strings& names() const { return names_; }
  [[nodiscard]] size_t leftOut() const { return seen_.size() - names_.size(); }

private:
  Strings names_;
  std::set<std::string> seen_;
};

struct Subjects {
  FirstNames ops;
  FirstNames tensors;
  std::optional<Fault> fault;
};

void collectSubjects(const Query& query, const Graph& graph, Subjects& subjects) {
  for (const OpId id : graph.ops()) {
    const Op& op = graph[id];
    const auto isNamed = [&](TensorId output) { return matchesAny(query.tensorGlobs, graph[output].name); };
    if ((query.ops && query.ops->matches(graph, op)) || std::ranges::any_of(op.outputs, isNamed)) {
      subjects.ops.add(op.name);
      std::ranges::for_each(op.outputs, [&](TensorId output) { subjects.tensors.add(graph[output].name); });
    }
  }
  for (const TensorId id : graph.tensors()) {
    if (matchesAny(query.tensorGlobs, graph[id].name)) {
      subjects.tensors.add(graph[id].name);
    }
  }
}

Subjects findSubjects(const Case& testCase, const Query& query) {
  Subjects subjects;
  subjects.fault = compileInStages(testCase, [&](const PassRun& run, const Graph& graph) {
    if (run.changed || run.pass == "import") {
      for (const Graph* part : withSubgraphs(graph)) {
        collectSubjects(query, *part, subjects);
      }
    }
  });
  return subjects;
}

/// Follows some tensors through one compile.
class TensorStories {
public:
  explicit TensorStories(const Strings& names) {
    for (const std::string& name : names) {
      tensors_.try_emplace(name);
    }
  }

  void afterPass(const PassRun& run, const Graph& graph) {
    const std::vector<const Graph*> graphs = withSubgraphs(graph);
    std::map<const Graph*, MemoryPlan> plans;
    for (auto& [name, tensor] : tensors_) {
      const auto home = std::ranges::find_if(
          graphs, [&](const Graph* part) { return part->findTensor(name) != TensorId::None; });
      if (home == graphs.end()) {
        if (std::exchange(tensor.exists, false)) {
          tensor.events.push_back({std::string(run.pass), "removed"});
        }
        continue;
      }
      const Tensor& found = (**home)[(*home)->findTensor(name)];
      tensor.exists = true;
      tensor.type = toString(found.type);
      if (!found.computedBy.empty() && !std::exchange(tensor.isFolded, true)) {
        tensor.events.push_back({std::string(found.computedBy), "computed, and kept as a constant"});
      }
      if (run.pass == "memory_plan") {
        const MemoryPlan& plan = plans.contains(*home) ? plans[*home] : plans[*home] = planMemory(**home);
        for (const std::string& sentence : explainLifetime(**home, plan, found.id)) {
          tensor.events.push_back(
              {std::string(run.pass), sentence + (*home == &graph ? "" : " (in a subgraph)")});
        }
      }
    }
  }

  void onRemark(const Remark& remark) {
    const auto found = tensors_.find(remark.subject);
    if (found == tensors_.end()) {
      return;
    }
    if (remark.kind == Remark::Kind::Mapped) {
      found->second.events.push_back({std::string(remark.pass), "mapping: " + remark.message});
    } else if (remark.kind == Remark::Kind::Applied && remark.pass == "offload") {
      found->second.events.push_back(
          {std::string(remark.pass), fmt::format("kept in remote memory by {}", remark.rule)});
    }
  }

  [[nodiscard]] Story storyOf(const std::string& name) const {
    const Followed& tensor = tensors_.at(name);
    return {.title = fmt::format("tensor {} : {}", name, tensor.type), .events = tensor.events};
  }

private:
  struct Followed {
    std::string type;
    bool exists = false;
    bool isFolded = false;
    std::vector<Note> events;
  };

  std::map<std::string, Followed, std::less<>> tensors_;
};

} // namespace

Explanation explain(const Case& testCase, const std::string& query) {
  const Subjects subjects = findSubjects(testCase, readQuery(query, *testCase.source));
  if (subjects.ops.names().empty() && subjects.tensors.names().empty()) {
    if (!subjects.fault) {
      invalid({}, "'{}' matches no op or tensor, after any pass", query);
    }
    return {.fault = subjects.fault};
  }

  OpHistories ops(subjects.ops.names());
  TensorStories tensors(subjects.tensors.names());
  Case observed = testCase;
  observed.config.onRemark = [&](const Remark& remark, const Graph& graph) {
    ops.onRemark(remark, graph);
    tensors.onRemark(remark);
  };
  Explanation explanation{.fault = compileInStages(observed, [&](const PassRun& run, const Graph& graph) {
                            ops.afterPass(run, graph);
                            tensors.afterPass(run, graph);
                          })};

  for (const std::string& name : subjects.ops.names()) {
    explanation.stories.push_back({.title = "op " + name, .events = ops.eventsOf(name)});
  }
  for (const std::string& name : subjects.tensors.names()) {
    if (Story story = tensors.storyOf(name); !story.events.empty()) {
      explanation.stories.push_back(std::move(story));
    }
  }
  if (subjects.ops.leftOut() + subjects.tensors.leftOut() > 0) {
    explanation.caveats.push_back(
        fmt::format("{} more ops and {} more tensors match; narrow the selector to see them",
                    subjects.ops.leftOut(), subjects.tensors.leftOut()));
  }
  if (!testCase.engine.isOurs()) {
    explanation.caveats.push_back(
        fmt::format("the engine {} tells nothing of its rules, refusals, memory or mappings",
                    engineName(testCase.engine.kind)));
  }
  return explanation;
}

} // namespace graphspec::runner
