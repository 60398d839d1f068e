#include "engine/analysis/verifier.hpp"
#include "engine/session/session.hpp"
#include "engine/tests/dice.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

// Compiled programs, broken on purpose. The verifier must name the fault, and without the verifier
// the program must not get the reference's answer.
namespace graphspec::test {
namespace {

using Catch::Matchers::ContainsSubstring;

/// Results are compared exactly, so `w` holds powers of two, whose products no kernel rounds.
struct Victim {
  Victim(const std::string& body, SessionConfig settings, const std::map<std::string, Placement>& placements)
      : model(Model::parse("g (float[2,2] x) => (y) <float[2,2] w = {1, 2, 4, 8}> {" + body + "}")),
        config(std::move(settings)) {
    config.annotate = [placements](Graph& imported) {
      for (const auto& [name, placement] : placements) {
        imported.place(imported.findOp(name), placement);
      }
    };
    graph.emplace(compile(model, config));
    REQUIRE(agreesWithReference());
  }

  [[nodiscard]] bool agreesWithReference() const {
    const NamedArrays inputs{{"x", randomFloats({config.batchesPerRun(), 2, 2}, 0)}};
    return Session(*graph, config).run(inputs) == Session::reference(model, config).run(inputs);
  }

  [[nodiscard]] const Op& op(const std::string& name) const { return (*graph)[graph->findOp(name)]; }

  void checkVerifierSays(const std::string& message) const {
    CHECK_THROWS_WITH(verify(*graph, GraphForm::Scheduled), ContainsSubstring(message));
  }

  Model model;
  SessionConfig config;
  std::optional<Graph> graph;
};

/// `a` is stashed in stage 0 and restored in stage 2, and `t` is sent to stage 1.
Victim pipelined() {
  return {"a = Neg (x) t = Transpose (a) b = Abs (t) y = Sub (b, a)",
          {.options = {.sharding = "manual", .pipeline = true},
           .device = {.ipus = 2},
           .dataflow = {.batchesPerStep = 6}},
          {{"b", {.ipu = 1, .stage = 1}}, {"y", {.ipu = 0, .stage = 2}}}};
}

TEST_CASE("A stash that is one slot short is caught") {
  Victim victim = pipelined();
  Graph& graph = *victim.graph;
  const Op& stash = victim.op("a/Stash");
  const TensorId ring = graph.addBuffer("short", {.dtype = DType::Float, .shape = {2, 2, 2}});
  graph.place(ring, stash.placement());
  const OpId shorter = graph.addOp({.name = "short",
                                    .def = stash.def,
                                    .inputs = {ring, stash.inputs[1]},
                                    .attributes = {{"size", 2}},
                                    .outputs = {"stashed"},
                                    .annotations = stash.annotations},
                                   stash.id);
  graph.replaceUses(stash.outputs[0], graph[shorter].outputs[0]);
  victim.checkVerifierSays("has size 2, but 3 batches are in flight");
  CHECK_FALSE(victim.agreesWithReference());
}

TEST_CASE("An alias from a restored tensor to a copy is caught") {
  Victim victim = pipelined();
  victim.graph->setInPlace(victim.op("t").id, 0);
  victim.checkVerifierSays("reads it at the end of the cycle");
  CHECK_FALSE(victim.agreesWithReference());
}

TEST_CASE("A missing ordering constraint is caught") {
  Victim victim("a = Neg (x) b = MatMul (a, w) c = Abs (a) y = Sub (b, c)",
                {.options = {.inplace = false}, .dataflow = {.batchesPerStep = 2}}, {});
  victim.graph->setInPlace(victim.op("c").id, 0);
  victim.graph->reorder(
      std::vector{victim.op("a").id, victim.op("c").id, victim.op("b").id, victim.op("y").id});
  victim.checkVerifierSays("no constraint puts its reader node 'b' (MatMul) first");
  CHECK_FALSE(victim.agreesWithReference());
}

TEST_CASE("A missing RemoteLoad or IpuCopy is caught") {
  const auto bypass = [](const std::string& mover, const std::string& verifierSays,
                         const std::string& executorSays) {
    Victim victim("a = MatMul (x, w) y = Abs (a)",
                  {.options = {.sharding = "phases", .offload = {"weights"}},
                   .device = {.ipus = 2},
                   .dataflow = {.batchesPerStep = 2}},
                  {{"y", {.phase = 1}}});
    const Op& op = victim.op(mover);
    victim.graph->replaceUses(op.outputs[0], op.inputs[0]);
    victim.graph->eraseOp(op.id);
    victim.checkVerifierSays(verifierSays);
    CHECK_THROWS_WITH(victim.agreesWithReference(), ContainsSubstring(executorSays));
  };
  bypass("w/LoadInPhase0", "reads 'w', which is in remote memory", "touches remote memory");
  bypass("a/ToIpu1", "is on IPU 1, but reads 'a' on IPU 0", "touches the memory of IPU 0");
}

} // namespace
} // namespace graphspec::test
