#include "runner/reference/reference_model.hpp"
#include "runner/spec/spec.hpp"
#include "runner/tests/workspace.hpp"

#include <catch2/catch_test_macros.hpp>

#include <cmath>
#include <ranges>
#include <set>

namespace graphspec::runner {
namespace {

/// Returns the samples that the reference check would run for a spec with this model and these keys.
std::vector<ReferenceRun> runAllSamples(std::string_view model, std::string_view keys = "") {
  const Workspace workspace;
  workspace.write("s.toml", fmt::format("model.text = '''{}'''\nexpect.ops.'*' = '>= 1'\n{}", model, keys));
  const Spec spec(workspace.path("s.toml"), {});
  const Case testCase = spec.readCase(0);
  return ReferenceModel(testCase).runSamples(testCase.makeInputs());
}

std::set<double> collectValues(const std::vector<ReferenceRun>& runs, const std::string& input) {
  std::set<double> values;
  for (const ReferenceRun& run : runs) {
    values.insert_range(run.sample.inputs.at(input).toDoubles());
  }
  return values;
}

std::set<int64_t> collectLengths(const std::vector<ReferenceRun>& runs) {
  const auto getLength = [](const ReferenceRun& run) { return run.sample.inputs.at("x").elements(); };
  return runs | std::views::transform(getLength) | std::ranges::to<std::set>();
}

constexpr std::string_view sumModel = "g (float[N] x, float[N] z) => (y) { y = Add (x, z) }";

} // namespace

TEST_CASE("every input class stays within a given range") {
  Dice rng(1);
  for (const DType dtype : {DType::Float, DType::Float16, DType::BFloat16, DType::UInt8, DType::Int64}) {
    for (const InputClass& inputClass : isFloat(dtype) ? getFloatClasses() : getIntegerClasses()) {
      const auto [min, max] = std::ranges::minmax(
          generateInput({dtype, {500}}, inputClass, {.range = {{1, 3}}}, rng).toDoubles());
      CHECK((min >= 1 && max < 3));
    }
  }
}

TEST_CASE("samples reach zeros, midpoints and large magnitudes, but no NaN") {
  const std::set<double> values =
      collectValues(runAllSamples("g (float[8,8] x) => (y) { y = Softmax (x) }"), "x");
  CHECK((values.contains(0) && values.contains(2.5)));
  CHECK(*values.rbegin() > 300);
  CHECK(std::ranges::all_of(values, [](double value) { return std::isfinite(value); }));
}

TEST_CASE("a sample never replaces data that the spec gives") {
  for (const char* data : {"[1, 2, 3]", "2", "{ seed = 4 }"}) {
    const std::vector<ReferenceRun> runs =
        runAllSamples(sumModel, fmt::format("model.dims.N = 3\ninputs.z = {}", data));
    REQUIRE(runs.size() > 1);
    for (const ReferenceRun& run : runs) {
      CHECK(run.sample.inputs.at("z") == runs[0].sample.inputs.at("z"));
    }
    CHECK(collectLengths(runs) == std::set<int64_t>{3});
  }
}

TEST_CASE("a symbolic axis takes the sizes 1 and 2, and sizes on both sides of its own") {
  const std::set<int64_t> lengths = collectLengths(runAllSamples(sumModel, "model.dims.N = 8"));
  CHECK(std::ranges::includes(lengths, std::set<int64_t>{1, 2, 7, 8, 9, 17}));
}

TEST_CASE("the model decides the number of samples, unless sample_count does") {
  const std::string smooth = "g (float[256] x) => (y) { y = Sin (x) }";
  CHECK(runAllSamples(smooth).size() == 4);
  CHECK(runAllSamples(smooth, "sample_count = 30").size() == 30);
  CHECK(runAllSamples(smooth, "sample_count = 1").size() == 1);
  // Sampling goes on until the comparison has had a tie.
  const std::vector<ReferenceRun> runs =
      runAllSamples("g (float[256] x) => (y) <float c = {0.3}> { y = Less (x, c) }");
  CHECK(collectValues(runs, "x").contains(0.3F));
}

TEST_CASE("a sample is skipped if it is too expensive or ONNX does not define its result") {
  const std::set<double> tripCounts = collectValues(runAllSamples(R"(g (int64 n, float[2] x) => (y) {
    y = Loop (n, , x) <body = b (int64 i, bool c, float[2] v) => (d, w) { d = Identity (c)  w = Neg (v) }>
  })"),
                                                    "n");
  CHECK((tripCounts.contains(0) && *tripCounts.rbegin() > 1 && *tripCounts.rbegin() < 10'000));
  const std::set<double> factors =
      collectValues(runAllSamples("g (int32[8] x) => (y) { y = Mul (x, x) }"), "x");
  CHECK((*factors.rbegin() > 300 && *factors.rbegin() < 46'341));
}

} // namespace graphspec::runner
