#pragma once

#include "engine/device/memory_plan.hpp"
#include "engine/session/session.hpp"
#include "runner/report/json_text.hpp"

// Each function gives the data that its namesake in page/ draws, or null if there is nothing to show.
// The data's size is bounded, however large the graph is.
namespace graphspec::runner {

struct PictureSubject {
  const Graph& graph;
  const SessionConfig& config;
  MemoryPlan plan;
  /// By op id: whether a failure is about it.
  std::vector<bool> marked;

  [[nodiscard]] bool isMarked(OpId id) const { return marked[indexOf(id)]; }
};

[[nodiscard]] OrderedJson graphPicture(const PictureSubject& subject);
[[nodiscard]] OrderedJson memoryPicture(const PictureSubject& subject);
[[nodiscard]] OrderedJson tilesPicture(const PictureSubject& subject);
[[nodiscard]] OrderedJson timelinePicture(const PictureSubject& subject);
[[nodiscard]] OrderedJson passesPicture(std::span<const PassRun> runs);

} // namespace graphspec::runner
