#pragma once

#include "engine/ir/program.hpp"
#include "engine/runtime/kernel_run.hpp"

#include <memory>

namespace graphspec {

/// Runs a scheduled graph in its list order, with its aliases, in one arena.
class Executor : public Program {
public:
  /// Without inputs, weights and kernels' scratch.
  [[nodiscard]] virtual int64_t arenaBytes() const = 0;
};

/// Chooses kernels and layouts, packs weights and plans the arena, so that nothing is left for
/// the first run. A weight that no op updates never changes.
[[nodiscard]] std::unique_ptr<Executor> lower(const Graph& graph, int threads,
                                              const KernelObserver& observer = {});

} // namespace graphspec
