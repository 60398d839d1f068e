// 3x3 convolutions and their inputs' gradients, by Winograd's method: split patches of the image into
// terms, multiply them by the filters' terms as a stack of matrices, and combine the products.

#include "engine/runtime/simd/winograd.hpp"

#include "engine/ops/window.hpp"
#include "engine/runtime/kernels/copy.hpp"
#include "engine/runtime/kernels/epilogue.hpp"
#include "engine/runtime/kernels/filters.hpp"
#include "engine/runtime/kernels/partition.hpp"
#include "engine/runtime/kernels/tuned.hpp"

namespace graphspec::runtime {
namespace {

using simd::winogradTerms;

constexpr int64_t taps = 9;
/// With fewer channels the transforms outweigh the saving, and with fewer tiles the larger weights do.
constexpr int64_t leastChannels = 48;
constexpr int64_t leastTiles = 32;
constexpr int64_t leastTilesForChangingFilters = 96;
/// Few enough that a band's terms stay in cache, and enough to reuse the weights.
constexpr int64_t tilesEachBand = 60;

/// Channels-last images, whose outputs are cut into tiles of 2x2 pixels.
struct Tiling {
  simd::Extent input;
  simd::Extent output;
  simd::Extent pads;
  int64_t channels;
  int64_t filters;
  /// From one channel to the next, and from one filter to the next. Taps are adjacent.
  simd::Strides weights;
  /// Whether the taps are stored from the last to the first.
  bool flipped = false;
  std::optional<simd::Bounds> bounds;
  simd::Extent tiles{simd::divideUp(output.rows, 2), simd::divideUp(output.columns, 2)};
  simd::WinogradKernels kernels = simd::winogradKernels();

  /// Of the output.
  struct Pixel {
    int64_t image;
    int64_t row;
    int64_t column;

    /// Entry `index` of a row-major square that starts here.
    [[nodiscard]] Pixel within(int64_t side, int64_t index) const {
      return {image, row + index / side, column + index % side};
    }
  };

  [[nodiscard]] int64_t storedTap(int64_t tap) const { return flipped ? taps - 1 - tap : tap; }

  [[nodiscard]] Pixel cornerOf(int64_t tile) const {
    return {tile / tiles.columns / tiles.rows, tile / tiles.columns % tiles.rows * 2,
            tile % tiles.columns * 2};
  }

  /// The first input of the pixel's window, or `padding`.
  [[nodiscard]] const float* inputAt(const float* x, Pixel pixel, const float* padding) const {
    const int64_t row = pixel.row - pads.rows;
    const int64_t column = pixel.column - pads.columns;
    const bool inside = row >= 0 && row < input.rows && column >= 0 && column < input.columns;
    return inside ? x + ((pixel.image * input.rows + row) * input.columns + column) * channels : padding;
  }

  [[nodiscard]] float* outputAt(float* y, Pixel pixel) const {
    const bool inside = pixel.row < output.rows && pixel.column < output.columns;
    return inside ? y + ((pixel.image * output.rows + pixel.row) * output.columns + pixel.column) * filters
                  : nullptr;
  }

  /// The terms' differences turn infinities into NaN, which the plain sum does not.
  void convolveDirectly(const float* x, const float* w, const float* bias, Pixel pixel, int64_t first,
                        int64_t past, float* y) const {
    std::copy(bias + first, bias + past, y + first);
    for (int64_t tap = 0; tap < taps; ++tap) {
      const float* source = inputAt(x, pixel.within(3, tap), nullptr);
      for (int64_t filter = first; source != nullptr && filter < past; ++filter) {
        for (int64_t channel = 0; channel < channels; ++channel) {
          y[filter] += source[channel] * w[channel * weights.row + filter * weights.column + storedTap(tap)];
        }
      }
    }
    for (int64_t filter = first; bounds && filter < past; ++filter) {
      y[filter] = std::min(std::max(y[filter], bounds->low), bounds->high);
    }
  }
};

Tiling forwardTiling(const ops::Window& window, const Shape& weights) {
  return {.input = {window.input[0], window.input[1]},
          .output = {window.output[0], window.output[1]},
          .pads = {window.padsBegin[0], window.padsBegin[1]},
          .channels = weights[1],
          .filters = weights[0],
          .weights = {taps, weights[1] * taps}};
}

/// The input's gradient is a convolution of the output's, with the filters turned round.
Tiling backwardTiling(const ops::Window& window, const Shape& weights) {
  return {.input = {window.output[0], window.output[1]},
          .output = {window.input[0], window.input[1]},
          .pads = {2 - window.padsBegin[0], 2 - window.padsBegin[1]},
          .channels = weights[0],
          .filters = weights[1],
          .weights = {weights[1] * taps, taps},
          .flipped = true};
}

/// Room for one term's matrix. The extra cache line keeps the 16 from evicting each other.
int64_t termStride(int64_t floats) { return simd::wholeVectors(floats) + simd::widestVector; }

/// Writes the filters' terms, as a stack of `Panels` with a row for each channel.
void splitFilters(const Tiling& tiling, const float* weights, float* terms) {
  const Panels panels({tiling.channels, tiling.filters});
  const Filters filters{.extent = {tiling.channels, tiling.filters}, .strides = tiling.weights, .taps = taps};
  filters.forEachPanelRow(weights, [&](int64_t channel, int64_t first, const float* byTap) {
    const int64_t stride = panels.strideFrom(first);
    std::array<const float*, taps> rows{};
    for (int64_t tap = 0; tap < taps; ++tap) {
      rows[tap] = byTap + tiling.storedTap(tap) * stride;
    }
    tiling.kernels.splitFilter(rows, terms + panels.offsetOf(channel, first), termStride(panels.floats()),
                               stride);
  });
}

/// Splits constant filters now, and others in a step.
View filterTermsOf(StepBuilder& steps, const Tiling& tiling, const View& weights) {
  const int64_t floats = winogradTerms * termStride(Panels({tiling.channels, tiling.filters}).floats());
  if (const std::byte* data = steps.constantData(weights)) {
    const Array terms = Array::allocate({.shape = {floats}});
    splitFilters(tiling, reinterpret_cast<const float*>(data), terms.span<float>().data());
    return steps.constant(terms);
  }
  View terms = steps.scratch(floats);
  steps.emit({weights, terms}, [tiling](const Call& call) { splitFilters(tiling, call.at(0), call.at(1)); });
  return terms;
}

/// Each thread takes its tiles through all three stages, a band at a time.
class BandRunner {
public:
  enum Operand : uint8_t { X, Y, Weights, FilterTerms, Bias, Zeros, Scratch };

  BandRunner(const Tiling& tiling, int64_t tiles, int64_t threads)
      : tiling_(tiling), partition_({tiles, tiling.filters}, threads),
        band_(
            simd::evenPart(partition_.mostRows(), std::max(tilesEachBand, tiling.channels), simd::stripRows)),
        multiplier_({.result = {band_, tiling.filters},
                     .depth = tiling.channels,
                     .lhs = {tiling.channels, 1},
                     .resultStride = tiling.filters}),
        patchStride_(termStride(band_ * tiling.channels)), productStride_(termStride(band_ * tiling.filters)),
        filterStride_(termStride(Panels({tiling.channels, tiling.filters}).floats())) {}

  [[nodiscard]] int64_t scratchFloats() const { return partition_.parts() * floatsEachShare(); }

  void operator()(const Call& call) const {
    partition_.forEachPart([&](int64_t share, simd::Extent begin, simd::Extent end) {
      float* patches = call.at(Scratch) + share * floatsEachShare();
      float* products = patches + winogradTerms * patchStride_;
      for (int64_t first = begin.rows; first < end.rows; first += band_) {
        const int64_t count = std::min(band_, end.rows - first);
        for (int64_t tile = 0; tile < count; ++tile) {
          splitPatch(call, tiling_.cornerOf(first + tile), patches + tile * tiling_.channels);
        }
        for (int64_t term = 0; term < winogradTerms; ++term) {
          multiplier_.run({.lhs = patches + term * patchStride_,
                           .rhs = call.at(FilterTerms) + term * filterStride_,
                           .result = products + term * productStride_,
                           .nextRhs = call.at(FilterTerms) + (term + 1) % winogradTerms * filterStride_},
                          {0, begin.columns}, {count, end.columns});
        }
        for (int64_t tile = 0; tile < count; ++tile) {
          combine(call, tiling_.cornerOf(first + tile), products + tile * tiling_.filters, begin.columns,
                  end.columns);
        }
      }
    });
  }

private:
  [[nodiscard]] int64_t floatsEachShare() const { return winogradTerms * (patchStride_ + productStride_); }

  void splitPatch(const Call& call, Tiling::Pixel corner, float* terms) const {
    std::array<const float*, winogradTerms> patch{};
    for (int64_t index = 0; index < winogradTerms; ++index) {
      patch[index] = tiling_.inputAt(call.at(X), corner.within(4, index), call.at(Zeros));
    }
    tiling_.kernels.splitPatch(patch, terms, patchStride_, tiling_.channels);
  }

  /// Writes a tile's outputs for the filters [first, past).
  void combine(const Call& call, Tiling::Pixel corner, const float* products, int64_t first,
               int64_t past) const {
    std::array<float*, 4> outputs{};
    for (int64_t index = 0; index < 4; ++index) {
      outputs[index] = tiling_.outputAt(call.at(Y) + first, corner.within(2, index));
    }
    const bool finite = tiling_.kernels.combine(products + first, productStride_, call.at(Bias) + first,
                                                tiling_.bounds, outputs, past - first);
    for (int64_t index = 0; !finite && index < 4; ++index) {
      if (outputs[index] != nullptr) {
        tiling_.convolveDirectly(call.at(X), call.at(Weights), call.at(Bias), corner.within(2, index), first,
                                 past, outputs[index] - first);
      }
    }
  }

  Tiling tiling_;
  Partition partition_;
  int64_t band_;
  Multiplier multiplier_;
  int64_t patchStride_;
  int64_t productStride_;
  int64_t filterStride_;
};

} // namespace

bool emitWinogradConv(StepBuilder& steps, const Instruction& instruction) {
  const ops::Window window = ops::windowOf({steps.graph(), *instruction.op});
  const View& weights = instruction.inputs[1];
  if (window.kernel != Shape{3, 3} || window.strides != Ints{1, 1} || window.dilations != Ints{1, 1} ||
      instruction.attributes().integer("group") != 1 || !weights.layout.isContiguous() ||
      std::min(weights.shape()[0], weights.shape()[1]) < leastChannels) {
    return false;
  }
  Tiling tiling = instruction.is("Conv") ? forwardTiling(window, weights.shape())
                                         : backwardTiling(window, weights.shape());
  const int64_t tiles = instruction.inputs[0].shape()[0] * tiling.tiles.rows * tiling.tiles.columns;
  if (tiles < (steps.constantData(weights) != nullptr ? leastTiles : leastTilesForChangingFilters)) {
    return false;
  }
  tiling.bounds = takeBounds(steps, instruction.outputs[0]);

  const View zeros = steps.constant(Array::zeros({.shape = {std::max(tiling.channels, tiling.filters)}}));
  StagedOutputs outputs(steps);
  const BandRunner runner(tiling, tiles, steps.threads());
  steps.emit({image(steps, instruction.inputs[0]), outputs.image(instruction.outputs[0]), weights,
              filterTermsOf(steps, tiling, weights),
              instruction.hasInput(2) ? dense(steps, instruction.inputs[2]) : zeros, zeros,
              steps.scratch(runner.scratchFloats())},
             runner);
  outputs.copyOut();
  return true;
}

} // namespace graphspec::runtime
