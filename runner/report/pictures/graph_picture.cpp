#include "engine/analysis/order.hpp"
#include "runner/check/op_notes.hpp"
#include "runner/report/dot.hpp"
#include "runner/report/graphviz.hpp"
#include "runner/report/pictures/subject.hpp"

#include <ranges>

namespace graphspec::runner {
namespace {

/// Ops and edges together. Graphviz lays out this many in well under a second.
constexpr size_t maxLaidOut = 800;
constexpr int maxEdgesOfOp = 16;
constexpr size_t maxOpText = 400;

/// Courier is as wide as the page's monospace font. The limits bound the search for a good layout.
constexpr std::string_view pictureDefaults = R"(
  graph [bgcolor=transparent, fontname=Courier, fontsize=11, labeljust=l, style=rounded, nodesep=0.3,
         ranksep=0.16, newrank=true, nslimit=4, nslimit1=4, mclimit=0.5]
  node [shape=box, style=rounded, fontname=Courier, fontsize=11, margin="0.12,0.05", height=0.3]
  edge [fontname=Courier, fontsize=9, arrowsize=0.6])";

/// The ops nearest to the marked ones, or else the first to run, as far as the limit allows.
std::vector<OpId> neighbourhood(const PictureSubject& subject) {
  const Graph& graph = subject.graph;
  std::vector<bool> taken(graph.opIdLimit());
  std::vector<OpId> queue;
  size_t size = 0;
  const auto take = [&](OpId id) {
    if (size < maxLaidOut && !taken[indexOf(id)]) {
      taken[indexOf(id)] = true;
      queue.push_back(id);
      size += 1 + std::min<size_t>(graph[id].inputs.size() + graph[id].after.size(), maxEdgesOfOp);
    }
  };
  std::vector<OpId> ops = subject.plan.schedule;
  std::ranges::for_each(ops | std::views::filter([&](OpId id) { return subject.isMarked(id); }), take);
  for (size_t next = 0; next < queue.size() && size < maxLaidOut; ++next) {
    const Op& op = graph[queue[next]];
    forEachPredecessor(graph, op, take);
    for (const TensorId output : op.outputs) {
      std::ranges::for_each(graph[output].readers, take);
    }
  }
  std::ranges::for_each(ops, take);
  std::erase_if(ops, [&](OpId id) { return !taken[indexOf(id)]; });
  return ops;
}

} // namespace

OrderedJson graphPicture(const PictureSubject& subject) {
  const DotView view{.ops = neighbourhood(subject),
                     .defaults = pictureDefaults,
                     .maxCharacters = 28,
                     .repeatsNames = false,
                     .maxEdgeLength = 14,
                     .maxEdges = maxEdgesOfOp,
                     .maxAnchors = 64};
  OrderedJson ops = OrderedJson::array();
  for (const OpId id : view.ops) {
    ops.push_back({{"node", dotNode(id)},
                   {"name", subject.graph[id].name},
                   {"text", noteOn(subject.graph, id).text.substr(0, maxOpText)},
                   {"marked", subject.isMarked(id)}});
  }
  return {{"svg", layOutAsSvg(printDotView(subject.graph, view))},
          {"ops", std::move(ops)},
          {"opCount", subject.plan.schedule.size()}};
}

} // namespace graphspec::runner
