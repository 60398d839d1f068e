#include "runner/reference/perturbation.hpp"

#include "runner/reference/float_format.hpp"

#include <array>
#include <limits>

namespace graphspec::runner {
namespace {

constexpr size_t noiseTableSize = 4096;
/// Each block of this many elements reads the table from another random offset.
constexpr size_t noiseBlockSize = 128;

/// Numbers in [-1, 1). Reading them is much faster than generating them.
constexpr auto noiseTable = [] {
  std::array<float, noiseTableSize + noiseBlockSize> table{};
  const RandomStream stream("rounding noise", 0);
  for (size_t index = 0; index < table.size(); ++index) {
    table[index] = static_cast<float>(2 * stream.unit(index) - 1);
  }
  return table;
}();

template <typename T>
void perturbElements(std::span<const T> input, std::span<T> output, const ErrorAmplitudes& amplitudes,
                     Dice& rng) {
  const auto relative = static_cast<T>(amplitudes.relative);
  const auto underflow = static_cast<T>(amplitudes.underflow);
  const T zeroUnderflow = amplitudes.zerosMayUnderflow ? underflow : 0;
  std::array<T, noiseBlockSize> absolute{};
  for (size_t start = 0; start < input.size(); start += noiseBlockSize) {
    const size_t length = std::min(noiseBlockSize, input.size() - start);
    const float* noise = &noiseTable[rng.between(0, noiseTableSize - 1)];
    if (!amplitudes.absolute.empty()) {
      std::ranges::copy(amplitudes.absolute.subspan(start, length), absolute.begin());
    }
    for (size_t index = 0; index < length; ++index) {
      const T value = input[start + index];
      const T absoluteError = absolute[index] + (value == 0 ? zeroUnderflow : underflow);
      const T change = (std::abs(value) * relative + absoluteError) * noise[index];
      const bool flushes = std::abs(value) <= absoluteError && noise[index] < T{-0.5};
      const T perturbed = flushes ? 0 : value == 0 ? std::copysign(change, value) : value + change;
      output[start + index] = std::abs(value) <= std::numeric_limits<T>::max() ? perturbed : value;
    }
  }
}

/// Like `countFloats`, but `predicate` takes the magnitude of each element in its own precision, which is
/// faster.
int64_t countMagnitudes(const Array& array, const auto& predicate) {
  if (!isFloatTensor(array) || array.dtype() != DType::Float) {
    return countFloats(array, [&](double value) { return predicate(std::abs(value)); });
  }
  return std::ranges::count_if(array.span<const float>(),
                               [&](float value) { return predicate(std::abs(value)); });
}

} // namespace

Array perturb(const Array& tensor, const ErrorAmplitudes& amplitudes, Dice& rng) {
  const Array input = tensor.cast(tensor.dtype() == DType::Double ? DType::Double : DType::Float);
  const Array output = Array::allocate(input.type());
  if (input.dtype() == DType::Double) {
    perturbElements(input.span<const double>(), output.span<double>(), amplitudes, rng);
  } else {
    perturbElements(input.span<const float>(), output.span<float>(), amplitudes, rng);
  }
  return output.cast(tensor.dtype());
}

bool hasZero(const Array& array) {
  return countMagnitudes(array, [](auto magnitude) { return magnitude == 0; }) > 0;
}

bool hasNonFinite(const Array& array) {
  return countMagnitudes(array, []<typename T>(T magnitude) {
           return !(magnitude <= std::numeric_limits<T>::max());
         }) > 0;
}

int64_t countRepeats(const Array& tensor) {
  if (tensor.elements() == 0) {
    return 0;
  }
  const double middle = visitFloats(
      tensor, [](auto elements) { return std::abs(static_cast<double>(elements[elements.size() / 2])); });
  return middle == 0 ? 0 : countMagnitudes(tensor, [=]<typename T>(T magnitude) {
    return magnitude == static_cast<T>(middle);
  });
}

} // namespace graphspec::runner
