#pragma once

#include "runner/document/form.hpp"
#include "runner/document/renderer.hpp"

namespace graphspec::runner {

/// One value from each axis.
struct Combination {
  Scope scope;
  /// "axis=value,...". No two combinations have the same.
  std::string label;
};

/// Of a `matrix` or an `each`.
[[nodiscard]] Form axesForm();

/// Every combination of a `matrix` or an `each`, with the last axis changing fastest. An axis may
/// use the variables of `outer` and the axes before it. Each is made when it is asked for, so
/// that a large matrix takes little memory.
class Combinations {
public:
  /// With no axis there is one combination, of `outer` alone.
  explicit Combinations(Scope outer = {}) : outer_(std::move(outer)) {}
  Combinations(const Value& axes, Scope outer, const Renderer& renderer);

  [[nodiscard]] size_t size() const { return size_; }
  [[nodiscard]] Combination operator[](size_t index) const { return over(axes_.size(), index); }

private:
  /// What an axis offers. A range lists no items.
  struct Choices {
    size_t count = 0;
    Span span;
    List items;
    std::vector<std::string> labels;
    /// How many combinations come before the first that takes one of these.
    size_t start = 0;
  };

  struct Axis {
    Entry entry;
    /// Just one if they are the same for every combination of the axes before.
    std::vector<Choices> choices;
  };

  [[nodiscard]] static Choices choicesOf(const Value& axis);
  /// A combination of the first `count` axes.
  [[nodiscard]] Combination over(size_t count, size_t index) const;

  Scope outer_;
  std::vector<Axis> axes_;
  size_t size_ = 1;
};

} // namespace graphspec::runner
