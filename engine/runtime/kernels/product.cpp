#include "engine/runtime/kernels/product.hpp"

#include "engine/runtime/kernels/copy.hpp"
#include "engine/runtime/kernels/multiplier.hpp"
#include "engine/runtime/kernels/partition.hpp"
#include "engine/runtime/plan/stack.hpp"

#include <numeric>

namespace graphspec::runtime {
namespace {

/// Padding fewer columns to a whole vector would multiply the size of a constant.
constexpr int64_t leastPackedColumns = 4;

/// Unrolled loops use one weight many times. By buffer, then offset, shape and strides.
using PackedFactors = std::map<std::tuple<BufferId, int64_t, Shape, Ints>, View>;

/// Each matrix of the result starts where its view says, but is laid out as `Panels`.
View packConstant(StepBuilder& steps, const View& rhs, const float* data) {
  View& packed =
      steps.shared<PackedFactors>()[{rhs.buffer, rhs.layout.offset, rhs.shape(), rhs.layout.strides}];
  if (!packed) {
    const Panels panels(extentOf(rhs));
    const Stack stack(rhs.shape(), std::span(&rhs, 1));
    const Array array = Array::allocate({.shape = {stack.size(), panels.floats()}});
    for (int64_t index = 0; index < stack.size(); ++index) {
      panels.pack(data + stack.offsetOf(index, 0), stridesOf(rhs),
                  &array.span<float>()[index * panels.floats()]);
    }
    Shape padded = rhs.shape();
    padded.back() = simd::wholeVectors(padded.back());
    packed = steps.constant(array.reshaped(padded));
  }
  return packed;
}

/// With one matrix on the right, the rows of the whole stack on the left may form one matrix too.
void joinStack(Product& product) {
  const simd::Extent rhs = extentOf(product.rhs);
  if (product.result.shape().size() == 2 || product.rhs.elements() != rhs.rows * rhs.columns) {
    return;
  }
  const int64_t rows = product.result.elements() / rhs.columns;
  std::optional<View> lhs = product.lhs.reshaped({rows, rhs.rows});
  std::optional<View> result = product.result.reshaped({rows, rhs.columns});
  if (lhs && result) {
    product.lhs = *std::move(lhs);
    product.rhs = firstMatrix(product.rhs);
    product.result = *std::move(result);
  }
}

/// Vectors run along the result's rows, so those should be adjacent and longer than one element.
bool isBetterTransposed(const Product& product) {
  const simd::Strides strides = stridesOf(product.result);
  const simd::Extent extent = extentOf(product.result);
  return !product.bias && extent.rows > 1 && strides.row == 1 && (strides.column != 1 || extent.columns == 1);
}

/// Each thread takes whole matrices of the stack or, if they do not go round, parts of each.
class ProductRunner {
public:
  enum Operand : uint8_t { Lhs, Rhs, Result, Bias, Scratch };

  ProductRunner(const Multiplier::Form& form, Stack stack, int64_t threads)
      : multiplier_(form), stack_(std::move(stack)),
        shares_(sharesOf(stack_.size() * form.result.rows * form.result.columns, form.depth, threads)),
        partition_(form.result, shares_ / std::gcd(shares_, stack_.size())) {}

  [[nodiscard]] int64_t scratchFloats() const { return shares_ * multiplier_.scratchFloats(); }

  void operator()(const Call& call) const {
    const int64_t parts = partition_.parts();
    forEachShare(shares_, stack_.size() * parts, [&](int64_t share, int64_t first, int64_t past) {
      for (int64_t item = first; item < past; ++item) {
        const auto at = [&](Operand operand, int64_t index) {
          return call.at(operand) + stack_.offsetOf(index / parts, operand);
        };
        const auto [begin, end] = partition_.cornersOf(item % parts);
        multiplier_.run({.lhs = at(Lhs, item),
                         .rhs = at(Rhs, item),
                         .result = at(Result, item),
                         .bias = call.at(Bias),
                         .scratch = call.at(Scratch) + share * multiplier_.scratchFloats(),
                         .nextRhs = item + 1 < past ? at(Rhs, item + 1) : nullptr},
                        begin, end);
      }
    });
  }

private:
  Multiplier multiplier_;
  Stack stack_;
  int64_t shares_;
  Partition partition_;
};

} // namespace

void emitProduct(StepBuilder& steps, Product product) {
  joinStack(product);
  if (isBetterTransposed(product)) {
    product.lhs = transposed(std::exchange(product.rhs, transposed(product.lhs)));
    product.result = transposed(product.result);
  }
  const simd::Extent extent = extentOf(product.result);
  StagedOutputs outputs(steps);
  if (extent.columns > 1 && stridesOf(product.result).column != 1) {
    product.result = outputs.dense(product.result);
  }
  const std::byte* data = steps.constantData(product.rhs);
  const bool packs = data != nullptr && extent.columns >= leastPackedColumns &&
                     !repeats(product.rhs.layout) &&
                     !Multiplier::isOnePanel(extent.columns, stridesOf(product.rhs));
  if (packs) {
    product.rhs = packConstant(steps, product.rhs, reinterpret_cast<const float*>(data));
  }
  const Multiplier::Form form{.result = extent,
                              .depth = product.lhs.shape().back(),
                              .lhs = stridesOf(product.lhs),
                              .rhs = packs ? std::nullopt : std::optional(stridesOf(product.rhs)),
                              .resultStride = stridesOf(product.result).row,
                              .accumulates = product.accumulates,
                              .bounds = product.bounds};
  std::array operands{std::move(product.lhs), std::move(product.rhs), std::move(product.result),
                      dense(steps, product.bias), View()};
  ProductRunner runner(
      form, Stack(operands[ProductRunner::Result].shape(), std::span(operands).first(ProductRunner::Bias)),
      steps.threads());
  if (runner.scratchFloats() > 0) {
    operands[ProductRunner::Scratch] = steps.scratch(runner.scratchFloats());
  }
  steps.emit(operands, std::move(runner));
  outputs.copyOut();
}

} // namespace graphspec::runtime
