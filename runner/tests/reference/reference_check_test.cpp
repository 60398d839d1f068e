#include "runner/tests/workspace.hpp"

#include <catch2/catch_test_macros.hpp>
#include <fmt/format.h>

namespace graphspec::runner {
namespace {

constexpr std::string_view copyingEngine = "--engine 'exec:sh optimise.sh {input} {output}'";

/// Writes s.toml for `model`, and an optimiser that turns any model into `rewritten`.
void writeMiscompile(const Workspace& workspace, std::string_view model, std::string_view rewritten,
                     std::string_view keys) {
  workspace.write("rewritten.onnxtxt", rewritten);
  workspace.expect("graphspec compile rewritten.onnxtxt --emit onnx --after import -o rewritten.onnx", 0);
  workspace.write("optimise.sh", "cp rewritten.onnx \"$2\"");
  workspace.write("s.toml", fmt::format("model.text = '''{}'''\n{}", model, keys));
}

} // namespace

TEST_CASE("a failure names the sample, the element, its bound and the first op that deviates") {
  const Workspace workspace;
  const std::string model = "g (float[64] x) => (y) { a = Neg (x)  r = Round (a)  y = Sin (r) }";
  writeMiscompile(workspace, model,
                  replaced(replaced(model, "r = Round (a)", "s = Add (a, h)  r = Floor (s)"), "{ a",
                           "<float h = {0.5}> { a"),
                  "expect.ops.Sin = 1");
  const std::string command = fmt::format("graphspec test s.toml {}", copyingEngine);
  workspace.expect(command, 1,
                   "reference check: output 'y'|the worst is at [|, allowed |sample 3 (x: multiples of "
                   "0.5)|first  r = Round(a)");
  CHECK(workspace.shell(command).output == workspace.shell(command).output);
  workspace.expect(command + " --set sample_count=2", 0);
  workspace.expect(command + " --set sample_count=0", 2, "a number of samples from 1 to 10000");
  workspace.expect(fmt::format("graphspec bisect s.toml {}", copyingEngine), 0, "sample 3|r = Round(a)");
}

TEST_CASE("a block's tolerance loosens the reference check only for the tensors that it names") {
  const Workspace workspace;
  const std::string model = "g (float[4] x) => (y, z) <float c = {1}> { y = Neg (x)  z = Mul (x, c) }";
  const auto testWith = [&](std::string_view block) {
    writeMiscompile(workspace, model, replaced(model, "{1}", "{1.001}"),
                    fmt::format("inputs.x = 1\n[expect]\ntolerance.rtol = 0.01\n{}", block));
    return workspace.shell(fmt::format("graphspec test s.toml {}", copyingEngine));
  };
  CHECK(testWith("outputs.y = -1").says("reference check: output 'z'"));
  CHECK(testWith("outputs.z = 1").status == 0);
  CHECK(testWith("ops.Neg = 1").status == 0);
}

TEST_CASE("results that are never finite fail, unless the spec expects them") {
  const Workspace workspace;
  const std::string spec = "model.text = 'g (float[4] x) => (y) { y = Log (x) }'\nexpect.ops.'Log*' = 1\n";
  workspace.expectSpec(spec + "inputs.x = { random = [-2, -1] }", 1,
                       "every element of 'y' is NaN or infinite");
  workspace.expectSpec(spec + "inputs.x = 0", 1, "every element of 'y' is NaN or infinite");
  workspace.expectSpec(spec + "inputs.x = 0\nexpect.outputs.y = -inf", 0);
  workspace.expectSpec(spec, 0);
}

TEST_CASE("the default tolerance hides neither a small expected value nor the change of a weight") {
  const Workspace workspace;
  const std::string negation =
      "model.text = 'g (float[2] x) => (y) { y = Neg (x) }'\ninputs.x = [-1, -5e-7]\n";
  workspace.expectSpec(negation + "expect.outputs.y = [1, 5e-7]", 0);
  workspace.expectSpec(negation + "expect.outputs.y = [1, 1e-8]", 1, "the default atol does not count");
  const std::string training = R"(
model.text = "g (float16[2] w) => (loss) { loss = ReduceSum <keepdims = 0> (w) }"
weights.w = 0.5
training = { loss = "loss", optimizer = { type = "adam" }, steps = 3 }
)";
  workspace.expectSpec(training + "expect.weights.w = 0.497", 0);
  workspace.expectSpec(training + "expect.weights.w = 0.5", 1, "the largest change that training made");
}

} // namespace graphspec::runner
