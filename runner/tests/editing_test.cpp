#include "runner/diagnostics/text.hpp"
#include "runner/tests/workspace.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <fmt/format.h>

#include <filesystem>

namespace graphspec::runner {
namespace {

constexpr std::string_view taploLint =
    R"(graphspec schema > schema.json && taplo lint --no-auto-config --schema "file://$PWD/schema.json")";

/// Calls the function that bash's script registers, as bash does when Tab is pressed at the end of `line`.
std::string completedByBash(std::string_view line) {
  const Workspace workspace;
  workspace.write("tab.bash", R"sh(source <(graphspec completion bash)
read -ra registered < <(complete -p graphspec)
COMP_LINE=$1 COMP_POINT=${#1}
"${registered[-2]}" graphspec "${1##*[ =]}" 2>/dev/null
echo -n "${COMPREPLY[*]}")sh");
  return workspace.shell("bash tab.bash " + shellQuoted(line)).output;
}

} // namespace

TEST_CASE("Taplo accepts every spec with the schema") {
  const Workspace workspace;
  std::filesystem::copy("specs", workspace.path("specs"), std::filesystem::copy_options::recursive);
  const std::string lintAll = fmt::format("{} 'specs/**/*.toml'", taploLint);
  workspace.expect(lintAll, 0);
  // Taplo also succeeds when it finds no file.
  workspace.write("specs/inplace/misspelt.toml", "rum = false");
  workspace.expect(lintAll, 1, "'rum' was unexpected");
}

TEST_CASE("Taplo accepts a template for any key or value") {
  const Workspace workspace;
  workspace.write("s.toml", R"(
run = "{{ runs }}"
device = "{{ device }}"
options = { "{{ option }}" = false, sharding = "{% if n > 1 %}auto{% else %}off{% endif %}" }
[[expect]]
golden = ["{{ artifact }}"]
tensors."t{{ i }}"."{{ field }}" = 1
)");
  workspace.expect(fmt::format("{} s.toml", taploLint), 0);
}

TEST_CASE("Taplo rejects a misspelling at each level") {
  // The letter after each ^ is doubled to make the mistake.
  const std::string marked = GENERATE(
      "d^escription = ''", "xfail.m^atches = ''", "matrix.n.r^ange = 2", "model.t^ext = ''",
      "inputs.x.s^eed = 1", "weights.w = 'k^eep'", "annotate.Relu.p^riority = 1",
      "annotate = [{ Relu.s^tage = 1 }]", "training.l^oss = ''", "training.optimizer.m^omentum = 0.5",
      "device.i^pus = 2", "dataflow.a^nchors = []", "dataflow.anchors.y.e^very = 2",
      "options.i^nplace = true", "options.sharding = 'a^uto'", "options.patterns.g^elu = true",
      "engine = 'o^nnxruntime'", "expect.o^ps.Relu = 1", "expect = [{ g^olden = ['ir'] }]",
      "expect.after = 'i^nplace'", "expect.each.i.r^ange = 1", "expect.tolerance.r^tol = 0.1",
      "expect.tensors.y.s^hape = [1]", "expect.tensors.y.value.f^ile = ''", "expect.memory.p^eak_bytes = 1",
      "expect.memory.ipu.0.p^eak_bytes = 1", "expect.outputs.y.r^andom = [0, 1]");
  CAPTURE(marked);
  const Workspace workspace;
  workspace.write("right.toml", replaced(marked, "^", ""));
  workspace.write("wrong.toml", replaced(marked, "^", marked.substr(marked.find('^') + 1, 1)));
  workspace.expect(fmt::format("{} right.toml", taploLint), 0);
  workspace.expect(fmt::format("{} wrong.toml", taploLint), 1, "wrong.toml:1:");
}

TEST_CASE("bash completes commands, flags and their values") {
  CHECK(completedByBash("graphspec comp") == "compile completion");
  CHECK(completedByBash("graphspec test specs --fil") == "--filter");
  CHECK(completedByBash("graphspec compile m.onnx --emit sch") == "schedule");
  CHECK(completedByBash("graphspec compile m.onnx --after=const_") == "const_fold");
  CHECK(completedByBash("graphspec test --filter 'a b' --set options.sharding=a") == "auto");
  CHECK(completedByBash("graphspec test --set device.ip") == "device.ipus=");
  CHECK(completedByBash("graphspec list --markdown pat") == "patterns");
  // With no suggestion, bash offers files.
  CHECK(completedByBash("graphspec list ops pat").empty());
  CHECK(completedByBash("graphspec test sp").empty());
  CHECK(completedByBash("graphspec nonsense --").empty());
}

} // namespace graphspec::runner
