// Convolutions with constant weights as matrix products. What the window sees at each output pixel
// is unfolded into a row, for a band of pixels at a time.

#include "engine/ops/window.hpp"
#include "engine/runtime/kernels/copy.hpp"
#include "engine/runtime/kernels/epilogue.hpp"
#include "engine/runtime/kernels/filters.hpp"
#include "engine/runtime/kernels/partition.hpp"
#include "engine/runtime/kernels/tuned.hpp"

namespace graphspec::runtime {
namespace {

/// With fewer filters, unfolding takes too much of the time.
constexpr int64_t leastFiltersToUnfold = 32;

/// One spatial axis of a window. By default, one that the image lacks.
struct WindowAxis {
  int64_t input = 1;
  int64_t output = 1;
  int64_t taps = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad = 0;

  static WindowAxis of(const ops::Window& window, size_t axis) {
    return {window.input[axis],   window.output[axis],    window.kernel[axis],
            window.strides[axis], window.dilations[axis], window.padsBegin[axis]};
  }

  [[nodiscard]] int64_t inputAt(int64_t place, int64_t tap) const {
    return place * stride + tap * dilation - pad;
  }
  /// The first output whose tap reads `edge` or beyond.
  [[nodiscard]] int64_t firstReaching(int64_t edge, int64_t tap) const {
    return simd::divideUp(std::max<int64_t>(edge - inputAt(0, tap), 0), stride);
  }
};

/// Unfolds channels-last images. A row holds the taps in order, each with all channels.
class Unfolder {
public:
  Unfolder(const ops::Window& window, int64_t channels)
      : rows_(window.rank() == 2 ? WindowAxis::of(window, 0) : WindowAxis()),
        columns_(WindowAxis::of(window, window.rank() - 1)), channels_(channels) {}

  [[nodiscard]] int64_t depth() const { return rows_.taps * columns_.taps * channels_; }

  /// Output pixels are counted through the whole batch.
  void unfold(const float* x, int64_t pixel, int64_t end, float* to) const {
    while (pixel < end) {
      const int64_t line = pixel / columns_.output;
      const float* image = x + line / rows_.output * rows_.input * columns_.input * channels_;
      const int64_t first = pixel % columns_.output;
      const int64_t past = std::min(columns_.output, first + end - pixel);
      // Away from the sides, undilated taps are one run of the image.
      const int64_t inner =
          columns_.dilation > 1 ? past : std::clamp(columns_.firstReaching(0, 0), first, past);
      const int64_t outer =
          std::clamp(columns_.firstReaching(columns_.input, columns_.taps - 1), inner, past);
      for (const Run& run : {Run{first, inner, 1}, Run{inner, outer, columns_.taps}, Run{outer, past, 1}}) {
        unfoldRun(image, line % rows_.output, run, to + (run.begin - first) * depth());
      }
      pixel += past - first;
      to += (past - first) * depth();
    }
  }

private:
  /// Neighbouring outputs of one row, whose taps can be copied so many at a time.
  struct Run {
    int64_t begin;
    int64_t end;
    int64_t tapsEach;
  };

  void unfoldRun(const float* image, int64_t outputRow, Run run, float* to) const {
    if (run.begin == run.end) {
      return;
    }
    if (rows_.inputAt(outputRow, 0) < 0 || rows_.inputAt(outputRow, rows_.taps - 1) >= rows_.input ||
        columns_.inputAt(run.begin, 0) < 0 ||
        columns_.inputAt(run.end - 1, columns_.taps - 1) >= columns_.input) {
      std::fill_n(to, (run.end - run.begin) * depth(), 0.F);
    }
    for (int64_t tap = 0; tap < columns_.taps; tap += run.tapsEach) {
      const int64_t begin = std::max(run.begin, columns_.firstReaching(0, tap));
      const int64_t end = std::min(run.end, columns_.firstReaching(columns_.input, tap));
      for (int64_t rowTap = 0; begin < end && rowTap < rows_.taps; ++rowTap) {
        if (const int64_t row = rows_.inputAt(outputRow, rowTap); row >= 0 && row < rows_.input) {
          copy_({end - begin, run.tapsEach * channels_},
                image + (row * columns_.input + columns_.inputAt(begin, tap)) * channels_,
                {columns_.stride * channels_, 1},
                to + (begin - run.begin) * depth() + (rowTap * columns_.taps + tap) * channels_,
                {depth(), 1});
        }
      }
    }
  }

  WindowAxis rows_;
  WindowAxis columns_;
  int64_t channels_;
  decltype(simd::TileMoves::copy) copy_ = simd::tileMoves().copy;
};

/// As `Panels`, with rows in the order of an unfolded window.
Array packFilters(const Filters& filters, const float* weights) {
  const Panels panels({filters.taps * filters.extent.rows, filters.extent.columns});
  Array packed = Array::allocate({.shape = {panels.floats()}});
  filters.forEachPanelRow(
      weights, [&, to = packed.span<float>()](int64_t channel, int64_t first, const float* byTap) {
        const int64_t stride = panels.strideFrom(first);
        simd::tileMoves().copy({filters.taps, stride}, byTap, {stride, 1},
                               &to[panels.offsetOf(channel, first)], {filters.extent.rows * stride, 1});
      });
  return packed;
}

/// Few enough that their rows stay in cache, and enough to repay reading the weights.
int64_t pixelsEachBand(int64_t pixels, int64_t depth) {
  constexpr int64_t bandFloats = 32 << 10;
  constexpr int64_t leastStrips = 12;
  constexpr int64_t mostStrips = 40;
  const int64_t strips = std::clamp(bandFloats / depth / simd::stripRows, leastStrips, mostStrips);
  return std::min(pixels, simd::evenPart(pixels, strips * simd::stripRows, simd::stripRows));
}

} // namespace

bool emitUnfoldedConv(StepBuilder& steps, const Instruction& instruction) {
  const ops::Window window = ops::windowOf({steps.graph(), *instruction.op});
  const View& weights = instruction.inputs[1];
  const View& y = instruction.outputs[0];
  const int64_t taps = elementCount(window.kernel);
  const int64_t channels = weights.shape()[1];
  const int64_t filters = weights.shape()[0];
  const auto* data = reinterpret_cast<const float*>(steps.constantData(weights));
  if (window.rank() > 2 || instruction.attributes().integer("group") != 1 || data == nullptr ||
      !weights.layout.isContiguous() || taps > Filters::mostTaps ||
      (filters < leastFiltersToUnfold && y.elements() >= leastLibraryWork / (taps * channels))) {
    return false;
  }
  const Unfolder unfolder(window, channels);
  const int64_t depth = unfolder.depth();
  const simd::Extent whole{y.elements() / filters, filters};
  const Partition partition(whole, sharesOf(y.elements(), depth, steps.threads()));
  const int64_t band = pixelsEachBand(partition.mostRows(), depth);
  const Multiplier multiplier({.result = {band, filters},
                               .depth = depth,
                               .lhs = {depth, 1},
                               .resultStride = filters,
                               .bounds = takeBounds(steps, y)});

  enum Operand : uint8_t { X, Weights, Bias, Y, Rows };
  StagedOutputs outputs(steps);
  const int64_t floatsEachShare = simd::wholeVectors(band * depth);
  steps.emit({image(steps, instruction.inputs[0]),
              steps.constant(packFilters({{channels, filters}, {taps, channels * taps}, taps}, data)),
              dense(steps, instruction.inputOrNone(2)), outputs.image(y),
              steps.scratch(partition.parts() * floatsEachShare)},
             [=](const Call& call) {
               partition.forEachPart([&](int64_t share, simd::Extent begin, simd::Extent end) {
                 float* rows = call.at(Rows) + share * floatsEachShare;
                 for (int64_t pixel = begin.rows; pixel < end.rows; pixel += band) {
                   const int64_t count = std::min(band, end.rows - pixel);
                   unfolder.unfold(call.at(X), pixel, pixel + count, rows);
                   multiplier.run({.lhs = rows,
                                   .rhs = call.at(Weights),
                                   .result = call.at(Y) + pixel * filters,
                                   .bias = call.at(Bias)},
                                  {0, begin.columns}, {count, end.columns});
                 }
               });
             });
  outputs.copyOut();
  return true;
}

} // namespace graphspec::runtime
