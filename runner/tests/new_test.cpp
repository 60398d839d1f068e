#include "runner/tests/workspace.hpp"

#include <catch2/catch_test_macros.hpp>

namespace graphspec::runner {

TEST_CASE("new writes a passing spec of what compiling changed") {
  const Workspace workspace;
  workspace.write("my models/m.onnxtxt", "g (float[batch,4] x) => (y) <float c = {2}> "
                                         "{ n = Neg (c)  same = Identity (x)  y = Mul (same, n) }");
  workspace.expect("graphspec new 'my models/m.onnxtxt' -o specs/m.toml", 0, "batch is taken to be 1");
  const std::string spec = workspace.read("specs/m.toml");
  CHECK(spec.contains(R"(file = "../my models/m.onnxtxt")"));
  CHECK(spec.contains(R"(fails_without = ["const_fold", "remove_identity", "inplace"])"));
  CHECK(spec.contains("Identity = 0, Mul = 0, MulLhsInplace = 1, Neg = 0"));
  workspace.expect("graphspec test", 0, "4 passed");

  workspace.expect("graphspec new 'my models/m.onnxtxt' -o specs/m.toml --set options.inplace=false", 2,
                   "--force");
  CHECK(workspace.read("specs/m.toml") == spec);
  workspace.expect("graphspec new 'my models/m.onnxtxt' --engine onnxruntime && graphspec test m.toml", 0,
                   "3 passed");
  CHECK(workspace.read("m.toml").contains(R"(["EliminateIdentity", "ConstantFolding"])"));

  workspace.write("bad.onnxtxt", "g (float x) => (y) { y = Rleu (x) }");
  workspace.expect("graphspec new bad.onnxtxt", 1, "unknown or unsupported op 'Rleu'");
  CHECK_FALSE(workspace.has("bad.toml"));
  workspace.expect("graphspec new gone.onnx", 2, "error: cannot read gone.onnx");
}

} // namespace graphspec::runner
