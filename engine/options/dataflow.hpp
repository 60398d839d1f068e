#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace graphspec {

/// Which of a step's batches an anchor returns. `All` and `Every` have a batch axis in front
/// when a step has several batches; `Final` and `Sum` never do.
enum class AnchorKind : uint8_t { All, Final, Sum, Every };

struct Anchor {
  std::string tensor;
  AnchorKind kind = AnchorKind::All;
  /// For `Every`: the last of each this many batches is returned.
  int64_t period = 1;
};

struct Dataflow {
  int64_t batchesPerStep = 1;
  /// Unset means the graph's outputs.
  std::optional<std::vector<Anchor>> anchors;
};

} // namespace graphspec
