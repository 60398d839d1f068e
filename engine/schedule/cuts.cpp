#include "engine/schedule/cuts.hpp"

#include "engine/schedule/flow.hpp"

namespace graphspec::schedule {
namespace {

using Vertex = FlowNetwork::Vertex;

/// A network in which a cut costs the bytes that are live once the nodes on the source's side have run.
class CutFinder {
public:
  CutFinder(const Dag& dag, const Timeline& timeline, Steps window)
      : dag_(dag), timeline_(timeline), window_(window), vertices_(window.size(), undecided) {}

  /// What must run before the pivot is the source, and what cannot is the sink.
  void pin(Step pivot) {
    const auto spread = [&](Step step, Vertex side, std::vector<Node> Dag::Info::* neighbours) {
      if (step == pivot || at(step) == side) {
        for (const Node neighbour : dag_.nodes[timeline_[step]].*neighbours) {
          if (const Step other = timeline_.stepOf(neighbour); window_.contains(other)) {
            at(other) = side;
          }
        }
      }
    };
    for (Step step = pivot; step >= window_.first; --step) {
      spread(step, FlowNetwork::source, &Dag::Info::predecessors);
    }
    for (Step step = pivot; step < window_.end; ++step) {
      spread(step, FlowNetwork::sink, &Dag::Info::successors);
    }
    at(pivot) = FlowNetwork::sink;
  }

  int64_t findLeastCut(int64_t& effort) {
    for (Vertex& vertex : vertices_) {
      vertex = vertex == undecided ? network_.addVertex() : vertex;
    }
    // The bytes that are live through the window, and those that each of its steps leaves live beyond it.
    int64_t untouched = timeline_.before(window_.first);
    std::vector<int64_t> outliving(vertices_.size());
    for (Step step = window_.first; step < window_.end; ++step) {
      const Dag::Info& info = dag_.nodes[timeline_[step]];
      outliving[step - window_.first] = info.kept;
      for (const Node before : info.predecessors) {
        network_.addArc(at(step), vertexOf(before), FlowNetwork::unlimited);
      }
      for (const size_t index : info.uses) {
        if (const Buffer& buffer = dag_.buffers[index]; timeline_.lastUse(index) == step) {
          const Step made = timeline_.stepOf(buffer.producer);
          (made < window_.first ? untouched : outliving[made - window_.first]) -= buffer.bytes;
          network_.addArc(vertexOf(buffer.producer), joinUsers(buffer), buffer.bytes);
        }
      }
    }
    for (Step step = window_.first; step < window_.end; ++step) {
      network_.addArc(at(step), FlowNetwork::sink, outliving[step - window_.first]);
    }
    effort -= 3 * window_.size();
    return untouched + network_.saturate(effort);
  }

  [[nodiscard]] bool runsFirst(Node node) const { return network_.isOnSourceSide(vertexOf(node)); }

private:
  static constexpr Vertex undecided = std::numeric_limits<Vertex>::max();

  Vertex& at(Step step) { return vertices_[step - window_.first]; }

  [[nodiscard]] Vertex vertexOf(Node node) const {
    const Step step = timeline_.stepOf(node);
    return step < window_.first ? FlowNetwork::source : vertices_[step - window_.first];
  }

  /// A vertex that is on the source's side only if all the users are.
  Vertex joinUsers(const Buffer& buffer) {
    if (buffer.users.size() == 1) {
      return vertexOf(buffer.users.front());
    }
    const Vertex all = network_.addVertex();
    for (const Node user : buffer.users) {
      network_.addArc(all, vertexOf(user), FlowNetwork::unlimited);
    }
    return all;
  }

  const Dag& dag_;
  const Timeline& timeline_;
  Steps window_;
  std::vector<Vertex> vertices_;
  FlowNetwork network_;
};

} // namespace

Relief relieve(const Dag& dag, const Timeline& timeline, Steps window, Step pivot, int64_t allowedEffort) {
  CutFinder finder(dag, timeline, window);
  finder.pin(pivot);
  int64_t left = allowedEffort;
  const int64_t live = finder.findLeastCut(left) + dag.nodes[timeline[pivot]].produced;
  Relief relief{.live = live, .first = window.first, .effort = allowedEffort - left};
  if (left > 0 && relief.live < timeline.live(pivot)) {
    relief.nodes = timeline.nodesAt(window);
    const auto rest =
        std::ranges::stable_partition(relief.nodes, [&](Node node) { return finder.runsFirst(node); });
    std::ranges::stable_partition(rest, [&](Node node) { return node == timeline[pivot]; });
  }
  return relief;
}

} // namespace graphspec::schedule
