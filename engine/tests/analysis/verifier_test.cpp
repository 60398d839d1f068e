#include "engine/analysis/verifier.hpp"
#include "engine/onnx/import.hpp"
#include "engine/ops/builtin.hpp"
#include "engine/runtime/executor.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

namespace graphspec::test {
namespace {

using Catch::Matchers::ContainsSubstring;

/// A graph with the named ops put in place by hand, over their first input.
Graph withInPlace(const std::string& body, const Strings& ops) {
  Graph graph =
      importModel(Model::parse("g (float[2,2] x) => (y) <float[2,2] w = {1, 2, 3, 4}> {" + body + "}", 9), {},
                  builtinOps());
  graph.anchor(graph.findTensor("y"));
  for (const std::string& name : ops) {
    graph.setInPlace(graph.findOp(name), 0);
  }
  return graph;
}

void checkFault(const Graph& graph, GraphForm form, const std::string& message) {
  CHECK_THROWS_WITH(verify(graph, form), ContainsSubstring(message));
}

TEST_CASE("The verifier wants each reader of an overwritten element constrained and scheduled first") {
  Graph graph = withInPlace("t = Transpose (x) r = Relu (t) n = Neg (x) y = Add (r, n)", {"t", "r"});
  checkFault(graph, GraphForm::InPlace, "no constraint puts its reader node 'n' (Neg) first");
  graph.addConstraint(graph.findOp("n"), graph.findOp("r"));
  CHECK_NOTHROW(verify(graph, GraphForm::InPlace));
  checkFault(graph, GraphForm::Scheduled, "node 'r' (ReluInplace) is scheduled before");
  graph.addConstraint(graph.findOp("y"), graph.findOp("n"));
  checkFault(graph, GraphForm::InPlace, "cycle");
}

TEST_CASE("The verifier tells overlapping slices from disjoint ones") {
  const auto slices = [](int end) {
    return withInPlace(fmt::format("a = Slice <starts = [0], ends = [{}], axes = [1]> (x) b = Slice <starts "
                                   "= [1], ends = [2], axes = [1]> (x)"
                                   "r = Relu (a) e = Exp (b) y = Add (r, e)",
                                   end),
                       {"a", "b", "r", "e"});
  };
  CHECK_NOTHROW(verify(slices(1), GraphForm::Scheduled));
  checkFault(slices(2), GraphForm::InPlace, "overwrites too");
}

TEST_CASE("The verifier follows a slice through a transpose") {
  // Row 0 of the transpose is column 0: it meets row 1 of x, and misses column 1.
  const auto reading = [](int axis) {
    return withInPlace(
        fmt::format("t = Transpose (x) a = Slice <starts = [0], ends = [1], axes = [0]> (t) r = Relu (a)"
                    "b = Slice <starts = [1], ends = [2], axes = [{}]> (x) y = Add (r, b)",
                    axis),
        {"t", "a", "r"});
  };
  checkFault(reading(0), GraphForm::InPlace, "no constraint puts its reader node 'b'");
  CHECK_NOTHROW(verify(reading(1), GraphForm::InPlace));
}

TEST_CASE("The verifier refuses each forbidden overwrite") {
  checkFault(withInPlace("v = Transpose (w) y = Add (v, x)", {"v", "y"}), GraphForm::InPlace,
             "the weight 'w'");
  checkFault(withInPlace("c = Constant <value = float {1}> () n = Neg (c) y = Add (n, x)", {"n"}),
             GraphForm::InPlace, "the constant 'c'");
  checkFault(withInPlace("y = Neg (x) z = Relu (y)", {"z"}), GraphForm::InPlace, "the anchor 'y'");
  checkFault(withInPlace("c = Concat <axis = 0> (x, x) y = Neg (c)", {"c", "y"}), GraphForm::InPlace,
             "overwrites too");
  checkFault(withInPlace("t = Transpose (x) y = Add (x, t)", {"t", "y"}), GraphForm::InPlace,
             "aliases differently");
  checkFault(withInPlace("y = MatMul (x, w)", {"y"}), GraphForm::Functional, "cannot be in place");
}

TEST_CASE("The verifier refuses a reader ahead of its producer, and a stale type") {
  Graph reordered = withInPlace("n = Neg (x) y = Relu (n)", {});
  reordered.reorder(std::vector{reordered.findOp("y"), reordered.findOp("n")});
  checkFault(reordered, GraphForm::Functional, "not defined before it");

  Graph retyped = withInPlace("s = ReduceSum (x) y = Relu (x)", {});
  retyped.setInput(retyped.findOp("y"), 0, retyped.findTensor("s"));
  checkFault(retyped, GraphForm::Functional, "another type");
}

TEST_CASE("The executor really aliases, so an unsafe overwrite gives wrong numbers") {
  const auto run = [](const Strings& inPlace) {
    const Graph graph = withInPlace("t = Transpose (x) n = Neg (t) y = MatMul (n, x)", inPlace);
    const std::vector inputs{Array::of<float>({2, 2}, {1, 0, 0, 1})};
    const std::vector anchors{Array::allocate(inputs[0].type())};
    lower(graph, 1)->run(inputs, anchors, {});
    CHECK(inputs[0].toDoubles()[0] == 1);
    return anchors[0].toDoubles()[0];
  };
  CHECK(run({"t"}) == -1);
  CHECK(run({"t", "n"}) == 1);
}

} // namespace
} // namespace graphspec::test
