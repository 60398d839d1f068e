#include "engine/ir/callees.hpp"

#include "engine/ir/subgraph.hpp"
#include "engine/tensor/value.hpp"

#include <ranges>

namespace graphspec {

std::vector<Array> Callees::Callee::run(std::span<const Array> arguments, uint64_t batch) const {
  ensure(arguments.size() == parameters.size(), "a call has an argument for each parameter");
  std::vector<Array> inputs(arguments.size());
  for (size_t index = 0; index < inputs.size(); ++index) {
    inputs[index] = passedAs(parameters[index], arguments[index]);
    ensure(inputs[index].type() == parameters[index], "an argument has its parameter's type");
  }
  std::vector<Array> outputs(results.size());
  std::ranges::transform(results, outputs.begin(), Array::allocate);
  program->run(inputs, outputs, {.index = batch});
  for (Array& output : outputs) {
    if (output.type().isDynamic()) {
      output = contentsOf(output);
    }
  }
  return outputs;
}

Callees::Callee Callees::lowered(const Graph& graph) const {
  return {.parameters = parameterTypes(graph), .results = resultTypes(graph), .program = lower_(graph)};
}

const Callees::Callee& Callees::calleeFor(const Graph& body) {
  const auto found = bodies_.find(&body);
  return (found != bodies_.end() ? found : bodies_.emplace(&body, lowered(body)).first)->second;
}

std::vector<Array> Callees::call(const Graph& body, std::span<const Array> arguments, uint64_t batch) {
  return calleeFor(body).run(arguments, batch);
}

std::vector<Array> Callees::callDeferred(const OpDef& def, std::span<const Array> inputs, uint64_t batch) {
  auto given = inputs | std::views::filter([](const Array& input) { return !!input; }) |
               std::ranges::to<std::vector>();
  std::list<Specialization>& kept = specializations_[&def];
  const auto found = std::ranges::find_if(kept, [&](const Specialization& entry) {
    return std::ranges::equal(
        entry.graph->tensors(TensorKind::Input), given,
        [&](TensorId id, const Array& value) { return isSpecializedFor((*entry.graph)[id], value); });
  });
  if (found != kept.end()) {
    kept.splice(kept.begin(), kept, found);
  } else {
    auto graph = std::make_unique<const Graph>(def.deferral->specialize(given));
    Callee callee = lowered(*graph);
    kept.push_front({.graph = std::move(graph), .callee = std::move(callee)});
    if (kept.size() > maxSpecializationsPerOp) {
      kept.pop_back();
    }
  }
  return kept.front().callee.run(given, batch);
}

} // namespace graphspec
