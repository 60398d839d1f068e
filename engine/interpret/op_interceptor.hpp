#pragma once

#include "engine/ir/op_context.hpp"

namespace graphspec {

/// Observes each op that the interpreter runs, in subgraphs too, and may replace its operands and results.
/// Other ops share those arrays, so it must replace an array and never write to it.
class OpInterceptor {
public:
  virtual ~OpInterceptor() = default;

  /// Called before the results are allocated. It may throw to stop the run.
  virtual void beforeOp(const OpContext& op, std::span<Array> operands) = 0;
  /// `results` are the outputs of `call`.
  virtual void afterOp(const KernelContext& call, std::span<Array> results) = 0;
};

} // namespace graphspec
