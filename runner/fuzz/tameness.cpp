#include "runner/fuzz/tameness.hpp"

#include "engine/tensor/narrow.hpp"
#include "runner/workers/activity.hpp"

#include <cmath>

namespace graphspec::runner::fuzz {
namespace {

/// Its square fits a float16, and it fits an int8.
constexpr double maxMagnitude = 100;

bool liesWithin(const Array& array, double low, double high) {
  return std::ranges::all_of(array.toDoubles(), [&](double value) { return low <= value && value <= high; });
}

/// Our kernels give an answer even where ONNX does not.
bool isDefined(const DecodedNode& node, std::span<const Array> inputs, const Array& result) {
  if (!isInteger(result.dtype()) || inputs.empty()) {
    return true;
  }
  if (node.type == "Div" || node.type == "Mod") {
    return !std::ranges::contains(inputs[1].toDoubles(), 0.0);
  }
  if (node.type == "Pow" || node.type == "BitShift") {
    return isInteger(inputs[1].dtype()) && liesWithin(inputs[1], 0, 3);
  }
  if (node.type.starts_with("ReduceLog") || node.type == "ReduceL2" || node.type == "Erf") {
    return false; // Nothing says how these round.
  }
  return !node.type.starts_with("Cast") ||
         liesWithin(inputs[0], integerRange(result.dtype()).first, maxMagnitude);
}

bool isModerate(const Array& result) {
  return result.type().isTensor() && isNative(result.dtype()) &&
         (byteWidth(result.dtype()) == 1 || liesWithin(result, -maxMagnitude, maxMagnitude));
}

} // namespace

std::optional<std::vector<Array>> tameResults(Sketch& sketch, const DecodedNode& node,
                                              std::span<const Ref> inputs) {
  std::vector<Array> values;
  for (const Ref input : inputs) {
    values.push_back(input == nullptr ? Array() : input->value);
  }
  announce("evaluating a new ", node.type);
  try {
    const OpRegistry& registry = *sketch.catalogue.registry;
    const LoneNode lone(sketch.catalogue.opsets, registry, node, values);
    std::vector<Array> results = lone.run(values);
    const bool tame = std::ranges::all_of(results, isModerate) && isDefined(node, values, results[0]);
    return tame ? std::optional(std::move(results)) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

} // namespace graphspec::runner::fuzz
