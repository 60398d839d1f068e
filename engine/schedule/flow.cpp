#include "engine/schedule/flow.hpp"

#include <algorithm>
#include <utility>

namespace graphspec::schedule {

FlowNetwork::Vertex FlowNetwork::addVertex() {
  firstArcs_.push_back(none);
  return static_cast<Vertex>(firstArcs_.size() - 1);
}

void FlowNetwork::addArc(Vertex from, Vertex to, int64_t capacity) {
  if (capacity > 0 && from != to && from != sink && to != source) {
    arcs_.push_back({to, std::exchange(firstArcs_[from], arcs_.size()), capacity});
    arcs_.push_back({from, std::exchange(firstArcs_[to], arcs_.size()), 0});
  }
}

int64_t FlowNetwork::saturate(int64_t& effort) {
  int64_t flow = 0;
  for (findLevels(); levels_[sink] != none && effort > 0; findLevels()) {
    effort -= std::ssize(arcs_) / 2;
    flow += fillShortestPaths(effort);
  }
  return flow;
}

void FlowNetwork::findLevels() {
  levels_.assign(firstArcs_.size(), none);
  levels_[source] = 0;
  std::vector<Vertex> queue{source};
  for (size_t next = 0; next < queue.size() && levels_[sink] == none; ++next) {
    for (uint32_t arc = firstArcs_[queue[next]]; arc != none; arc = arcs_[arc].next) {
      if (const Vertex to = arcs_[arc].to; arcs_[arc].room > 0 && levels_[to] == none) {
        levels_[to] = levels_[queue[next]] + 1;
        queue.push_back(to);
      }
    }
  }
}

int64_t FlowNetwork::fillShortestPaths(int64_t& effort) {
  std::vector<uint32_t> untried = firstArcs_;
  std::vector<uint32_t> path;
  int64_t flow = 0;
  while (untried[source] != none && effort > 0) {
    const Vertex at = path.empty() ? source : arcs_[path.back()].to;
    if (at == sink) {
      const auto roomOf = [&](uint32_t arc) { return arcs_[arc].room; };
      const auto narrowest = std::ranges::min_element(path, {}, roomOf);
      const int64_t amount = roomOf(*narrowest);
      for (const uint32_t arc : path) {
        arcs_[arc].room -= amount;
        arcs_[arc ^ 1U].room += amount;
      }
      flow += amount;
      effort -= std::ssize(path);
      path.erase(narrowest, path.end());
    } else if (uint32_t& arc = untried[at]; arc == none) {
      levels_[at] = none; // A dead end.
      path.pop_back();
    } else if (arcs_[arc].room > 0 && levels_[arcs_[arc].to] == levels_[at] + 1) {
      path.push_back(arc);
    } else {
      arc = arcs_[arc].next;
    }
  }
  return flow;
}

} // namespace graphspec::schedule
