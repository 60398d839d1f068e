#pragma once

#include "runner/check/judge.hpp"
#include "runner/suite/discovery.hpp"

namespace graphspec::runner {

using FilesByName = std::map<std::string, std::string>;

/// The spec that stands for a folder in ONNX's backend-test layout.
[[nodiscard]] std::unique_ptr<Spec> specForBackendTest(const std::string& folder,
                                                       const SpecSettings& settings);

/// The target's own spec, or the one that stands for it.
[[nodiscard]] std::unique_ptr<Spec> specOf(const Target& target, const SpecSettings& settings);

/// The case of a backend-test folder's spec, with the inputs of its first data set.
[[nodiscard]] Case readOnFirstDataSet(const Spec& spec);

/// The inputs in a `test_data_set_N` folder: by name, or in order if they have none.
[[nodiscard]] NamedArrays loadDataSetInputs(const std::string& dataSet, const Model& model,
                                            FilesByName* origins = nullptr);
[[nodiscard]] NamedArrays loadDataSetOutputs(const std::string& dataSet, const Model& model);
[[nodiscard]] Tolerance toleranceOfDataSet(const std::string& dataSet);

/// Checks every data set of the folder that the spec is named after.
[[nodiscard]] Outcome judgeBackendTest(const Spec& spec);

/// The paths of a folder's data sets, by number.
[[nodiscard]] Strings dataSetsIn(const std::string& folder);
/// For a case that has the data set's inputs: all that keeps it from giving the outputs.
[[nodiscard]] Findings examineOnDataSet(const std::string& dataSet, const Case& testCase);

} // namespace graphspec::runner
