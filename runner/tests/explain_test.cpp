#include "runner/tests/workspace.hpp"

#include <catch2/catch_test_macros.hpp>
#include <fmt/format.h>

namespace graphspec::runner {
namespace {

/// Explains a query on a model of these lines, whose input is `x` and whose output is `y`.
void expectExplanation(std::string_view lines, std::string_view arguments, std::string_view says,
                       int status = 0) {
  const Workspace workspace;
  workspace.write("m.onnxtxt",
                  fmt::format("g (float[4,6] x) => (y) <float half = {{0.5}}, float one = {{1}}, "
                              "float root = {{0.70710678}}, float[6] w = {{1, 2, 3, 4, 5, 6}}, "
                              "int64[1] i0 = {{0}}, int64[1] i1 = {{1}}, int64[1] i2 = {{2}}, "
                              "int64[1] i4 = {{4}}, int64[1] i6 = {{6}}> {{ {} }}",
                              lines));
  workspace.expect(fmt::format("graphspec explain m.onnxtxt {}", arguments), status, says);
}

const std::string geluLines =
    "s = Mul (x, root) e = Erf (s) p = Add (e, one) h = Mul (x, half) y = Mul (h, p)";

TEST_CASE("explain tells which rule made, changed or removed an op") {
  expectExplanation(geluLines, "Erf", "op e|e = Erf(s)|removed by gelu/erf at y, which made Gelu@y/Gelu");
  expectExplanation(geluLines, "Gelu", "made by gelu/erf at y|changed by inplace/overwrite: y = GeluInplace");
  expectExplanation("unread = Neg (x) y = Exp (x)", "unread", "removed: no anchor or update needs it");
  expectExplanation("k = Neg (w) y = Mul (x, k)", "k", "removed by const_fold/evaluate|kept as a constant");
  expectExplanation("a = Mul (x, w) y = ReduceSum <keepdims = 0> (a)", "w.grad --set training.loss=y",
                    "autodiff|made: w.grad =");
  expectExplanation("m = ReduceMax <keepdims = 0> (x) c = Less (m, one) y = If (c) <then_branch = t () => "
                    "(a) { i = Identity (x) a = Neg (i) }, "
                    "else_branch = f () => (b) { b = Exp (x) }>",
                    "Identity", "removed by remove_identity/view (in a subgraph)");
}

TEST_CASE("explain tells why a pattern left a near miss alone") {
  expectExplanation(geluLines, R"(Erf --set 'dataflow.anchors=["y", "e"]')",
                    "the rule fits y, but e is an anchor");
  expectExplanation(geluLines, "y --set options.patterns.gelu=false", "gelu/erf refused|it is switched off");
  expectExplanation(geluLines, R"(y --set 'annotate.Erf.exclude=["gelu"]')", "an annotation excludes e");
  expectExplanation(replaced(geluLines, "y = Mul (h, p)", "g = Mul (h, p) y = Add (g, p)"), "g",
                    "p has readers outside the match (it is read by g, y)");
  expectExplanation("y = Identity (x)", "y", "y returns its input, but y is an anchor");
  expectExplanation("a = Cast <to = 10> (x) y = Cast <to = 11> (a)", "a",
                    "from float to float16 may lose a value");
}

TEST_CASE("explain tells why a pass left an op alone") {
  expectExplanation("alice = Slice (x, i0, i4, i1) bob = Slice (x, i2, i6, i1) exp = Exp (bob) relu = Relu "
                    "(alice) y = MatMul (relu, exp)",
                    "relu", "relu cannot overwrite alice: exp reads columns 2..3 and cannot run first");
  expectExplanation(
      "a = Neg (w) y = Mul (x, a)", "a --set options.constant_weights=false",
      "a cannot be folded: w is a weight, and constant_weights is off|a cannot overwrite w: it is a weight");
  expectExplanation("a = Exp (x) y = Add (x, a)", "a",
                    "a cannot overwrite x: y reads it too and cannot run first");
  expectExplanation("a = Exp (x) y = Exp (x)", R"(y --set 'dataflow.anchors=["a", "y"]')",
                    "y is not merged with a: y makes an anchor");
  expectExplanation("y = Exp (x)", "y --set options.outline=true --set annotate.Exp.recompute=true",
                    "y is not outlined|inference has no backward pass");
}

TEST_CASE("explain tells why a tensor is live at the peak, and where its mapping came from") {
  const std::string lines = "a = Exp (x) b = Transpose (a) c = MatMul (b, a) y = ReduceSum (c)";
  // a and b have 96 bytes, c 144 and y 4.
  expectExplanation(lines, "a --set options.inplace=false",
                    " live at the peak of 336 bytes at step 3 (c): its 96 bytes are made at step 1 (a), and "
                    "last read at step 3 (c)|"
                    "that of x, the largest input of a");
  expectExplanation(lines, "y --set options.inplace=false", "not live at the peak");
  expectExplanation(lines, "b", "it lives in the storage of input x|b is a view");
  expectExplanation("t = Transpose (x) y = MatMul (t, x)", "x", "chosen so that y gets t in blocks");
}

TEST_CASE("explain refuses what matches nothing, and goes as far as a failing compile") {
  expectExplanation(geluLines, "Eff", "did you mean 'Erf'", 2);
  expectExplanation(geluLines, "ee", "did you mean 'e'", 2);
  expectExplanation(geluLines, "Conv", "matches no op or tensor", 2);
  expectExplanation(geluLines, "Erf --set device.tile_bytes=1", "removed by gelu/erf|does not fit", 1);
}

TEST_CASE("explain and compile --diff show what other engines let them see") {
  const Workspace workspace;
  workspace.write("m.onnxtxt", "g (float[4] x) => (y) { a = Identity (x) y = Exp (a) }");
  workspace.expect("graphspec explain m.onnxtxt Identity --engine onnxruntime", 0,
                   "level basic  removed|tells nothing of its rules");
  workspace.expect("graphspec compile m.onnxtxt --diff --engine onnxruntime", 0,
                   "+++ after level basic|-a = Identity(x)");
  workspace.expect("graphspec explain m.onnxtxt Identity --engine 'exec:cp {input} {output}'", 0,
                   "a = Identity(x)|tells nothing");
}

TEST_CASE("compile --diff prints each pass that changed the IR") {
  const Workspace workspace;
  workspace.write("m.onnxtxt", "g (float[4] x) => (y) { a = Identity (x) y = Exp (a) }");
  const std::string inPlace = "--- before inplace\n+++ after inplace\n@@ -1,3 +1,3 @@\n input x : float[4]\n"
                              "-y = Exp(x) : float[4]\n+y = ExpInplace(x) : float[4]\n anchor y\n";
  CHECK(workspace.shell("graphspec compile m.onnxtxt --diff --after inplace").output == inPlace);
  workspace.expect("graphspec compile m.onnxtxt --diff -o m.diff", 0);
  CHECK(workspace.read("m.diff").starts_with("--- before patterns\n"));
  CHECK(workspace.read("m.diff").ends_with(inPlace));
  workspace.expect("graphspec compile m.onnxtxt --diff --emit dot", 2, "cannot go with --emit dot");
}

TEST_CASE("A diff of a long graph shows only the lines that changed") {
  std::string lines = "t0 = Identity (x)\n";
  for (int index = 0; index < 5000; ++index) {
    lines += fmt::format("t{} = Exp (t{})\n", index + 1, index);
  }
  const Workspace workspace;
  workspace.write("m.onnxtxt",
                  "g (float[4] x) => (y) { " + lines + "last = Identity (t5000) y = Exp (last) }");
  const Reply reply = workspace.shell("graphspec compile m.onnxtxt --diff --after patterns");
  CHECK(reply.says("-last = Identity(t5000)"));
  CHECK_FALSE(reply.says("t2500"));
}

} // namespace
} // namespace graphspec::runner
