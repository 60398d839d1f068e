#include "engine/passes/patterns/patterns.hpp"

namespace graphspec::passes {
namespace {

void giveRank3(Rewriter& rewriter, const Op& op) {
  const Shape& lhs = rewriter.typeOf(op.inputs[0]).shape;
  const Shape& rhs = rewriter.typeOf(op.inputs[1]).shape;
  const Shape& result = rewriter.typeOf(op.outputs[0]).shape;
  const int64_t rows = lhs.size() > 1 ? lhs[lhs.size() - 2] : 1;
  const int64_t depth = lhs.back();
  const int64_t columns = rhs.size() > 1 ? rhs.back() : 1;
  const int64_t groups = elementCount(result) / (rows * columns);
  const Shape batch(result.begin(), result.end() - (lhs.size() > 1 ? 1 : 0) - (rhs.size() > 1 ? 1 : 0));

  Graph& graph = rewriter.graph();
  Builder builder(graph, op);
  // A reshape cannot express a broadcast along only some of the batch axes.
  const auto inAllGroupsOrOne = [&](TensorId operand, std::string_view role, int64_t height, int64_t width) {
    const int64_t own = rewriter.typeOf(operand).elements() / (height * width);
    Shape whole = batch;
    whole.insert(whole.end(), {height, width});
    return own == 1 || own == groups
               ? std::pair(operand, own)
               : std::pair(builder.addAs(role, "Expand", {operand}, {{"shape", whole}}), groups);
  };
  const auto [lhsOperand, lhsGroups] = inAllGroupsOrOne(op.inputs[0], "LhsExpand", rows, depth);
  const auto [rhsOperand, rhsGroups] = inAllGroupsOrOne(op.inputs[1], "RhsExpand", depth, columns);
  // If all groups share the right-hand side, they are just more rows.
  const Shape lhsGrouped = rhsGroups == 1 ? Shape{1, lhsGroups * rows, depth} : Shape{lhsGroups, rows, depth};
  const TensorId left = builder.addAs("LhsReshape", "Reshape", {lhsOperand}, {{"shape", lhsGrouped}});
  const TensorId right =
      builder.addAs("RhsReshape", "Reshape", {rhsOperand}, {{"shape", Shape{rhsGroups, depth, columns}}});
  const TensorId product = builder.addAs("Grouped", "MatMul", {left, right});
  rewriter.replace(op, builder.addAs("OutReshape", "Reshape", {product}, {{"shape", result}}));
  graph.succeed(graph[product].producer, op);
}

} // namespace

void groupMatMul(Rewriter& rewriter, const Op& op) {
  if (!op.is("MatMul") || !rewriter.isTraining() || op.section != Section::Forward) {
    return;
  }
  const TensorType& lhs = rewriter.typeOf(op.inputs[0]);
  const TensorType& rhs = rewriter.typeOf(op.inputs[1]);
  if (lhs.rank() == 3 && rhs.rank() == 3) {
    return;
  }
  if (lhs.elements() == 0 || rhs.elements() == 0) {
    rewriter.refuse(op, "{} keeps its rank: an operand is empty", op.name);
  } else {
    rewriter.apply("matmul_rank3/group", op, [&] { giveRank3(rewriter, op); });
  }
}

} // namespace graphspec::passes
