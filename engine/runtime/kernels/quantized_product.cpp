// oneDNN multiplies raw bytes, unsigned on the left and signed on the right. The zero points are
// taken out afterwards: sum((a - za) * (b - zb)) = sum(a * b) - za * sum(b - zb) - zb * sum(a).

#include "engine/ops/quantized_product.hpp"

#include "engine/ops/layer.hpp"
#include "engine/ops/window.hpp"
#include "engine/runtime/kernels/copy.hpp"
#include "engine/runtime/kernels/quantized.hpp"
#include "engine/runtime/kernels/tuned.hpp"
#include "engine/runtime/onednn/byte_product.hpp"
#include "engine/runtime/plan/stack.hpp"
#include "engine/runtime/threads.hpp"

namespace graphspec::runtime {
namespace {

/// Past this, a sum of raw products could leave 32 bits, which oneDNN need not wrap.
constexpr int64_t deepestByteProduct = 1 << 16;

/// A stack of products. In row-major order, both factors are rows of `depth` bytes.
struct ByteProduct {
  int64_t stack;
  int64_t rows;
  int64_t columns;
  int64_t depth;
  View lhs;
  View rhs;
  /// For a convolution the stack holds the groups, which lie side by side in each row of the result.
  bool grouped = false;
};

struct StagedFactor {
  /// Of shape [stack, rows, depth].
  View bytes;
  /// Of each row's bytes as unsigned.
  View sums;
};

/// Flips a factor to `wanted`, which for a constant happens now. With 2 `parts`, each row becomes two.
StagedFactor stageFactor(StepBuilder& steps, const View& factor, const ByteProduct& product, DType wanted,
                         int64_t parts) {
  const int64_t depth = product.depth;
  const int64_t rows = factor.elements() / depth;
  const auto stage = [=, flip = byteCode(factor.dtype, nullptr).flip](const Call& call) {
    parallelForEach(rows, depth, [&](int64_t row) {
      const std::span from(call.at<const uint8_t>(0) + row * depth, static_cast<size_t>(depth));
      uint8_t* to = call.at<uint8_t>(1) + row * parts * depth;
      call.at<int32_t>(2)[row] = simd::byteKernels().stage(from, flip, to, parts == 2 ? to + depth : nullptr);
      if (wanted == DType::Int8) {
        simd::byteKernels().stage({to, from.size()}, simd::topBit, to, nullptr);
      }
    });
  };
  const Shape shape{product.stack, rows / product.stack * parts, depth};
  if (const std::byte* data = steps.constantData(factor)) {
    const Array source = Array::allocate(factor.type());
    copyElements(data - factor.byteOffset(), factor.layout, source.data(), Layout::dense(source.shape()), 1);
    const Array bytes = Array::allocate({.dtype = wanted, .shape = shape});
    const Array sums = Array::allocate({.dtype = DType::Int32, .shape = {rows}});
    stage({.operands = std::array{source.data(), bytes.data(), sums.data()}});
    return {.bytes = steps.constant(bytes), .sums = steps.constant(sums)};
  }
  const View source = dense(steps, factor);
  StagedFactor staged{.bytes = steps.scratch(Layout::dense(shape), wanted),
                      .sums = steps.scratch(Layout::dense({rows}), DType::Int32)};
  steps.emit({source, staged.bytes, staged.sums}, stage);
  return staged;
}

std::optional<ByteProduct> matrixFactors(const View& lhs, const View& rhs, const Shape& result) {
  if (lhs.shape().size() < 2 || rhs.shape().size() < 2) {
    return std::nullopt;
  }
  const int64_t depth = lhs.shape().back();
  const int64_t columns = result.back();
  if (rhs.elements() == depth * columns) {
    return ByteProduct{1, lhs.elements() / depth, columns, depth, lhs, transposed(rhs)};
  }
  const auto stacked = [&](const View& factor) {
    return factor.with(factor.layout.broadcastTo(stackedShape(factor, result)));
  };
  const int64_t rows = result.end()[-2];
  return ByteProduct{
      elementCount(result) / rows / columns, rows, columns, depth, stacked(lhs), stacked(transposed(rhs))};
}

/// Each row on the left is what the window sees of one group's channels, tap by tap.
ByteProduct convolutionFactors(StepBuilder& steps, const Instruction& instruction, const View& weights) {
  const View x = image(steps, instruction.inputs[0]);
  const ops::Window window = ops::windowOf({steps.graph(), *instruction.op});
  const int64_t groups = instruction.attributes().integer("group");
  const int64_t channels = weights.shape()[1];
  const int64_t inputs = elementCount(window.input);
  const int64_t outputs = elementCount(window.output);
  const int64_t images = x.shape()[0];
  const int64_t depth = weights.elements() / weights.shape()[0];
  Ints order = ops::axisRange(0, weights.shape().size());
  std::rotate(order.begin() + 1, order.begin() + 2, order.end());

  const View patches = steps.scratch(Layout::dense({groups, images * outputs, depth}), x.dtype);
  steps.emit({x, instruction.inputOrNone(ops::factorOf(*instruction.op, 0).zeroPoint), patches},
             [=, runs = ops::tapRuns(window), stride = window.strides.back()](const Call& call) {
               parallelForEach(groups * images, outputs * depth, [&](int64_t block) {
                 const uint8_t* from =
                     call.at<uint8_t>(0) + (block % images * inputs * groups + block / images) * channels;
                 uint8_t* to = call.at<uint8_t>(2) + block * outputs * depth;
                 std::fill_n(to, outputs * depth, call.operands[1] == nullptr ? 0 : *call.at<uint8_t>(1));
                 for (const ops::TapRun& run : runs) {
                   for (int64_t i = 0; i < run.length; ++i) {
                     std::copy_n(from + (run.input + i * stride) * groups * channels, channels,
                                 to + (run.output + i) * depth + run.tap * channels);
                   }
                 }
               });
             });
  return {groups, images * outputs, weights.shape()[0] / groups,
          depth,  patches,          weights.with(weights.layout.permuted(order)),
          true};
}

/// If the next instruction casts the whole result to float and nothing else reads it, takes that
/// instruction and gives its output. Otherwise gives the result.
View takeCastToFloat(StepBuilder& steps, const View& result) {
  const Instruction* cast = steps.following();
  if (result.dtype != DType::Int32 || cast == nullptr || !cast->is("Cast") ||
      cast->outputs[0].dtype != DType::Float || !coincide(cast->inputs[0], result)) {
    return result;
  }
  const Tensor& sums = steps.graph()[cast->op->inputs[0]];
  if (sums.readers.size() > 1 || sums.isObserved() || steps.graph()[sums.producer].def->isView()) {
    return result;
  }
  return steps.advance()->outputs[0];
}

/// The step that turns raw sums into the result.
class ProductFinisher {
public:
  enum Operand : uint8_t {
    Sums,
    RowSums,
    ColumnSums,
    Result,
    LhsZero,
    RhsZero,
    LhsScale,
    RhsScale,
    ResultScale,
    ResultZero,
    Bias
  };

  ProductFinisher(ByteProduct product, int64_t parts, std::vector<View> operands)
      : product_(std::move(product)), parts_(parts), operands_(std::move(operands)),
        offsets_(static_cast<size_t>(product_.stack * product_.columns)), zeroPoints_(offsets_.size()),
        ratios_(offsets_.size()) {}

  void operator()(const Call& call) {
    describeColumns(call);
    const int64_t columns = product_.columns;
    const DType dtype = operands_[Result].dtype;
    const simd::ByteKernels& kernels = simd::byteKernels();
    parallelForEach(product_.stack * product_.rows, columns, [&](int64_t row) {
      const int64_t matrix = row / product_.rows;
      const int32_t* sums = call.at<int32_t>(Sums) + row * parts_ * columns;
      const simd::RawSums raw{.length = columns,
                              .sums = sums,
                              .moreSums = parts_ == 2 ? sums + columns : nullptr,
                              .offsets = &offsets_[matrix * columns],
                              .rowSum = call.at<int32_t>(RowSums)[row],
                              .zeroPoints = &zeroPoints_[matrix * columns]};
      const int64_t at = (product_.grouped ? row % product_.rows * product_.stack + matrix : row) * columns;
      if (dtype == DType::Int32) {
        kernels.toIntegers(raw, call.at<int32_t>(Result) + at);
      } else if (dtype == DType::Float) {
        kernels.toFloats(raw, call.at(Result) + at);
      } else {
        kernels.toBytes(raw, &ratios_[matrix * columns], byteCode(dtype, call.at<uint8_t>(ResultZero)),
                        call.at<uint8_t>(Result) + at);
      }
    });
  }

private:
  void describeColumns(const Call& call) {
    const int64_t lhsZero = byteCode(product_.lhs.dtype, call.at<uint8_t>(LhsZero)).zeroPoint;
    const int64_t zeroStep = operands_[RhsZero].elements() > 1 ? 1 : 0;
    const int64_t scaleStep = operands_[RhsScale].elements() > 1 ? 1 : 0;
    for (int64_t matrix = 0, at = 0; matrix < product_.stack; ++matrix) {
      for (int64_t column = 0; column < product_.columns; ++column, ++at) {
        const int64_t own = product_.grouped ? at : column;
        const int32_t zero =
            byteCode(product_.rhs.dtype, call.at<uint8_t>(RhsZero) + own * zeroStep).zeroPoint;
        const int64_t bias = call.operands[Bias] == nullptr ? 0 : call.at<int32_t>(Bias)[own];
        zeroPoints_[at] = zero - simd::topBit;
        offsets_[at] =
            static_cast<int32_t>(bias - lhsZero * (call.at<int32_t>(ColumnSums)[at] - product_.depth * zero));
        if (call.operands[ResultScale] != nullptr) {
          ratios_[at] = *call.at(LhsScale) * call.at(RhsScale)[own * scaleStep] / *call.at(ResultScale);
        }
      }
    }
  }

  ByteProduct product_;
  int64_t parts_;
  std::vector<View> operands_;
  // For each column of each matrix.
  std::vector<int32_t> offsets_;
  std::vector<int32_t> zeroPoints_;
  std::vector<float> ratios_;
};

} // namespace

bool emitQuantizedProduct(StepBuilder& steps, const Instruction& instruction) {
  const auto input = [&](std::optional<size_t> index) {
    return index ? instruction.inputOrNone(*index) : View();
  };
  const ops::QuantizedFactor left = ops::factorOf(*instruction.op, 0);
  const ops::QuantizedFactor right = ops::factorOf(*instruction.op, 1);
  const View lhs = input(left.data);
  const View rhs = input(right.data);
  const View& output = instruction.outputs[0];
  const bool convolves = instruction.type().contains("Conv");
  const int64_t depth = convolves ? rhs.elements() / rhs.shape()[0] : lhs.shape().back();
  const auto areAll = [&](std::initializer_list<std::optional<size_t>> indices, const auto& suits) {
    return std::ranges::all_of(indices, suits, input);
  };
  if (!isByte(lhs.dtype) || !isByte(rhs.dtype) || !isInteger(output.dtype) || depth > deepestByteProduct ||
      output.elements() < leastLibraryWork / depth ||
      !areAll({left.scale, right.scale, ops::resultScaleInput},
              [](const View& scale) { return scale.dtype == DType::Float; }) ||
      !areAll({left.scale, left.zeroPoint}, [](const View& view) { return view.elements() == 1; }) ||
      !areAll({right.scale, right.zeroPoint}, [](const View& view) { return view.shape().size() <= 1; })) {
    return false;
  }
  const std::optional<ByteProduct> product =
      convolves ? convolutionFactors(steps, instruction, rhs) : matrixFactors(lhs, rhs, output.shape());
  if (!product) {
    return false;
  }

  // Without VNNI, oneDNN adds pairs of products in 16 bits, and saturates. That is exact only for
  // left factors up to 128, so there each row is multiplied as two halves.
  const int64_t parts = hasVnni() ? 1 : 2;
  const StagedFactor rows = stageFactor(steps, product->lhs, *product, DType::UInt8, parts);
  const StagedFactor columns = stageFactor(steps, product->rhs, *product, DType::Int8, 1);
  const View sums =
      steps.scratch(Layout::dense({product->stack, product->rows * parts, product->columns}), DType::Int32);
  emitByteProduct(steps, rows.bytes, transposed(columns.bytes), sums);

  StagedOutputs staged(steps);
  const View result = takeCastToFloat(steps, output);
  std::vector operands{sums, rows.sums, columns.sums,
                       convolves ? staged.image(result) : staged.dense(result)};
  for (const std::optional<size_t> index : std::initializer_list<std::optional<size_t>>{
           left.zeroPoint, right.zeroPoint, left.scale, right.scale, ops::resultScaleInput,
           ops::resultZeroPointInput, ops::quantizedBiasInput}) {
    operands.push_back(dense(steps, input(index)));
  }
  steps.emit(operands, ProductFinisher(*product, parts, operands));
  staged.copyOut();
  return true;
}

} // namespace graphspec::runtime
