#include "runner/reference/input_classes.hpp"

#include "engine/tensor/narrow.hpp"

#include <array>
#include <cmath>
#include <limits>
#include <numbers>
#include <ranges>

namespace graphspec::runner {
namespace {

double drawUniform(Dice& rng, double low, double high) { return low + (high - low) * rng.unit(); }
double drawInteger(Dice& rng, double min, double max) { return std::floor(drawUniform(rng, min, max + 1)); }

/// A magnitude from 2^minExponent to 2^maxExponent, equally likely in each binade, with a random sign.
double drawLogUniform(Dice& rng, int minExponent, int maxExponent) {
  const double signedUnit = drawUniform(rng, -1, 1);
  const double position = std::abs(signedUnit) * (maxExponent - minExponent);
  const auto binade = static_cast<int>(position);
  const auto power = std::bit_cast<double>(static_cast<uint64_t>(1023 + minExponent + binade) << 52U);
  return std::copysign((1 + position - binade) * power, signedUnit);
}

double drawConstant(const InputContext& context, Dice& rng) {
  const double constant =
      context.constants.empty() ? 0 : context.constants[rng.between(0, std::ssize(context.constants) - 1)];
  return rng.chance(0.25) ? -constant : constant;
}

/// Makes a class whose elements are independent. `Draw` takes the generator, and may take the context first.
template <typename Draw> constexpr InputClass makeClass(std::string_view description, Draw /*draw*/) {
  return {description, [](std::span<double> values, size_t, const InputContext& context, Dice& rng) {
            for (double& value : values) {
              if constexpr (std::is_invocable_v<Draw, Dice&>) {
                value = Draw{}(rng);
              } else {
                value = Draw{}(context, rng);
              }
            }
          }};
}

void fillWithZeroRows(std::span<double> values, size_t rowLength, const InputContext&, Dice& rng) {
  // The first rows are zero together, so that a whole image or sequence is too.
  const size_t zeroPrefixLength = values.size() / 2;
  for (size_t start = 0; start < values.size(); start += rowLength) {
    const bool isZero = start < zeroPrefixLength || rng.chance(0.25);
    for (double& value : values.subspan(start, rowLength)) {
      value = isZero ? 0 : drawUniform(rng, -2, 2);
    }
  }
}

void fillWithOneValue(std::span<double> values, size_t, const InputContext&, Dice& rng) {
  std::ranges::fill(values, drawUniform(rng, -2, 2));
}

constexpr std::array floatClasses{
    makeClass("uniform in [-8, 8)", [](Dice& rng) { return drawUniform(rng, -8, 8); }),
    makeClass("multiples of 0.5", [](Dice& rng) { return drawInteger(rng, -8, 8) / 2; }),
    makeClass("magnitudes from 0.0001 to 512", [](Dice& rng) { return drawLogUniform(rng, -13, 9); }),
    makeClass("uniform in [-400, 400)", [](Dice& rng) { return drawUniform(rng, -400, 400); }),
    InputClass{"rows of zeros", fillWithZeroRows},
    makeClass("uniform in [-0.002, 0.002)", [](Dice& rng) { return drawUniform(rng, -0.002, 0.002); }),
    InputClass{"one repeated value", fillWithOneValue},
    makeClass("uniform in [0, 4)", [](Dice& rng) { return drawUniform(rng, 0, 4); }),
    makeClass("uniform in [-4, 0)", [](Dice& rng) { return drawUniform(rng, -4, 0); }),
    makeClass("uniform in [-40, 40)", [](Dice& rng) { return drawUniform(rng, -40, 40); }),
    makeClass("-1, 0 and 1", [](Dice& rng) { return drawInteger(rng, -1, 1); }),
    makeClass("the model's constants",
              [](const InputContext& context, Dice& rng) {
                return drawConstant(context, rng) * rng.pick({1.0, 1.0, 1.0, 0.5, 0.99, 1.01, 1.5, 2.5});
              }),
    // The sum of four uniform numbers is close to normal and, unlike a logarithm, the same on every machine.
    makeClass("normal",
              [](Dice& rng) {
                double sum = -2;
                for (int term = 0; term < 4; ++term) {
                  sum += rng.unit();
                }
                return sum * std::numbers::sqrt3;
              }),
};

constexpr InputClass nonFiniteClass = makeClass("some NaNs and infinities", [](Dice& rng) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  return rng.chance(0.3) ? rng.pick({std::numeric_limits<double>::quiet_NaN(), infinity, -infinity})
                         : drawUniform(rng, -2, 2);
});

constexpr InputClass zeroOrOneClass = makeClass("0 and 1", [](Dice& rng) { return drawInteger(rng, 0, 1); });

constexpr std::array integerClasses{
    makeClass("-8 to 8", [](Dice& rng) { return drawInteger(rng, -8, 8); }),
    makeClass("the model's constants and their neighbours",
              [](const InputContext& context, Dice& rng) {
                return std::round(drawConstant(context, rng)) + drawInteger(rng, -1, 1);
              }),
    makeClass("magnitudes up to 2^26", [](Dice& rng) { return drawInteger(rng, -0x1p26, 0x1p26); }),
    makeClass("0 to 4", [](Dice& rng) { return drawInteger(rng, 0, 4); }),
    makeClass("-2 to 1", [](Dice& rng) { return drawInteger(rng, -2, 1); }),
    makeClass("magnitudes up to 2^31", [](Dice& rng) { return drawInteger(rng, -0x1p31 + 1, 0x1p31); }),
    makeClass("1 to 8 of either sign",
              [](Dice& rng) {
                const double magnitude = drawInteger(rng, 1, 8);
                return rng.chance(0.5) ? magnitude : -magnitude;
              }),
    zeroOrOneClass,
    makeClass("-300 to 300", [](Dice& rng) { return drawInteger(rng, -300, 300); }),
    makeClass("magnitudes from 1 to 2^15", [](Dice& rng) { return std::trunc(drawLogUniform(rng, 0, 15)); }),
    makeClass("1 to 16", [](Dice& rng) { return drawInteger(rng, 1, 16); }),
};

constexpr std::array booleanClasses{
    makeClass("mostly true", [](Dice& rng) { return rng.chance(0.9) ? 1.0 : 0.0; }),
    makeClass("mostly false", [](Dice& rng) { return rng.chance(0.1) ? 1.0 : 0.0; }),
    makeClass("true and false", [](Dice& rng) { return drawInteger(rng, 0, 1); }),
    makeClass("all false", [](Dice&) { return 0.0; }),
    makeClass("all true", [](Dice&) { return 1.0; }),
};

void confineIntegers(std::span<double> values, DType dtype, const InputContext& context, Dice& rng) {
  auto [min, max] = dtype == DType::Bool ? std::pair(0.0, 1.0) : integerRange(dtype);
  if (context.range) {
    min = std::ceil(context.range->first);
    max = std::max(min, std::ceil(context.range->second) - 1);
  } else {
    min = std::max(min, -context.maxInteger);
    max = std::min(max, context.maxInteger);
  }
  for (double& value : values) {
    value = min == 0 && !context.range ? std::abs(value) : value;
    if (value < min || value > max) {
      value = rng.chance(0.25) ? rng.pick({min, max}) : drawInteger(rng, min, max);
    }
  }
}

/// Rounding to `dtype` may cross an end of the range, so the rounded elements are what is tested.
Array confineFloats(const Array& values, DType dtype, std::pair<double, double> range, Dice& rng) {
  const auto [low, high] = range;
  const Array rounded = values.cast(dtype).cast(DType::Double);
  for (double& value : rounded.span<double>()) {
    if (std::isnan(value) || value < low || value >= high) {
      value = drawUniform(rng, low, high);
    }
  }
  const Array confined = rounded.cast(dtype).cast(DType::Double);
  for (double& value : confined.span<double>()) {
    value = value < high ? value : low;
  }
  return confined.cast(dtype);
}

} // namespace

std::span<const InputClass> getFloatClasses() { return floatClasses; }
std::span<const InputClass> getIntegerClasses() { return integerClasses; }
std::span<const InputClass> getBooleanClasses() { return booleanClasses; }
const InputClass& getNonFiniteClass() { return nonFiniteClass; }
const InputClass& getZeroOrOneClass() { return zeroOrOneClass; }

Array generateInput(const TensorType& type, const InputClass& inputClass, const InputContext& context,
                    Dice& rng) {
  const Array values = Array::allocate({.dtype = DType::Double, .shape = type.shape});
  inputClass.fill(values.span<double>(), type.shape.empty() ? 1 : type.shape.back(), context, rng);
  if (!isFloat(nativeType(type.dtype))) {
    confineIntegers(values.span<double>(), type.dtype, context, rng);
  } else if (context.range) {
    return confineFloats(values, type.dtype, *context.range, rng);
  }
  return values.cast(type.dtype);
}

} // namespace graphspec::runner
