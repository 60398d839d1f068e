#include "runner/spec/case.hpp"

#include <ranges>

namespace graphspec::runner {

Strings Case::anchorNames() const {
  if (!config.dataflow.anchors) {
    return model().outputs();
  }
  return *config.dataflow.anchors | std::views::transform(&Anchor::tensor) | std::ranges::to<Strings>();
}

NamedArrays Case::makeInputs() const {
  NamedArrays arrays;
  for (const Input& input : inputs) {
    arrays[input.name] = blaming(input.span, [&] { return input.data.make(input.type, input.name); });
  }
  return arrays;
}

} // namespace graphspec::runner
