#pragma once

#include "engine/ir/op_def.hpp"

#include <vector>

namespace graphspec {

/// The half-open interval of row-major positions [begin, end).
struct Run {
  int64_t begin = 0;
  int64_t end = 0;
  bool operator==(const Run&) const = default;
};

/// An exact set of a tensor's elements. It costs time and memory by runs, not by elements.
class Region {
public:
  Region() = default;
  /// The runs may overlap, and be in any order.
  explicit Region(std::vector<Run> runs);
  /// The positions that a layout touches.
  explicit Region(const Layout& layout);
  [[nodiscard]] static Region all(int64_t elements) { return Region({Run{.begin = 0, .end = elements}}); }

  /// Sorted, with gaps between them.
  [[nodiscard]] const std::vector<Run>& runs() const { return runs_; }
  [[nodiscard]] bool empty() const { return runs_.empty(); }
  [[nodiscard]] int64_t count() const;
  [[nodiscard]] bool intersects(const Region& other) const;
  [[nodiscard]] Region without(const Region& other) const;
  void add(const Region& other);

  /// The input elements that `transfer` carries into this region of its output.
  [[nodiscard]] Region pulledBack(const Transfer& transfer) const;

private:
  std::vector<Run> runs_;
};

} // namespace graphspec
