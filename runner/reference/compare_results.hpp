#pragma once

#include "engine/tensor/compare.hpp"
#include "runner/reference/reference_model.hpp"

namespace graphspec::runner {

/// An anchor or a weight that differs from the reference's.
struct Mismatch {
  /// "output" or "weight"
  std::string noun;
  std::string tensor;
  std::string description;
};

/// How many perturbed runs estimate the rounding error before an element counts as wrong.
enum class Thoroughness : uint8_t {
  /// For a verdict.
  Full,
  /// For locating a known failure. A large model gets few runs, whose deviations count several times over.
  Quick,
};

/// Compares `actual` with `run.expected`, element by element. It runs `reference` with rounding noise only
/// while some element is outside its bound. `getTolerance` gives the spec's tolerance for an anchor or a
/// weight.
[[nodiscard]] std::vector<Mismatch>
compareResults(const Results& actual, const ReferenceRun& run, ReferenceModel& reference,
               const std::function<Tolerance(const std::string&)>& getTolerance,
               Thoroughness thoroughness = Thoroughness::Full);

/// Compares `actual` with the reference's results for the case's own data, with one tolerance for all
/// tensors.
[[nodiscard]] std::vector<Mismatch> compareWithReference(const Results& actual, const Case& testCase,
                                                         const Tolerance& tolerance = {});

} // namespace graphspec::runner
