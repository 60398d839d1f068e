#include "engine/support/file.hpp"
#include "runner/tests/workspace.hpp"
#include "runner/timing/baseline.hpp"
#include "runner/timing/growth.hpp"

#include <catch2/catch_approx.hpp>
#include <catch2/catch_test_macros.hpp>
#include <nlohmann/json.hpp>

namespace graphspec::runner {
namespace {

TEST_CASE("The fit tells linear from quadratic growth") {
  const Growth linear = fitGrowth({{100, 0.33}, {1000, 2.9}, {10'000, 30}});
  CHECK(linear.order == benchmark::oN);
  CHECK(linear.coefficient == Catch::Approx(0.003).epsilon(0.05));
  const Growth quadratic = fitGrowth({{10, 200}, {20, 800}, {40, 3200}});
  CHECK(quadratic.order == benchmark::oNSquared);
  CHECK(quadratic.coefficient == Catch::Approx(2));
  CHECK(quadratic.error < 1e-6);
}

TEST_CASE("bench reports a pass's heap, and its growth along the size axis", "[unsanitized]") {
  const Workspace workspace;
  workspace.write("s.toml", R"(
matrix = { kind = [1, 2], n = [100000, 400000] }
model.text = 'g (float[{{ n }}] w) => (y) { y = Neg (w) }'
constants.w = 'random'
)");
  workspace.expect("graphspec bench s.toml --benchmark_filter=pass/const_fold --benchmark_out=t.json", 0,
                   "s[kind=1,n=*]/pass/const_fold_BigO|s[kind=2,n=*]/pass/const_fold_RMS");
  const nlohmann::json rows = nlohmann::json::parse(workspace.read("t.json")).at("benchmarks");
  REQUIRE(rows.size() == 8);
  // The folded result is four bytes an element.
  CHECK(rows[0].at("peak_heap").get<double>() == Catch::Approx(400'000).epsilon(0.3));
  CHECK(rows[1].at("peak_heap").get<double>() == Catch::Approx(1'600'000).epsilon(0.3));
  CHECK(rows[4].contains("big_o"));
}

TEST_CASE("a baseline of the first format opens, and a newer one is refused") {
  // Its repetitions took 133, 19 and 18 us.
  const std::string sample = "runner/tests/samples/baseline-1";
  const auto isSlower = [&](double seconds) {
    const Timings timings{{"s/compile", {.seconds = seconds}}};
    return !Baseline(sample, 0.1, timings).findSlower(timings).empty();
  };
  CHECK_FALSE(isSlower(21e-6));
  CHECK(isSlower(22e-6));

  const Workspace workspace;
  workspace.write("s.toml", chainSpec);
  const std::string key = R"("json_schema_version": )";
  for (const std::string format : {"2", "1.5", "1e300"}) {
    workspace.write("b.json", replaced(readFile(sample), key + "1", key + format));
    workspace.expect(
        "graphspec bench s.toml --benchmark_filter=/compile --benchmark_min_time=1x --baseline b.json", 2,
        "reads only format 1");
  }
}

TEST_CASE("bench compares with a baseline, and refuses one that says nothing") {
  const Workspace workspace;
  workspace.write("s.toml", chainSpec);
  const auto compare = [&](std::string_view baseline, int status, std::string_view says) {
    workspace.write("b.json", baseline);
    workspace.expect("graphspec bench s.toml --benchmark_filter=/compile --benchmark_min_time=1x "
                     "--baseline b.json --max-slowdown 10%",
                     status, says);
  };
  const std::string anHour =
      R"({"benchmarks": [{"run_name": "s/compile", "real_time": 3600, "cpu_time": 3600, "time_unit": "s"}]})";
  compare(anHour, 0, "0 of 1 slower");
  compare(replaced(replaced(anHour, R"("s")", R"("ns")"), R"("cpu_time": 3600)", R"("cpu_time": 1)"), 1,
          "SLOWER s/compile|1 of 1 slower");
  compare(replaced(anHour, "s/compile", "other/compile"), 2, "has no time for any");
  compare(replaced(anHour, "s/compile", "s/run"), 2, "benchmarks that ran");
  compare(replaced(anHour, R"("s")", R"("h")"), 2, "unknown unit");
  compare(R"({"benchmarks": []})", 2, "has no time for any");
  compare("", 2, "is not Google Benchmark's JSON");
  workspace.expect("graphspec bench s.toml --baseline missing.json", 2, "missing.json");
  workspace.expect("graphspec bench s.toml --baseline b.json --max-slowdown 0.1", 2, "such as 10%");
  workspace.expect("graphspec bench s.toml --max-slowdown 10%", 2, "needs --baseline");
}

} // namespace
} // namespace graphspec::runner
