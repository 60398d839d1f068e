#pragma once

#include <complex>
#include <span>
#include <vector>

namespace graphspec::ops {

using Complex = std::complex<double>;

/// The discrete Fourier transform of one length, in O(n log n) steps whatever the length is.
class FourierTransform {
public:
  /// The length is at least 1.
  explicit FourierTransform(size_t length);

  void forward(std::span<Complex> signal);
  void inverse(std::span<Complex> spectrum);

private:
  /// The transform of the power of two that `roots_` is for.
  void butterflies(std::span<Complex> values) const;

  std::vector<Complex> roots_;
  /// Any other length becomes a convolution with a chirp (Bluestein's algorithm).
  /// For a power of two these three are empty.
  std::vector<Complex> chirp_;
  std::vector<Complex> chirpSpectrum_;
  std::vector<Complex> padded_;
};

} // namespace graphspec::ops
