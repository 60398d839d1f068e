#pragma once

#include <cstdint>
#include <limits>
#include <vector>

namespace graphspec::schedule {

/// A network whose least cut is found as its greatest flow, by Dinic's method.
class FlowNetwork {
public:
  using Vertex = uint32_t;
  static constexpr Vertex source = 0;
  static constexpr Vertex sink = 1;
  static constexpr int64_t unlimited = std::numeric_limits<int64_t>::max() / 2;

  Vertex addVertex();
  void addArc(Vertex from, Vertex to, int64_t capacity);

  /// Returns the flow. It gives up when `effort`, which it counts down, runs out.
  int64_t saturate(int64_t& effort);
  /// After a `saturate` that left some effort.
  [[nodiscard]] bool isOnSourceSide(Vertex vertex) const { return levels_[vertex] != none; }

private:
  static constexpr uint32_t none = std::numeric_limits<uint32_t>::max();

  /// Its reverse is the arc whose index differs in the last bit.
  struct Arc {
    Vertex to;
    uint32_t next;
    int64_t room;
  };

  void findLevels();
  int64_t fillShortestPaths(int64_t& effort);

  std::vector<uint32_t> firstArcs_{none, none};
  std::vector<Arc> arcs_;
  std::vector<uint32_t> levels_;
};

} // namespace graphspec::schedule
