#include "engine/runtime/kernels/matmul.hpp"

#include "engine/ir/op_context.hpp"
#include "engine/ops/window.hpp"
#include "engine/runtime/fusion/elementwise.hpp"
#include "engine/runtime/kernels/copy.hpp"
#include "engine/runtime/kernels/epilogue.hpp"
#include "engine/runtime/kernels/tuned.hpp"
#include "engine/runtime/plan/stack.hpp"

namespace graphspec::runtime {
namespace {

/// A factor as a stack of matrices. A vector is one row on the left, and one column on the right.
View matricesOf(const Instruction& instruction, size_t side) {
  const View& factor = instruction.inputs[side];
  if (factor.shape().size() == 1) {
    const View row = factor.with(factor.layout.broadcastTo({1, factor.elements()}));
    return side == 0 ? row : transposed(row);
  }
  return instruction.attributes().flag(side == 0 ? "transA" : "transB") ? transposed(factor) : factor;
}

/// Null unless the tensor's one reader is a view of it.
const Op* soleAliasOf(const Graph& graph, TensorId id) {
  const std::vector<OpId>& readers = graph[id].readers;
  return readers.size() == 1 && graph[readers[0]].isAlias() ? &graph[readers[0]] : nullptr;
}

/// A channels-last image, with a row for each pixel of each sample.
View pixelRows(const View& image) {
  const int64_t channels = image.shape()[1];
  return image.with({.shape = {image.elements() / channels, channels},
                     .strides = {channels, 1},
                     .offset = image.layout.offset});
}

} // namespace

Product productOf(const Instruction& instruction) {
  Product product{
      .lhs = matricesOf(instruction, 0), .rhs = matricesOf(instruction, 1), .result = instruction.outputs[0]};
  // The result lacks the axis that a vector lacks.
  const auto addAxis = [&layout = product.result.layout](int64_t fromBack) {
    layout.shape.insert(layout.shape.end() - fromBack, 1);
    layout.strides.insert(layout.strides.end() - fromBack, 1);
  };
  if (instruction.inputs[1].shape().size() == 1) {
    addAxis(0);
  }
  if (instruction.inputs[0].shape().size() == 1) {
    addAxis(1);
  }
  return product;
}

std::optional<Layout> layoutForTranspose(const Graph& graph, const Op& product) {
  const Op* reader = soleAliasOf(graph, product.outputs[0]);
  while (reader != nullptr && reader->is("Reshape")) {
    reader = soleAliasOf(graph, reader->outputs[0]);
  }
  const Shape& shape = graph[product.outputs[0]].type.shape;
  if (reader == nullptr || !reader->is("Transpose") || !reader->attributes.has("perm") || shape.size() < 2) {
    return std::nullopt;
  }
  std::optional<Layout> layout =
      packed(graph[reader->inputs[0]].type.shape, reader->attributes.ints("perm")).reshaped(shape);
  // To write columns is to swap the factors, which would undo the packing of a constant.
  const bool maySwap = !product.hasInput(2) && graph[product.inputs[1]].kind != TensorKind::Constant;
  const bool suits = layout && (layout->strides.back() == 1 || (maySwap && layout->strides.end()[-2] == 1));
  return suits ? layout : std::nullopt;
}

bool emitMatMul(StepBuilder& steps, const Instruction& instruction) {
  Product product = productOf(instruction);
  const Attributes& attributes = instruction.attributes();
  const double alpha = instruction.is("Gemm") ? attributes.real("alpha") : 1;
  const double beta = instruction.hasInput(2) ? attributes.real("beta") : 0;
  if (alpha == 1 &&
      (beta == 0 || (beta == 1 && isRowOf(instruction.inputs[2], product.rhs.shape().back())))) {
    product.bias = beta == 0 ? takeBias(steps, product.result) : instruction.inputs[2];
    product.bounds = takeBounds(steps, product.result);
    emitProduct(steps, std::move(product));
    return true;
  }

  const View result = product.result;
  emitProduct(steps, std::move(product));
  Formula formula(steps, result.shape());
  Formula::Value sum = formula.multiply(formula.load(result), formula.scalar(alpha));
  if (beta != 0) {
    sum = formula.multiplyAdd(formula.load(instruction.inputs[2]), formula.scalar(beta), sum);
  }
  formula.store(result, sum);
  emitFused(steps, std::move(formula));
  return true;
}

bool emitPointwiseConv(StepBuilder& steps, const Instruction& instruction) {
  const ops::Window window = ops::windowOf({steps.graph(), *instruction.op});
  const auto isOne = [](int64_t value) { return value == 1; };
  if (!std::ranges::all_of(window.kernel, isOne) || !std::ranges::all_of(window.strides, isOne) ||
      window.input != window.output || instruction.attributes().integer("group") != 1) {
    return false;
  }
  const View& weights = instruction.inputs[1];
  StagedOutputs outputs(steps);
  emitProduct(steps, {.lhs = pixelRows(image(steps, instruction.inputs[0])),
                      .rhs = transposed(*weights.reshaped({weights.shape()[0], weights.shape()[1]})),
                      .result = pixelRows(outputs.image(instruction.outputs[0])),
                      .bias = instruction.inputOrNone(2),
                      .bounds = takeBounds(steps, instruction.outputs[0])});
  outputs.copyOut();
  return true;
}

} // namespace graphspec::runtime
