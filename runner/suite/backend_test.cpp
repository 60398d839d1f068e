#include "runner/suite/backend_test.hpp"

#include "engine/onnx/tensor_file.hpp"
#include "engine/support/file.hpp"
#include "runner/check/trial.hpp"

#include <nlohmann/json.hpp>

namespace graphspec::runner {
namespace {

Tolerance loadTolerance(const std::string& folder) {
  Tolerance tolerance{.rtol = 1e-3, .atol = 1e-7};
  const std::string path = folder + "/data.json";
  if (isFile(path)) {
    try {
      const nlohmann::json data = nlohmann::json::parse(readFile(path));
      tolerance = {.rtol = data.value("rtol", *tolerance.rtol), .atol = data.value("atol", *tolerance.atol)};
    } catch (const nlohmann::json::exception& error) {
      fail("{}: {}", path, error.what());
    }
  }
  return tolerance;
}

/// A file's own name for its tensor wins. One without takes its turn in `order`.
NamedArrays loadTensors(const std::vector<std::string>& files, const Strings& order,
                        std::span<const DeclaredType> types, FilesByName* origins = nullptr) {
  NamedArrays arrays;
  for (size_t index = 0; index < files.size(); ++index) {
    const DeclaredType type = index < types.size() ? types[index] : DeclaredType();
    auto [name, array] = loadValueProto(files[index], type.container, type.dtype.value_or(DType::Float));
    if (name.empty() && index >= order.size()) {
      fail("{}: the model has no tensor left for this file", files[index]);
    }
    name = name.empty() ? order[index] : name;
    if (!arrays.try_emplace(name, std::move(array)).second) {
      fail("{}: another file already gives this tensor", files[index]);
    }
    if (origins != nullptr) {
      origins->emplace(name, files[index]);
    }
  }
  return arrays;
}

Findings compareWithDataSet(const std::string& dataSet, const Model& model, const NamedArrays& anchors) {
  const Tolerance tolerance = toleranceOfDataSet(dataSet);
  const NamedArrays expected = loadDataSetOutputs(dataSet, model);
  for (const std::string& name : model.outputs()) {
    if (!expected.contains(name)) {
      fail("{} has no data for the output '{}'", dataSet, name);
    }
  }
  Findings findings;
  for (const auto& [name, array] : expected) {
    const auto actual = anchors.find(name);
    // ONNX's own test runner allows a bfloat16 output an error of two ulps.
    const Tolerance allowed =
        array.dtype() == DType::BFloat16 ? tolerance.orLooser({.rtol = 0x1p-6}) : tolerance;
    if (const auto mismatch = actual == anchors.end() ? "the compiled model does not return it"
                                                      : findMismatch(actual->second, array, allowed)) {
      findings.push_back(
          {.diagnostic = {Span(), fmt::format("{}: output '{}': {}", dataSet, name, *mismatch)},
           .kind = Finding::Kind::WrongResult});
    }
  }
  return findings;
}

/// Compiles once for all the data sets that feed the same inputs.
class BackendTest {
public:
  explicit BackendTest(const Spec& spec) : spec_(spec) {}

  std::vector<Diagnostic> run() && {
    try {
      for (const std::string& dataSet : dataSetsIn(spec_.name())) {
        if (const std::optional<Fault> fault = runDataSet(dataSet)) {
          failures_.push_back(fault->diagnostic);
          break;
        }
      }
    } catch (const Error& error) {
      failures_.emplace_back(Span(), error.what());
    }
    return std::move(failures_);
  }

private:
  [[nodiscard]] std::unique_ptr<Case> readCase(const std::string& dataSet) const {
    try {
      return std::make_unique<Case>(
          spec_.readCase(0, [&](const Case& draft) { return loadDataSetInputs(dataSet, draft.model()); }));
    } catch (const SpecError& error) {
      // Only `--set` has a place. Any other fault is in the folder's own files.
      if (error.diagnostic.path.empty()) {
        throw Error(error.diagnostic.message);
      }
      throw;
    }
  }

  std::optional<Fault> runDataSet(const std::string& dataSet) {
    std::unique_ptr<Case> owner = readCase(dataSet);
    const Case& testCase = *owner;
    const NamedArrays& given = testCase.config.bindings.inputs;
    for (const Input& input : testCase.inputs) {
      if (!given.contains(input.name)) {
        fail("{} has no data for the input '{}'", dataSet, input.name);
      }
    }
    const auto nameOf = &NamedArrays::value_type::first;
    if (!compiled_ || testCase.config.training || !testCase.runs ||
        !std::ranges::equal(compiledFor_->config.bindings.inputs, given, {}, nameOf, nameOf)) {
      compiled_.reset();
      compiledFor_ = std::move(owner);
      if (auto fault = attempt(testCase, "compiling",
                               [&] { compiled_ = engineOf(testCase).compile(testCase, nullptr); })) {
        return fault;
      }
    }
    if (!testCase.runs) {
      return std::nullopt;
    }
    Results results;
    auto fault = attempt(testCase, "running",
                         [&] { results = runSteps(*compiled_, testCase, testCase.makeInputs()); });
    for (Finding& finding :
         fault ? Findings() : compareWithDataSet(dataSet, testCase.model(), results.anchors)) {
      failures_.push_back(std::move(finding.diagnostic));
    }
    return fault;
  }

  const Spec& spec_;
  std::unique_ptr<Case> compiledFor_;
  std::unique_ptr<Compiled> compiled_;
  std::vector<Diagnostic> failures_;
};

} // namespace

std::unique_ptr<Spec> specForBackendTest(const std::string& folder, const SpecSettings& settings) {
  auto spec = std::make_unique<Spec>(folder, folder + "/model.onnx", settings);
  for (const Entry& entry : spec->document().table()) {
    for (const std::string_view key : {"expect", "matrix", "skip", "xfail", "fails_without"}) {
      if (entry.key == key) {
        invalid(entry.keySpan, "'{}' does not apply to a backend-test folder", key);
      }
    }
  }
  return spec;
}

std::unique_ptr<Spec> specOf(const Target& target, const SpecSettings& settings) {
  return target.isBackendTest ? specForBackendTest(target.path, settings)
                              : std::make_unique<Spec>(target.path, settings);
}

Case readOnFirstDataSet(const Spec& spec) {
  return spec.readCase(
      0, [&](const Case& draft) { return loadDataSetInputs(dataSetsIn(spec.name()).at(0), draft.model()); });
}

NamedArrays loadDataSetInputs(const std::string& dataSet, const Model& model, FilesByName* origins) {
  const std::vector<std::string> files = numberedEntries(dataSet, "input_", ".pb");
  Strings all;
  Strings required;
  for (const SourceValue& value : model.values()) {
    if (value.isInput) {
      all.push_back(value.name);
    }
    if (value.isInput && !value.initializer) {
      required.push_back(value.name);
    }
  }
  const Strings& order = files.size() > required.size() ? all : required;
  std::vector<DeclaredType> types;
  for (const std::string& name : order) {
    types.push_back(model.findValue(name)->declared());
  }
  return loadTensors(files, order, types, origins);
}

NamedArrays loadDataSetOutputs(const std::string& dataSet, const Model& model) {
  return loadTensors(numberedEntries(dataSet, "output_", ".pb"), model.outputs(), model.declaredOutputs());
}

Tolerance toleranceOfDataSet(const std::string& dataSet) {
  return loadTolerance(dataSet.substr(0, dataSet.rfind('/')));
}

Strings dataSetsIn(const std::string& folder) { return numberedEntries(folder, "test_data_set_", ""); }

Findings examineOnDataSet(const std::string& dataSet, const Case& testCase) {
  const Trial trial(testCase, {});
  if (trial.fault) {
    return {trial.fault->asFinding()};
  }
  return trial.results
             ? blaming({},
                       [&] { return compareWithDataSet(dataSet, testCase.model(), trial.results->anchors); })
             : Findings();
}

Outcome judgeBackendTest(const Spec& spec) {
  std::vector<Diagnostic> failures = BackendTest(spec).run();
  return {.verdict = failures.empty() ? Verdict::Passed : Verdict::Failed, .failures = std::move(failures)};
}

} // namespace graphspec::runner
