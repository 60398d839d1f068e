// Norms that treat all pixels of a channel alike. One step finds a few coefficients for each
// channel, and a formula applies them, so that the ops which follow can join it.

#include "engine/runtime/fusion/elementwise.hpp"
#include "engine/runtime/kernels/copy.hpp"
#include "engine/runtime/kernels/tuned.hpp"
#include "engine/runtime/simd/rows.hpp"
#include "engine/runtime/threads.hpp"

#include <cmath>

namespace graphspec::runtime {
namespace {

/// Means down a column.
struct Moments {
  double mean = 0;
  double variance = 0;
  double gradient = 0;
  /// Of the gradient times the deviation from the mean.
  double covariance = 0;
};

/// Calls `visit(channel, moments)` for the columns of `x`. `dy` may be null.
template <typename Visit>
void measureChannels(simd::Extent extent, const float* x, const float* dy, const Visit& visit) {
  constexpr int64_t width = 256;
  const auto count = static_cast<double>(extent.rows);
  const auto measureBlock = [&](int64_t first, int64_t columns) {
    std::array<float, width> origin{};
    std::array<std::array<double, width>, 4> sums{};
    std::transform(x + first, x + first + columns, origin.begin(),
                   [](float v) { return std::isfinite(v) ? v : 0; });
    simd::rowKernels().measureColumns(
        {extent.rows, columns}, extent.columns, x + first, dy == nullptr ? nullptr : dy + first,
        {origin.data(), sums[0].data(), sums[1].data(), sums[2].data(), sums[3].data()});
    for (int64_t column = 0; column < columns; ++column) {
      const double shift = sums[0][column] / count;
      const double gradient = sums[2][column] / count;
      visit(first + column, Moments{.mean = origin[column] + shift,
                                    .variance = std::max(sums[1][column] / count - shift * shift, 0.0),
                                    .gradient = gradient,
                                    .covariance = sums[3][column] / count - gradient * shift});
    }
  };
  constexpr int64_t vector = simd::widestVector;
  parallelFor(simd::divideUp(extent.columns, vector), extent.rows * vector, [&](int64_t begin, int64_t end) {
    const int64_t last = std::min(end * vector, extent.columns);
    for (int64_t first = begin * vector; first < last; first += width) {
      measureBlock(first, std::min(+width, last - first));
    }
  });
}

/// The mean and variance of several columns together.
Moments pooled(std::span<const Moments> columns) {
  const auto count = static_cast<double>(columns.size());
  Moments all;
  for (const Moments& column : columns) {
    all.mean += column.mean / count;
  }
  for (const Moments& column : columns) {
    all.variance += (column.variance + (column.mean - all.mean) * (column.mean - all.mean)) / count;
  }
  return all;
}

/// All of these ops compute (x - center) * slope + offset, and their steps begin with these operands.
enum Coefficient : uint8_t { Center, Slope, Offset, Coefficients };

/// For (x - mean) * slope + offset. The offset makes up for rounding the mean.
void setLine(const Call& call, int64_t channel, double mean, double slope, double offset) {
  const auto center = static_cast<float>(mean);
  call.at(Center)[channel] = center;
  call.at(Slope)[channel] = static_cast<float>(slope);
  call.at(Offset)[channel] = static_cast<float>(center == mean ? offset : offset + (center - mean) * slope);
}

Formula::Value applyLine(Formula& formula, const View& x, std::span<const View> operands) {
  const auto load = [&](Coefficient which) { return formula.load(perChannel(operands[which], x)); };
  const Formula::Value deviation = formula.apply("Sub", {formula.load(x), load(Center)});
  return formula.multiplyAdd(deviation, load(Slope), load(Offset));
}

simd::Extent channelColumns(const View& x) {
  return {.rows = x.elements() / x.shape()[1], .columns = x.shape()[1]};
}

std::vector<View> newCoefficients(StepBuilder& steps, int64_t channels) {
  return {steps.scratch(channels), steps.scratch(channels), steps.scratch(channels)};
}

} // namespace

bool emitGroupNorm(StepBuilder& steps, const Instruction& instruction) {
  const View& x = instruction.inputs[0];
  const int64_t images = x.shape()[0];
  const int64_t channels = x.shape()[1];
  const simd::Extent extent{.rows = x.elements() / images / channels, .columns = channels};
  const Attributes& attributes = instruction.attributes();
  const int64_t size = attributes.has("num_groups") ? channels / attributes.integer("num_groups") : 1;

  enum Operand : uint8_t { X = Coefficients, Scale, Bias };
  std::vector<View> operands = newCoefficients(steps, images * channels);
  operands.insert(operands.end(), {image(steps, x), dense(steps, instruction.inputs[1]),
                                   dense(steps, instruction.inputs[2])});
  steps.emit(operands, [=, epsilon = attributes.real("epsilon"),
                        moments = std::vector<Moments>(channels)](const Call& call) mutable {
    for (int64_t index = 0; index < images; ++index) {
      measureChannels(extent, call.at(X) + index * extent.rows * channels, nullptr,
                      [&](int64_t channel, const Moments& found) { moments[channel] = found; });
      for (int64_t first = 0; first < channels; first += size) {
        const Moments group = pooled(std::span(moments).subspan(first, size));
        for (int64_t channel = first; channel < first + size; ++channel) {
          setLine(call, index * channels + channel, group.mean,
                  call.at(Scale)[channel] / std::sqrt(group.variance + epsilon), call.at(Bias)[channel]);
        }
      }
    }
  });

  Formula formula(steps, x.shape());
  formula.store(instruction.outputs[0], applyLine(formula, x, operands));
  emitFused(steps, std::move(formula));
  return true;
}

bool emitBatchNorm(StepBuilder& steps, const Instruction& instruction) {
  const View& x = instruction.inputs[0];
  if (x.shape().size() < 2 || instruction.attributes().has("per_activation")) {
    return false;
  }
  const Attributes& attributes = instruction.attributes();
  const bool training = attributes.flag("training_mode");
  const simd::Extent extent = channelColumns(x);

  enum Operand : uint8_t { X = Coefficients, Scale, Bias, Mean, Variance, NextMean, NextVariance, Count };
  std::vector<View> operands = newCoefficients(steps, extent.columns);
  operands.push_back(training ? image(steps, x) : View());
  for (const View& parameter : std::span(instruction.inputs).subspan(1)) {
    operands.push_back(dense(steps, parameter));
  }
  operands.insert(operands.end(), instruction.outputs.begin() + 1, instruction.outputs.end());
  operands.resize(Count);
  steps.emit(operands, [=, epsilon = attributes.real("epsilon"),
                        momentum = attributes.real("momentum")](const Call& call) {
    const auto finish = [&](int64_t channel, const Moments& moments) {
      const double slope = call.at(Scale)[channel] / std::sqrt(moments.variance + epsilon);
      setLine(call, channel, moments.mean, slope, call.at(Bias)[channel]);
      for (const auto& [old, next, now] :
           {std::tuple(Mean, NextMean, moments.mean), std::tuple(Variance, NextVariance, moments.variance)}) {
        if (call.at(next) != nullptr) {
          call.at(next)[channel] =
              static_cast<float>(call.at(old)[channel] * momentum + now * (1 - momentum));
        }
      }
    };
    if (training) {
      measureChannels(extent, call.at(X), nullptr, finish);
      return;
    }
    for (int64_t channel = 0; channel < extent.columns; ++channel) {
      finish(channel, {.mean = call.at(Mean)[channel], .variance = call.at(Variance)[channel]});
    }
  });

  Formula formula(steps, x.shape());
  formula.store(instruction.outputs[0], applyLine(formula, x, operands));
  emitFused(steps, std::move(formula));
  return true;
}

bool emitBatchNormGrad(StepBuilder& steps, const Instruction& instruction) {
  if (instruction.inputs[0].shape().size() < 2 || instruction.attributes().has("per_activation")) {
    return false;
  }
  const View dy = image(steps, instruction.inputs[0]);
  const View x = image(steps, instruction.inputs[1]);
  const simd::Extent extent = channelColumns(x);

  enum Operand : uint8_t { Gain = Coefficients, Dy, X, Scale, ScaleGradient, BiasGradient };
  std::vector<View> operands = newCoefficients(steps, extent.columns);
  operands.insert(operands.end(), {steps.scratch(extent.columns), dy, x, dense(steps, instruction.inputs[2]),
                                   instruction.outputs[1], instruction.outputs[2]});
  steps.emit(operands, [extent, epsilon = instruction.attributes().real("epsilon")](const Call& call) {
    const auto count = static_cast<double>(extent.rows);
    measureChannels(extent, call.at(X), call.at(Dy), [&](int64_t channel, const Moments& moments) {
      const double factor = 1 / std::sqrt(moments.variance + epsilon);
      const double gain = call.at(Scale)[channel] * factor;
      call.at(Gain)[channel] = static_cast<float>(gain);
      setLine(call, channel, moments.mean, -gain * factor * factor * moments.covariance,
              -gain * moments.gradient);
      call.at(ScaleGradient)[channel] = static_cast<float>(moments.covariance * factor * count);
      call.at(BiasGradient)[channel] = static_cast<float>(moments.gradient * count);
    });
  });

  Formula formula(steps, x.shape());
  const Formula::Value line = applyLine(formula, x, operands);
  formula.store(instruction.outputs[0],
                formula.multiplyAdd(formula.load(dy), formula.load(perChannel(operands[Gain], x)), line));
  emitFused(steps, std::move(formula));
  return true;
}

} // namespace graphspec::runtime
