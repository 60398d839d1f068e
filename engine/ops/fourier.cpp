#include "engine/ops/fourier.hpp"

#include <algorithm>
#include <bit>
#include <numbers>

namespace graphspec::ops {
namespace {

/// The point `step / steps` of the way clockwise around the unit circle.
Complex rootOfUnity(size_t step, size_t steps) {
  return std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(step) / static_cast<double>(steps));
}

} // namespace

FourierTransform::FourierTransform(size_t length) {
  const size_t size = std::has_single_bit(length) ? length : std::bit_ceil(2 * length - 1);
  for (size_t step = 0; step < size / 2; ++step) {
    roots_.push_back(rootOfUnity(step, size));
  }
  if (size == length) {
    return;
  }
  padded_.resize(size);
  chirpSpectrum_.resize(size);
  // The square of k is kept modulo a full turn, where it neither overflows nor loses precision.
  for (size_t k = 0, square = 0; k < length; square = (square + 2 * k + 1) % (2 * length), ++k) {
    chirp_.push_back(rootOfUnity(square, 2 * length));
    chirpSpectrum_[k] = chirpSpectrum_[(size - k) % size] = std::conj(chirp_[k]) / static_cast<double>(size);
  }
  butterflies(chirpSpectrum_);
}

void FourierTransform::forward(std::span<Complex> signal) {
  if (chirp_.empty()) {
    butterflies(signal);
    return;
  }
  std::fill(std::ranges::transform(signal, chirp_, padded_.begin(), std::multiplies{}).out, padded_.end(), 0);
  butterflies(padded_);
  // Conjugating before and after turns the second transform into the inverse.
  std::ranges::transform(padded_, chirpSpectrum_, padded_.begin(),
                         [](Complex a, Complex b) { return std::conj(a * b); });
  butterflies(padded_);
  std::ranges::transform(chirp_, padded_, signal.begin(),
                         [](Complex a, Complex b) { return a * std::conj(b); });
}

void FourierTransform::inverse(std::span<Complex> spectrum) {
  forward(spectrum);
  std::ranges::reverse(spectrum.subspan(1));
  for (Complex& value : spectrum) {
    value /= static_cast<double>(spectrum.size());
  }
}

void FourierTransform::butterflies(std::span<Complex> values) const {
  const size_t size = values.size();
  for (size_t index = 1, reversed = 0; index < size; ++index) {
    // Adding 1 to a number whose bits are reversed flips its leading bits.
    reversed ^= size - (size >> (std::countr_zero(index) + 1U));
    if (index < reversed) {
      std::swap(values[index], values[reversed]);
    }
  }
  for (size_t half = 1, stride = size / 2; half < size; half *= 2, stride /= 2) {
    for (size_t start = 0; start < size; start += 2 * half) {
      for (size_t k = 0; k < half; ++k) {
        const Complex turned = values[start + half + k] * roots_[k * stride];
        values[start + half + k] = values[start + k] - turned;
        values[start + k] += turned;
      }
    }
  }
}

} // namespace graphspec::ops
