#pragma once

#include "engine/ir/op.hpp"

#include <chrono>
#include <functional>
#include <span>

namespace graphspec {

/// One run of the kernels for an op, or for several ops that were fused.
struct KernelRun {
  /// Empty for a copy that belongs to no op, as of an input or an anchor.
  std::span<const Op* const> ops;
  int64_t ipu = 0;
  /// How many batches came before.
  uint64_t batch = 0;
  std::chrono::steady_clock::time_point start;
  std::chrono::steady_clock::time_point end;
};

/// The IPUs of a pipeline may call it from several threads, but never two at once.
using KernelObserver = std::function<void(const KernelRun&)>;

} // namespace graphspec
