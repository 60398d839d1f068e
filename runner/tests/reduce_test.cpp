#include "runner/tests/workspace.hpp"

#include <catch2/catch_test_macros.hpp>
#include <fmt/format.h>

namespace graphspec::runner {
namespace {

/// A stack of layers with one Neg in the middle, which the pass `miscompile` of graphspec_faulty breaks.
std::string makeLayeredModel(int layerCount) {
  std::string body;
  for (int layer = 0; layer < layerCount; ++layer) {
    body += layer == layerCount / 2 ? fmt::format("m{0} = Neg (t{0})\n", layer)
                                    : fmt::format("m{0} = Mul (t{0}, w)\n", layer);
    body += fmt::format("s{0} = Sin (m{0})\n t{1} = Add (s{0}, b)\n", layer, layer + 1);
  }
  return fmt::format("g (float[1,2,5,6] t0) => (t{})\n"
                     "<float[2,1,1] w = {{0.93, 0.87}}, float b = {{-0.0123}}> {{\n{}}}",
                     layerCount, body);
}

} // namespace

TEST_CASE("reduce digs a fault out of a model, and the spec fails until the cause is off") {
  const Workspace workspace;
  workspace.write("big.onnxtxt", makeLayeredModel(8));
  workspace.expect("graphspec_faulty reduce big.onnxtxt --set options.miscompile=true -o small.toml", 0,
                   "reduced from 24 ops to 1|miscompile");
  workspace.expect("graphspec_faulty test small.toml", 1, "reference check: output 'y'");
  workspace.expect("graphspec_faulty test small.toml --set options.miscompile=false", 0);
}

TEST_CASE("reduce reads a backend-test folder, and a case that expects something of the graph") {
  const Workspace workspace;
  workspace.write("s.toml", R"(
matrix.factor = [1, 2]
options = { outline = true, const_fold = false }
training.loss = "loss"
weights.w = "random"
annotate."@b".priority = 2
expect.ops."Mul[!backward]" = 0
model.text = '''
g (float[3,4] x, float[4,4] w) => (loss) <float c = { {{ factor }} }> {
  a = MatMul (x, w)
  b = Tanh (a)
  m = Mul (b, c)
  loss = ReduceSum <keepdims = 0> (m)
}''')");
  workspace.expect("graphspec reduce s.toml --case factor=1 -o small.toml", 0,
                   "passes, so there is nothing to reduce");
  CHECK_FALSE(workspace.has("small.toml"));
  workspace.expect("graphspec reduce s.toml -o small.toml", 0, "reduced from 4 ops to 1");
  workspace.expect("graphspec test small.toml", 1, "found 1");
  workspace.expect("grep -E 'training|options|annotate' small.toml", 1);

  workspace.write("m.onnxtxt", "g (float[2] x) => (float[2] y) { a = Sin (x)\n y = Neg (a) }");
  workspace.expect("graphspec compile m.onnxtxt --emit onnx -o folder/model.onnx", 0);
  // A TensorProto of two floats: 1 and 2.
  workspace.expect(R"(mkdir folder/test_data_set_0 && cd folder/test_data_set_0 &&
printf '\010\002\020\001\112\010\0\0\200\077\0\0\0\100' | tee input_0.pb > output_0.pb)",
                   0);
  workspace.expect("graphspec reduce folder -o answers.toml", 0, "reduced from 2 ops to 1");
  workspace.expect("graphspec test answers.toml", 1, "expected 2, found -0.909");
}

TEST_CASE("reduce overwrites nothing unasked") {
  const Workspace workspace;
  workspace.write("s.toml", chainSpec + "[expect]\nops.Relu = 0");
  workspace.expect("graphspec reduce s.toml -o s.toml", 2, "s.toml exists|--force");
  CHECK(workspace.read("s.toml") == chainSpec + "[expect]\nops.Relu = 0");
  workspace.expect("graphspec reduce s.toml -o s.toml --force", 0, "reduced from 2 ops to 1");
  workspace.expect("graphspec test s.toml", 1, "found 1");
}

TEST_CASE("reduce takes no name for a template, and no skipped case for a passing one") {
  const Workspace workspace;
  workspace.write("m.onnxtxt", R"(g (float[4] x) => ("y{%") { "y{%" = Relu (x) })");
  const std::string engine = " --engine 'exec:false {input} {output}'";
  workspace.expect("graphspec reduce m.onnxtxt -o small.toml --set skip=later" + engine, 2, "is skipped");
  workspace.expect("graphspec reduce m.onnxtxt -o small.toml" + engine, 0, "wrote small.toml");
  workspace.expect("graphspec test small.toml" + engine, 1, "ended with status 1");
}

TEST_CASE("an interrupted reduce keeps a spec that fails") {
  const Workspace workspace;
  workspace.write("big.onnxtxt", makeLayeredModel(8));
  // It fails each time, and interrupts `reduce` once that has written something.
  workspace.write("tool.sh",
                  "if [ -e small.toml ] && [ -e pid ]; then kill -TERM $(cat pid); rm pid; fi; exit 3");
  const std::string engine = " --engine 'exec:sh tool.sh {input} {output}'";
  const Reply reply = workspace.shell(
      "sh -c 'echo $$ > pid; exec \"$@\"' - graphspec reduce big.onnxtxt -o small.toml" + engine);
  CHECK(reply.says("until it was interrupted"));
  workspace.expect("graphspec test small.toml" + engine, 1, "ended with status 3");
}

} // namespace graphspec::runner
