#pragma once

#include "engine/passes/pipeline.hpp"
#include "runner/diagnostics/diagnostic.hpp"

#include <map>
#include <set>

namespace graphspec::runner {

/// Follows some ops through one compile, by name and into subgraphs.
class OpHistories {
public:
  explicit OpHistories(const Strings& names);

  void afterPass(const PassRun& run, const Graph& graph);
  void onRemark(const Remark& remark, const Graph& graph);

  /// In order, each labelled with its pass.
  [[nodiscard]] const std::vector<Note>& eventsOf(const std::string& name) const {
    return ops_.at(name).events;
  }

private:
  struct History {
    std::vector<Note> events;
    /// How the op printed after the last pass. Subgraphs may each have an op of one name.
    std::set<std::string> forms;
    /// What events have told since then.
    std::set<std::string> toldForms;
    bool toldRemoval = false;
    /// Passes that run again repeat themselves.
    std::set<std::string> refusals;
    /// As the current rewrite found it.
    std::optional<std::string> formBefore;
  };

  void recordRewrite(const Remark& remark, const Graph& graph);
  [[nodiscard]] std::string describeRemoval(const std::string& name, const Remark& remark,
                                            const Graph& graph) const;
  [[nodiscard]] std::string describeNewOps(const Graph& graph) const;

  std::map<std::string, History, std::less<>> ops_;
  const Graph* mainGraph_ = nullptr;
  /// The ops from this id on were made by the current rewrite.
  size_t firstNewOp_ = 0;
};

} // namespace graphspec::runner
