#include "engine/passes/patterns/rewriter.hpp"
#include "engine/session/session.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <ranges>

namespace graphspec::test {
namespace {

using Catch::Matchers::ContainsSubstring;

Graph compileNegation(const SessionConfig& config) {
  return compile(Model::parse("g (float[2] x) => (y) { a = Neg (x) b = Identity (a) y = Neg (b) }"), config);
}

Strings rewritesAskedAbout(SessionConfig config, bool allow) {
  Strings asked;
  config.mayRewrite = [&](const Rewrite& rewrite) {
    asked.push_back(fmt::format("{} {} {}", rewrite.pass, rewrite.rule, rewrite.op));
    return allow;
  };
  std::ignore = compileNegation(config);
  return asked;
}

void leaveGraphAlone(passes::PassContext& /*context*/) {}

void compileWithPattern(void (*rewrite)(passes::Rewriter&, const Op&)) {
  Registry registry;
  registry.addPattern({.name = "mine", .rewrite = rewrite, .rules = {{"mine/rule", ""}}});
  std::ignore = compileNegation({.registry = &registry});
}

TEST_CASE("mayRewrite is asked once for each rewrite, in order") {
  CHECK(rewritesAskedAbout({}, true) == Strings{"patterns remove_identity/view b",
                                                "inplace inplace/overwrite a",
                                                "inplace inplace/overwrite y"});
}

TEST_CASE("With every rewrite vetoed, the ops stay as they were imported") {
  const Graph graph = compileNegation({.mayRewrite = [](const Rewrite&) { return false; }});
  auto types = graph.ops() | std::views::transform([&](OpId id) { return graph[id].typeName(); }) |
               std::ranges::to<Strings>();
  CHECK(types == Strings{"Neg", "Identity", "Neg"});
}

TEST_CASE("Passes of extensions run behind the pass that they follow, in the order that they were added") {
  Registry registry;
  registry.addPass({.name = "first", .follows = "const_fold", .run = leaveGraphAlone});
  registry.addPass({.name = "second", .follows = "patterns", .run = leaveGraphAlone, .onByDefault = false});
  const std::vector<Described> passes = registry.passes();
  CHECK(std::ranges::equal(std::span(passes).subspan(2, 4), Strings{"patterns", "first", "second", "place"},
                           {}, &Described::name));

  // Without rules, each is asked about as a whole, if it is on.
  SessionConfig config{.registry = &registry};
  CHECK(rewritesAskedAbout(config, true).at(1) == "first first ");
  config.options.switches = {{"first", false}, {"second", true}};
  CHECK(rewritesAskedAbout(config, true).at(1) == "second second ");
}

TEST_CASE("A registry refuses names that are taken, malformed or unknown") {
  Registry registry;
  const auto addPass = [&](std::string_view name, std::string_view follows, Rules rules = {}) {
    registry.addPass({.name = name, .follows = follows, .run = leaveGraphAlone, .rules = std::move(rules)});
  };
  CHECK_THROWS_WITH(addPass("gelu", "place"),
                    ContainsSubstring("already a pass, pattern or option called gelu"));
  CHECK_THROWS_WITH(addPass("My pass", "place"), ContainsSubstring("lower-case"));
  CHECK_THROWS_WITH(addPass("mine", "inplac"), ContainsSubstring("'inplace'"));
  CHECK_THROWS_WITH(addPass("mine", "place", {{"other/rule", ""}}), ContainsSubstring("of the form mine/"));
  CHECK_THROWS_WITH(registry.addOp({.name = "Relu", .domain = "com.example"}),
                    ContainsSubstring("already an op called Relu"));
}

TEST_CASE("A pattern that breaks the rules of the gate is an internal error") {
  const auto undeclared = [](passes::Rewriter& rewriter, const Op& op) {
    rewriter.apply("mine/other", op, [] {});
  };
  CHECK_THROWS_WITH(compileWithPattern(undeclared),
                    ContainsSubstring("'mine/other', which it does not declare"));

  const auto ungated = [](passes::Rewriter& rewriter, const Op& op) {
    rewriter.redefine(op, "Abs", op.inputs, {});
  };
  CHECK_THROWS_WITH(compileWithPattern(ungated), ContainsSubstring("outside Rewriter::apply"));

  const auto endless = [](passes::Rewriter& rewriter, const Op& op) {
    rewriter.apply("mine/rule", op,
                   [&] { rewriter.redefine(op, op.is("Abs") ? "Neg" : "Abs", op.inputs, {}); });
  };
  CHECK_THROWS_WITH(compileWithPattern(endless), ContainsSubstring("still changing the graph"));
}

} // namespace
} // namespace graphspec::test
