// Comparisons, and operations on truth values and on bits.

#include "engine/ops/defined_results.hpp"
#include "engine/ops/elementwise.hpp"
#include "engine/ops/families.hpp"
#include "engine/ops/scalar_math.hpp"

#include <cmath>

namespace graphspec::ops {
namespace {

void equalKernel(const KernelContext& call) {
  // Equal strings have equal bits.
  const auto comparable = [](const Array& array) {
    return array.dtype() == DType::String ? array.bits() : array.cast(nativeType(array.dtype()));
  };
  const std::array operands{comparable(call.input(0)), comparable(call.input(1))};
  mapElements(rowKernels<Types::All, 2>(std::equal_to{}), operands[0].dtype(), operands, call.output());
}

/// A test of floats that takes the narrow ones too.
OpDef floatTest(OpDef def, auto formula) {
  def.anyElementType = true;
  def.infer = [](const OpContext& op) {
    if (!isNarrowFloat(op.inputType(0).dtype)) {
      requireType(op, 0, Types::Floats);
    }
    return inferBroadcast<Types::All, true>(op);
  };
  return unary(std::move(def), formula);
}

void addComparisons(OpRegistry& registry) {
  registry.add(binary<Types::All>({.name = "Equal",
                                   .anyElementType = true,
                                   .rounding = Rounding::Exact,
                                   .branching = Branching::Comparison,
                                   .kernel = equalKernel},
                                  std::equal_to{}));
  registry.add(binary<Types::Numbers>(
      {.name = "Less", .rounding = Rounding::Exact, .branching = Branching::Comparison}, std::less{}));
  registry.add(binary<Types::Numbers>(
      {.name = "Greater", .rounding = Rounding::Exact, .branching = Branching::Comparison}, std::greater{}));
  registry.add(binary<Types::Numbers>(
      {.name = "LessOrEqual", .since = 12, .rounding = Rounding::Exact, .branching = Branching::Comparison},
      std::less_equal{}));
  registry.add(binary<Types::Numbers>({.name = "GreaterOrEqual",
                                       .since = 12,
                                       .rounding = Rounding::Exact,
                                       .branching = Branching::Comparison},
                                      std::greater_equal{}));
  registry.add(floatTest(
      {.name = "IsNaN", .since = 9, .rounding = Rounding::Exact, .branching = Branching::Finiteness},
      [](auto x) { return std::isnan(x); }));
  registry.add(floatTest({.name = "IsInf",
                          .since = 10,
                          .attributes = {attribute("detect_negative", 1), attribute("detect_positive", 1)},
                          .rounding = Rounding::Exact,
                          .branching = Branching::Finiteness},
                         [](auto x, auto negative, auto positive) {
                           return std::isinf(x) && (x < 0 ? negative : positive) != 0;
                         }));
}

void addLogical(OpRegistry& registry) {
  registry.add(unary<Types::Bool>({.name = "Not", .rounding = Rounding::Exact}, std::logical_not{}));
  registry.add(binary<Types::Bool>({.name = "And", .rounding = Rounding::Exact}, std::logical_and{}));
  registry.add(binary<Types::Bool>({.name = "Or", .rounding = Rounding::Exact}, std::logical_or{}));
  registry.add(binary<Types::Bool>({.name = "Xor", .rounding = Rounding::Exact}, std::not_equal_to{}));
}

// A negative `bits` converts to a large unsigned number, and so shifts all bits out.
constexpr auto shiftLeft = []<typename T>(T x, T bits) {
  return static_cast<uint64_t>(bits) < 64 ? x << bits : T{0};
};
constexpr auto shiftRight = []<typename T>(T x, T bits) {
  return static_cast<uint64_t>(bits) < 64 ? x >> bits : static_cast<T>(isNegative(x) ? -1 : 0);
};

void importBitShift(OnnxNode& node) {
  const Tensor& input = node.builder.graph()[node.inputs[0]];
  if (node.opset < 28 && !isUnsigned(input.type.dtype)) {
    fail("input '{}' is {}, but must be an unsigned integer type before opset 28", input.name,
         toString(input.type.dtype));
  }
}

bool shiftsLeft(const OpContext& op) { return choice(op, "direction", {"LEFT", "RIGHT"}) == 0; }

std::vector<TensorType> inferBitShift(const OpContext& op) {
  requireType(op, 0, Types::Integers);
  shiftsLeft(op);
  return inferBroadcast<Types::Integers>(op);
}

void bitShiftKernel(const KernelContext& call) {
  mapElements(shiftsLeft(call) ? rowKernels<Types::Integers, 2>(shiftLeft)
                               : rowKernels<Types::Integers, 2>(shiftRight),
              call);
}

void addBitwise(OpRegistry& registry) {
  registry.add(unary<Types::Integers>({.name = "BitwiseNot", .since = 18, .rounding = Rounding::Exact},
                                      std::bit_not{}));
  registry.add(binary<Types::Integers>({.name = "BitwiseAnd", .since = 18, .rounding = Rounding::Exact},
                                       std::bit_and{}));
  registry.add(binary<Types::Integers>({.name = "BitwiseOr", .since = 18, .rounding = Rounding::Exact},
                                       std::bit_or{}));
  registry.add(binary<Types::Integers>({.name = "BitwiseXor", .since = 18, .rounding = Rounding::Exact},
                                       std::bit_xor{}));
  registry.add({.name = "BitShift",
                .since = 11,
                .inputs = {2},
                .attributes = {attribute("direction", AttributeKind::String)},
                .elementwise = true,
                .rounding = Rounding::Exact,
                .isDefined = isShiftInRange,
                .fromOnnx = importBitShift,
                .infer = inferBitShift,
                .kernel = bitShiftKernel});
}

} // namespace

void addLogicOps(OpRegistry& registry) {
  addComparisons(registry);
  addLogical(registry);
  addBitwise(registry);
}

} // namespace graphspec::ops
