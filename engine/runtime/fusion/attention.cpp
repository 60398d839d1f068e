#include "engine/runtime/fusion/attention.hpp"

#include "engine/runtime/fusion/elementwise.hpp"
#include "engine/runtime/fusion/row_blocks.hpp"
#include "engine/runtime/kernels/matmul.hpp"
#include "engine/runtime/plan/stack.hpp"

#include <ranges>

namespace graphspec::runtime {
namespace {

/// How far after the first product the second is looked for.
constexpr size_t longestAttention = 64;
/// Fewer rows do not repay the packing of keys and values.
constexpr int64_t leastQueries = 16;

bool multipliesMatrices(const Instruction& instruction) {
  return instruction.is("MatMul") && std::ranges::all_of(instruction.inputs, [](const View& factor) {
           return factor.dtype == DType::Float && factor.shape().size() >= 2 && factor.elements() > 0;
         });
}

bool mayGiveScores(const Instruction& instruction) {
  return multipliesMatrices(instruction) && extentOf(instruction.outputs[0]).rows >= leastQueries;
}

bool isElementwise(const Instruction& instruction) {
  return !instruction.type().empty() && instruction.op->def->elementwise;
}

bool touchesAny(std::span<const View> views, std::span<const BufferId> buffers) {
  return std::ranges::any_of(views,
                             [&](const View& view) { return std::ranges::contains(buffers, view.buffer); });
}

/// For each instruction from the first product through the second, whether it follows from the
/// first. Empty unless those form an attention that all the others can go ahead of.
std::vector<bool> findMembers(std::span<const Instruction> code) {
  std::vector<bool> members;
  std::vector<BufferId> read;
  std::vector<BufferId> written;
  bool normalized = false;
  for (const Instruction& instruction : code.first(std::min(code.size(), longestAttention))) {
    const bool isFirst = members.empty();
    members.push_back(isFirst || touchesAny(instruction.inputs, written));
    if (instruction.site != code[0].site) {
      return {};
    }
    if (!members.back()) {
      if (touchesAny(instruction.outputs, read) || touchesAny(instruction.outputs, written)) {
        return {};
      }
      continue;
    }
    if (!isFirst && !isElementwise(instruction) && !instruction.is("Softmax")) {
      return normalized && multipliesMatrices(instruction) ? members : std::vector<bool>();
    }
    normalized = normalized || instruction.is("Softmax");
    read.append_range(instruction.inputs | std::views::transform(&View::buffer));
    written.append_range(instruction.outputs | std::views::transform(&View::buffer));
  }
  return {};
}

/// Models split and join the axes of batch and heads between ops. This has them most finely split.
Shape shapeOfScores(std::span<const Instruction> members) {
  Shape finest = members[0].outputs[0].shape();
  for (const Instruction& member : members.first(members.size() - 1)) {
    const Shape& shape = member.outputs[0].shape();
    if (shape.size() > finest.size() && elementCount(shape) == elementCount(finest) &&
        std::equal(shape.end() - 2, shape.end(), finest.end() - 2)) {
      finest = shape;
    }
  }
  return finest;
}

/// The product with each operand stacked as `scores` are. Nothing if strides cannot express that.
std::optional<Product> stackedAs(Product product, const Shape& scores) {
  const Shape own = product.result.shape();
  if (elementCount(std::span(own).first(own.size() - 2)) !=
      elementCount(std::span(scores).first(scores.size() - 2))) {
    return std::nullopt;
  }
  for (View* operand : {&product.lhs, &product.rhs, &product.result}) {
    std::optional<Layout> layout =
        operand->layout.broadcastTo(stackedShape(*operand, own)).reshaped(stackedShape(*operand, scores));
    if (!layout) {
      return std::nullopt;
    }
    operand->layout = *std::move(layout);
  }
  return product;
}

bool addSoftmax(RowBlocks& blocks, const Instruction& softmax, const Shape& scores) {
  const Shape& own = softmax.outputs[0].shape();
  if (own.empty() || own.back() != scores.back() || elementCount(own) != elementCount(scores) ||
      softmax.inputs[0].dtype != DType::Float ||
      resolveAxis(softmax.attributes().integer("axis"), own.size()) != own.size() - 1) {
    return false;
  }
  const std::optional<View> input = softmax.inputs[0].reshaped(scores);
  const std::optional<View> output = softmax.outputs[0].reshaped(scores);
  return input && output && blocks.addSoftmax(*input, *output);
}

/// Takes the members after the first, and emits them all. If it fails, it has emitted nothing.
bool emitMembers(StepBuilder& steps, std::span<const Instruction> members) {
  const Shape shape = shapeOfScores(members);
  const std::optional<Product> first = stackedAs(productOf(members.front()), shape);
  const std::optional<Product> last = stackedAs(productOf(members.back()), shape);
  if (!first || !last || last->lhs.shape() != shape) {
    return false;
  }
  RowBlocks blocks(steps, *first);
  while (steps.following() != &members.back()) {
    if (steps.following()->is("Softmax")) {
      if (!addSoftmax(blocks, *steps.advance(), shape)) {
        return false;
      }
      continue;
    }
    Formula formula(steps, shape);
    if (!takeElementwise(steps, formula)) {
      return false;
    }
    blocks.addFormula(std::move(formula));
  }
  steps.advance();
  return std::move(blocks).emitEndingIn(*last);
}

} // namespace

void gatherAttention(std::span<Instruction> instructions) {
  for (size_t first = 0; first < instructions.size(); ++first) {
    if (!mayGiveScores(instructions[first])) {
      continue;
    }
    const std::span<Instruction> code = instructions.subspan(first);
    const std::vector<bool> members = findMembers(code);
    size_t moved = 0;
    for (size_t index = 0; index < members.size(); ++index) {
      if (!members[index]) {
        std::rotate(&code[moved++], &code[index], &code[index] + 1);
      }
    }
    first += std::max<size_t>(members.size(), 1) - 1;
  }
}

bool emitAttention(StepBuilder& steps, const Instruction& instruction) {
  if (!mayGiveScores(instruction)) {
    return false;
  }
  const std::span<const Instruction> code = steps.allFrom(instruction);
  const std::vector<bool> members = findMembers(code);
  if (members.empty() || std::ranges::contains(members, false)) {
    return false;
  }
  if (!emitMembers(steps, code.first(members.size()))) {
    steps.giveBackAfter(instruction);
    return false;
  }
  return true;
}

} // namespace graphspec::runtime
