#include "engine/passes/patterns/patterns.hpp"

#include <array>
#include <cmath>

namespace graphspec::passes {
namespace {

/// Multiplies each output channel's filter by its factor.
template <typename T> Array scaleFilters(const Array& filters, const Reals& factors) {
  Array scaled = Array::allocate(filters.type());
  const T* from = filters.span<const T>().data();
  T* to = scaled.span<T>().data();
  const int64_t size = filters.elements() / std::ssize(factors);
  for (const double factor : factors) {
    const auto scale = [by = static_cast<T>(factor)](T weight) { return weight * by; };
    // At -O2 the compiler uses vectors only for a known count of elements that cannot alias.
    std::array<T, 16 / sizeof(T)> run{};
    const T* end = from + size;
    for (; end - from >= std::ssize(run); from += run.size()) {
      std::transform(from, from + run.size(), run.begin(), scale);
      to = std::ranges::copy(run, to).out;
    }
    to = std::transform(from, end, to, scale);
    from = end;
  }
  return scaled;
}

bool allFinite(const Reals& values) {
  return std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
}

bool hasFixedParameters(const Rewriter& rewriter, const Op& norm, const Op& conv) {
  if (norm.outputs.size() > 1 || norm.attributes.flag("training_mode")) {
    rewriter.refuse(norm, "{} cannot be folded into {}: it uses the statistics of each batch", norm.name,
                    conv.name);
    return false;
  }
  for (const Op* layer : {&norm, &conv}) {
    for (const TensorId id : std::span(layer->inputs).subspan(1)) {
      if (rewriter.constant(id) == nullptr) {
        if (rewriter.wantsRemarks()) {
          rewriter.refuse(norm, "{} cannot be folded into {}: {}", norm.name, conv.name,
                          rewriter.whyNotConstant(id));
        }
        return false;
      }
    }
  }
  return true;
}

} // namespace

// With k = scale / sqrt(variance + epsilon):
// (conv(x, w) + b - mean) * k + shift = conv(x, w * k) + (b - mean) * k + shift
void foldBatchNorm(Rewriter& rewriter, const Op& op) {
  const Op* conv = op.is("BatchNormalization") ? rewriter.soleProducer(op.inputs[0], "Conv") : nullptr;
  if (conv == nullptr || !hasFixedParameters(rewriter, op, *conv)) {
    return;
  }
  const Array& filters = *rewriter.constant(conv->inputs[1]);
  const auto parameter = [&](size_t index) { return rewriter.constant(op.inputs[index])->toDoubles(); };
  Reals factors = parameter(1);
  Reals biases = parameter(2);
  if (factors.empty() || std::ssize(factors) != filters.shape()[0]) {
    rewriter.refuse(op, "{} cannot be folded into {}: it does not have one scale for each filter", op.name,
                    conv->name);
    return;
  }
  const Reals means = parameter(3);
  const Reals variances = parameter(4);
  const Reals oldBiases =
      conv->hasInput(2) ? rewriter.constant(conv->inputs[2])->toDoubles() : Reals(factors.size());
  for (size_t channel = 0; channel < factors.size(); ++channel) {
    factors[channel] /= std::sqrt(variances[channel] + op.attributes.real("epsilon"));
    biases[channel] += (oldBiases[channel] - means[channel]) * factors[channel];
  }
  const DType dtype = filters.dtype();
  const Array newFilters = dtype == DType::Float
                               ? scaleFilters<float>(filters, factors)
                               : scaleFilters<double>(filters.cast(DType::Double), factors).cast(dtype);
  const Array newBiases = Array::of({std::ssize(biases)}, biases).cast(dtype);
  // A zero variance, or the narrow range of a half, could turn finite results into NaN.
  if (!allFinite(factors) || !allFinite(newBiases.toDoubles()) ||
      (dtype == DType::Float16 && !allFinite(newFilters.toDoubles()))) {
    rewriter.refuse(op, "{} cannot be folded into {}: the new filters or bias would not be finite", op.name,
                    conv->name);
    return;
  }

  rewriter.apply("fold_batch_norm/conv", op, [&] {
    Builder builder(rewriter.graph(), *conv);
    rewriter.redefine(
        *conv, "Conv",
        {conv->inputs[0], builder.constant(newFilters, "Filters"), builder.constant(newBiases, "Bias")},
        conv->attributes);
    rewriter.replace(op, conv->outputs[0]);
  });
}

} // namespace graphspec::passes
