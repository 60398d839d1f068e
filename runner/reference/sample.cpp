#include "runner/reference/sample.hpp"

#include <fmt/ranges.h>

#include <ranges>

namespace graphspec::runner {

std::string Sample::describe() const {
  constexpr size_t maxDescribedInputs = 6;
  Strings parts;
  for (const auto& [name, description] : inputClasses | std::views::take(maxDescribedInputs)) {
    parts.push_back(fmt::format("{}: {}", name, description));
  }
  if (inputClasses.size() > maxDescribedInputs) {
    parts.push_back(fmt::format("{} more inputs", inputClasses.size() - maxDescribedInputs));
  }
  for (const auto& [symbol, size] : changedDims) {
    parts.push_back(fmt::format("{} = {}", symbol, size));
  }
  return id.isGenerated() ? fmt::format("sample {} ({})", id.index + 1, fmt::join(parts, "; "))
                          : "sample 1 (the case's own data)";
}

Case applySample(Case testCase, const Sample& sample) {
  Bindings& bindings = testCase.config.bindings;
  for (const auto& [symbol, size] : sample.changedDims) {
    bindings.dims[symbol] = size;
  }
  for (const std::string& name : sample.overriddenInitializers) {
    testCase.inputs.push_back({.name = name, .span = testCase.span});
    bindings.inputs.try_emplace(name);
  }
  for (Input& input : testCase.inputs) {
    const Array& data = sample.inputs.at(input.name);
    input.type = data.type();
    input.data = Data(data);
    input.random.reset();
    if (const auto bound = bindings.inputs.find(input.name); bound != bindings.inputs.end()) {
      bound->second = testCase.config.batchesPerRun() > 1 ? data.at(0) : data;
    }
  }
  testCase.sampleCount = 1;
  // The key of the cached reference results must differ from that of the original case.
  testCase.referenceInputs = Value(List{testCase.referenceInputs, Value(sample.describe())});
  return testCase;
}

} // namespace graphspec::runner
