#include "runner/reference/run_monitor.hpp"

#include "engine/ir/op_def.hpp"
#include "engine/ir/subgraph.hpp"
#include "engine/tensor/value.hpp"
#include "runner/reference/float_format.hpp"

namespace graphspec::runner {
namespace {

/// The interpreter's overhead for one op, in elements.
constexpr double opOverheadCost = 256;
constexpr double multiplicationsPerUnitCost = 8;

double estimateCost(const OpContext& op, std::span<const Array> operands) {
  double cost = opOverheadCost;
  for (size_t index = 0; index < op.outputCount(); ++index) {
    cost += static_cast<double>(op.outputType(index).elements());
  }
  const OpDef& def = *op.op().def;
  if (def.elementwise || def.isView() || def.readsOnlyTypes || operands.empty()) {
    return cost;
  }
  const auto countElements = [&](size_t index) {
    return index < operands.size() && operands[index] ? static_cast<double>(operands[index].elements()) : 0.0;
  };
  if (def.rounding == Rounding::Exact) {
    // A gather reads only the elements that it returns.
    return cost + (operands.size() == 1 ? countElements(0) : 0);
  }
  // For a matrix product, this is the number of multiplications.
  const double multiplicationCount =
      std::sqrt(countElements(0) * countElements(1) * static_cast<double>(op.outputType().elements()));
  return cost + countElements(0) + countElements(1) + multiplicationCount / multiplicationsPerUnitCost;
}

/// Engines differ in how a NaN is ordered, clipped and rounded. A comparison with one is false in all of
/// them.
bool ordersNan(const KernelContext& call) {
  const Branching branching = call.op().def->branching;
  const bool dependsOnOrder = branching == Branching::Sign || branching == Branching::Ordering ||
                              (branching == Branching::Comparison && call.output().dtype() != DType::Bool);
  return dependsOnOrder && std::ranges::any_of(call.inputs(), [](const Array& operand) {
           return countFloats(operand, [](double value) { return std::isnan(value); }) > 0;
         });
}

} // namespace

void RunMonitor::addCost(double cost) {
  if (static_cast<double>(cost_) + cost > static_cast<double>(settings_.maxCost)) {
    fail("the run exceeds its budget of {} operations", settings_.maxCost);
  }
  cost_ += static_cast<int64_t>(cost);
}

void RunMonitor::beforeOp(const OpContext& op, std::span<Array> operands) {
  addCost(estimateCost(op, operands));
  if (!activeLoops_.empty() && activeLoops_.back().body == &op.graph()) {
    ++activeLoops_.back().bodyOpRunCount;
  }
  if (op.op().def->branching != Branching::TripCount) {
    return;
  }
  const Graph& body = *subgraphsOf(op.op()).front().second;
  activeLoops_.push_back({.body = &body});
  // No op of an empty body would add the cost of its trips.
  if (settings_.rejectsUndefinedResults && body.ops().empty() && op.hasInput(0)) {
    addCost(opOverheadCost * std::max(contentsOf(operands[0]).toDoubles().at(0), 0.0));
  }
}

void RunMonitor::afterOp(const KernelContext& call, std::span<Array> /*results*/) {
  const OpDef& def = *call.op().def;
  if (settings_.rejectsUndefinedResults &&
      ((def.isDefined != nullptr && !def.isDefined(call)) || ordersNan(call))) {
    fail("ONNX does not define the result of {} for these operands", describe(call.op()));
  }
  if (def.branching == Branching::TripCount) {
    const ActiveLoop loop = activeLoops_.back();
    activeLoops_.pop_back();
    if (settings_.coverage != nullptr) {
      const int64_t bodyOpCount = std::max<int64_t>(std::ssize(loop.body->ops()), 1);
      settings_.coverage->recordTripCount(call.op(), loop.bodyOpRunCount / bodyOpCount);
    }
  } else if (def.branching != Branching::None && settings_.coverage != nullptr) {
    settings_.coverage->recordCall(call);
  }
}

} // namespace graphspec::runner
