#include "engine/ops/standardize.hpp"
#include "engine/ops/doubles.hpp"

#include <cmath>

namespace graphspec::ops {
namespace {

template <typename Visit> void visitFloats(const Array& array, const Visit& visit) {
  if (array.dtype() == DType::Double) {
    visit.template operator()<double>();
  } else {
    visit.template operator()<float>();
  }
}

/// Calls `visit(element, group, parameter)`, with positions in the input, statistics and scale.
template <typename Visit> void forEachElement(const Grouping& grouping, const Visit& visit) {
  forEachBroadcast(grouping.shape, grouping.statistics, grouping.scale, visit);
}

/// The mean over each group of `term(element, group, parameter)`.
template <typename Term> std::vector<double> average(const Grouping& grouping, const Term& term) {
  std::vector<double> sums(elementCount(grouping.statistics));
  forEachElement(grouping, [&](int64_t i, int64_t group, int64_t p) { sums[group] += term(i, group, p); });
  const double count = static_cast<double>(elementCount(grouping.shape)) / static_cast<double>(sums.size());
  std::ranges::transform(sums, sums.begin(), [&](double sum) { return sum / count; });
  return sums;
}

template <typename Term> std::vector<double> centerOf(const Grouping& grouping, const Term& term) {
  return grouping.centered ? average(grouping, term) : std::vector<double>(elementCount(grouping.statistics));
}

} // namespace

std::vector<double> Moments::inverseDeviation(double epsilon) const {
  std::vector<double> result(variance.size());
  std::ranges::transform(variance, result.begin(), [&](double v) { return 1 / std::sqrt(v + epsilon); });
  return result;
}

Moments measure(const Grouping& grouping, const Array& x) {
  Moments moments;
  visitFloats(x, [&]<typename T> {
    const T* from = elementsOf<T>(x);
    moments.mean = centerOf(grouping, [&](int64_t i, int64_t, int64_t) { return from[i]; });
    moments.variance = average(grouping, [&](int64_t i, int64_t group, int64_t) {
      const double deviation = from[i] - moments.mean[group];
      return deviation * deviation;
    });
  });
  return moments;
}

void standardize(const Grouping& grouping, const Array& x, std::span<const double> mean,
                 std::span<const double> factor, const Array& scale, const Array& y) {
  const std::vector<double> gain = scale.toDoubles();
  visitFloats(x, [&]<typename T> {
    const T* from = elementsOf<T>(x);
    T* to = elementsOf<T>(y);
    forEachElement(grouping, [&](int64_t i, int64_t group, int64_t p) {
      to[i] = (from[i] - mean[group]) * factor[group] * gain[p];
    });
  });
}

void shift(const Grouping& grouping, const Array& bias, const Shape& biasShape, const Array& y) {
  const std::vector<double> offset = bias.toDoubles();
  visitFloats(y, [&]<typename T> {
    T* to = elementsOf<T>(y);
    forEachBroadcast(grouping.shape, biasShape, {},
                     [&](int64_t i, int64_t p, int64_t) { to[i] += offset[p]; });
  });
}

void standardizeBackward(const Grouping& grouping, const KernelContext& call) {
  compute<Types::Floats>(call, call.output().dtype(), [&]<typename T>(const KernelContext& wide) {
    const T* dy = elementsOf<T>(wide.input(0));
    const T* x = elementsOf<T>(wide.input(1));
    const std::vector<double> scale = wide.input(2).toDoubles();
    const Moments moments = measure(grouping, wide.input(1));
    const std::vector<double> factor = moments.inverseDeviation(wide.attributes().real("epsilon"));
    // The terms of dx can cancel. They are rounded to T, as a tuned kernel's are, so that the reference
    // check's perturbed runs show the resulting error.
    const auto standard = [&](int64_t i, int64_t group) {
      return static_cast<T>(x[i] - moments.mean[group]) * static_cast<T>(factor[group]);
    };

    const auto viaMean = centerOf(grouping, [&](int64_t i, int64_t, int64_t p) { return dy[i] * scale[p]; });
    const auto viaVariance = average(
        grouping, [&](int64_t i, int64_t group, int64_t p) { return dy[i] * scale[p] * standard(i, group); });
    T* dx = elementsOf<T>(wide.output());
    std::vector<double> dscale(scale.size());
    std::vector<double> dbias(scale.size());
    forEachElement(grouping, [&](int64_t i, int64_t group, int64_t p) {
      const T z = standard(i, group);
      dscale[p] += static_cast<double>(dy[i]) * z;
      dbias[p] += dy[i];
      dx[i] = factor[group] * (static_cast<T>(dy[i] * scale[p]) - static_cast<T>(viaMean[group]) -
                               z * static_cast<T>(viaVariance[group]));
    });
    for (size_t index = 1; index < wide.outputCount(); ++index) {
      store(index == 1 ? dscale : dbias, wide.output(index));
    }
  });
}

} // namespace graphspec::ops
