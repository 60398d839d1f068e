// graphspec with passes that go wrong on purpose, for the tests. Each is off until a spec sets its option.

#include "engine/ir/builder.hpp"
#include "engine/passes/context.hpp"
#include "engine/passes/registry.hpp"
#include "engine/support/file.hpp"
#include "runner/commands/command_line.hpp"

#include <unistd.h>

#include <csignal>

namespace graphspec {
namespace {

void crash(passes::PassContext& /*context*/) { std::raise(SIGSEGV); }

/// Leaves its process's number in the file `hanging`, for a test to wait for.
void hang(passes::PassContext& /*context*/) {
  writeFile("hanging", fmt::to_string(getpid()));
  while (true) {
    pause();
  }
}

/// Stops at 1 GiB, to spare the machine if no limit stops it.
void hoard(passes::PassContext& /*context*/) {
  Strings hoarded;
  while (hoarded.size() < 1024) {
    hoarded.emplace_back(size_t{1} << 20, 'x');
    usleep(1000);
  }
}

/// The verifier accepts this, and the reference check does not.
void miscompile(passes::PassContext& context) {
  Graph& graph = context.graph;
  for (const OpId id : graph.ops()) {
    if (graph[id].is("Neg")) {
      graph.redefine(id, *graph.registry().find(graph[id].def->domain, "Abs"), graph[id].inputs, {});
    }
  }
}

/// Multiplies each gradient that an update reads by `factor`. An anchor of the gradient sees the product if
/// `changesAnchor` is set, and otherwise the correct value.
void scaleGradients(Graph& graph, double factor, bool changesAnchor) {
  for (const OpId id : graph.ops()) {
    const Op& update = graph[id];
    if (!update.is("SgdUpdate") && !update.is("AdamUpdate")) {
      continue;
    }
    const Op& producer = *graph.producerOf(update.inputs[update.outputs.size()]);
    const Op& reader = changesAnchor ? producer : update;
    const size_t index = changesAnchor ? 0 : update.outputs.size();
    graph.setInput(reader.id, index,
                   Builder(graph, reader).add("Scale", {reader.inputs[index]}, {{"scale", factor}}));
  }
}

/// The verifier refuses this.
void scramble(passes::PassContext& context) {
  std::vector<OpId> order = context.graph.ops();
  std::ranges::reverse(order);
  context.graph.reorder(order);
}

} // namespace
} // namespace graphspec

int main(int argc, char** argv) {
  using namespace graphspec;
  Registry registry;
  const auto add = [&](std::string_view name, void (*run)(passes::PassContext&)) {
    registry.addPass(
        {.name = name, .help = "Goes wrong.", .follows = "patterns", .run = run, .onByDefault = false});
  };
  add("crash", crash);
  add("hang", hang);
  add("hoard", hoard);
  add("miscompile", miscompile);
  add("scramble", scramble);
  const auto addLate = [&](std::string_view name, void (*run)(passes::PassContext&)) {
    registry.addPass({.name = name,
                      .help = "Corrupts gradients.",
                      .follows = "merge_duplicates",
                      .run = run,
                      .onByDefault = false});
  };
  addLate("scale_gradients", [](passes::PassContext& context) { scaleGradients(context.graph, 100, true); });
  addLate("negate_gradients", [](passes::PassContext& context) { scaleGradients(context.graph, -1, true); });
  addLate("scale_update_gradients",
          [](passes::PassContext& context) { scaleGradients(context.graph, 100, false); });
  addLate("skew_update_gradients",
          [](passes::PassContext& context) { scaleGradients(context.graph, 1.05, false); });
  return runner::main(argc, argv, registry);
}
