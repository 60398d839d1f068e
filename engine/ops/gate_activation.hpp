#pragma once

#include "engine/ir/attributes.hpp"

namespace graphspec::ops {

/// A function's value at some point, and its derivative there.
struct Activated {
  double value = 0;
  double slope = 1;
};

/// One of the functions that a recurrent op's `activations` can name.
struct GateActivation {
  Activated (*function)(double x, double alpha, double beta) = nullptr;
  double alpha = 0;
  double beta = 0;
  double clip = std::numeric_limits<double>::infinity();

  /// Clips `x` first.
  Activated operator()(double x) const;
  [[nodiscard]] Activated unclipped(double x) const { return function(x, alpha, beta); }
};

/// The activations that the attributes give, or else `defaults`, whose number they must match.
[[nodiscard]] std::vector<GateActivation> readActivations(const Attributes& attributes,
                                                          const Strings& defaults);

} // namespace graphspec::ops
