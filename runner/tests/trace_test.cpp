#include "runner/tests/workspace.hpp"

#include <catch2/catch_test_macros.hpp>
#include <nlohmann/json.hpp>

namespace graphspec::runner {
namespace {

TEST_CASE("A compile's trace has its passes one after another") {
  const Workspace workspace;
  workspace.write("s.toml", chainSpec);
  workspace.expect("graphspec compile s.toml --trace t.json", 0, "ReluInplace");
  const auto trace = nlohmann::json::parse(workspace.read("t.json"));
  std::vector<std::string> passes;
  double start = 0;
  for (const auto& event : trace.at("traceEvents")) {
    CHECK(event.at("ph") == "X");
    CHECK(event.at("ts") >= std::exchange(start, event.at("ts")));
    CHECK(event.at("dur") >= 0);
    if (event.at("cat") == "pass") {
      passes.push_back(event.at("name"));
    }
  }
  REQUIRE_FALSE(passes.empty());
  CHECK(passes.front() == "import");
  CHECK(passes.back() == "memory_plan");
}

TEST_CASE("A compile that fails leaves the trace of the passes before") {
  const Workspace workspace;
  workspace.write("s.toml", chainSpec);
  workspace.expect("graphspec compile s.toml --set device.tile_bytes=1 --trace t.json", 1, "does not fit");
  CHECK(workspace.read("t.json").contains("tile_map"));
}

TEST_CASE("A run's trace has the passes, and then the ops that ran together") {
  const Workspace workspace;
  workspace.write("s.toml", chainSpec);
  workspace.expect("graphspec run s.toml --trace t.json", 0, "[0, 2, 0, 4]");
  const auto events = nlohmann::json::parse(workspace.read("t.json")).at("traceEvents");
  CHECK(events.front().at("name") == "import");
  const auto fused = std::ranges::find_if(
      events, [](const auto& event) { return event.at("name") == "NegInplace + ReluInplace"; });
  REQUIRE(fused != events.end());
  CHECK(fused->at("cat") == "op");
  CHECK(fused->at("args").at("ops") == "a, y");
  CHECK(fused->at("ts") > events.front().at("ts"));
}

} // namespace
} // namespace graphspec::runner
