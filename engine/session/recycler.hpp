#pragma once

#include "engine/tensor/array.hpp"

#include <array>

namespace graphspec {

/// Gives arrays of one type, in the memory of earlier ones that nobody holds any more. Fresh memory
/// costs a page fault for each page, which can take longer than computing what goes in it.
class Recycler {
public:
  [[nodiscard]] Array allocate(const TensorType& type);

private:
  /// A caller often holds one step's results until the next step has returned.
  std::array<std::shared_ptr<Array>, 2> blocks_;
};

} // namespace graphspec
