#include "runner/triage/tensor_lifetime.hpp"

#include "engine/analysis/aliases.hpp"

#include <set>

namespace graphspec::runner {
namespace {

/// The tensor, and those that it comes from through aliases and overwrites.
std::set<TensorId> withEarlierTenants(const Graph& graph, TensorId id) {
  std::set<TensorId> tenants;
  for (std::vector pending{id}; !pending.empty();) {
    const TensorId next = pending.back();
    pending.pop_back();
    const Op* producer = graph.producerOf(next);
    if (!tenants.insert(next).second || producer == nullptr) {
      continue;
    }
    if (producer->isAlias()) {
      pending.append_range(producer->inputs);
    }
    for (const auto [input, output] : producer->overwrites()) {
      if (producer->outputs[output] == next) {
        pending.push_back(producer->inputs[input]);
      }
    }
  }
  return tenants;
}

std::string describeStep(const Graph& graph, const MemoryPlan& plan, size_t step) {
  return fmt::format("step {} ({})", step + 1, graph[plan.schedule[step]].name);
}

/// What keeps the storage until its last step.
std::string describeEnd(const Graph& graph, const MemoryPlan& plan, const MemoryPlan::Allocation& storage) {
  const Lifetime& lifetime = storage.lifetime;
  if (lifetime.last == lifetime.first) {
    return "no later op reads it";
  }
  const std::vector<TensorId>& inputs = graph[plan.schedule[lifetime.last]].inputs;
  const auto read = std::ranges::find_if(inputs, [&](TensorId input) {
    return input != TensorId::None && withEarlierTenants(graph, input).contains(storage.tensor);
  });
  const bool byOtherName = read != inputs.end() && *read != storage.tensor;
  return fmt::format("last read at {}{}", describeStep(graph, plan, lifetime.last),
                     byOtherName ? " as " + graph[*read].name : "");
}

} // namespace

Strings explainLifetime(const Graph& graph, const MemoryPlan& plan, TensorId id) {
  if (graph[id].type.isDynamic()) {
    return {"not in the plan: its size shows only at run time"};
  }
  const std::set<TensorId> tenants = withEarlierTenants(graph, id);
  const auto holdsIt = [&](TensorId owner) {
    return owner == id || (tenants.contains(owner) && sharesStorage(graph, owner, id));
  };
  const auto peak = static_cast<size_t>(std::ranges::max_element(plan.liveBytes) - plan.liveBytes.begin());

  Strings sentences;
  for (const MemoryPlan::Allocation& storage : plan.allocations) {
    if (holdsIt(storage.tensor)) {
      const auto [bytes, first, last] = storage.lifetime;
      const std::string owner = storage.tensor == id ? "its"
                                                     : fmt::format("it lives in the storage of {}, whose",
                                                                   graph[storage.tensor].name);
      sentences.push_back(fmt::format("{} at the peak of {} bytes at {}: {} {} bytes are made at {}, and {}",
                                      first <= peak && peak <= last ? "live" : "not live", plan.peakBytes,
                                      describeStep(graph, plan, peak), owner, bytes,
                                      describeStep(graph, plan, first), describeEnd(graph, plan, storage)));
    }
  }
  for (const TensorId owner : tenants) {
    if (const Tensor& source = graph[owner]; source.producer == OpId::None && holdsIt(owner)) {
      sentences.push_back(owner == id
                              ? "not counted in the peak, since no op produces it"
                              : fmt::format("not counted in the peak: it lives in the storage of {} {}",
                                            toString(source.kind), source.name));
    }
  }
  return sentences.empty() ? Strings{"not counted in the peak: it has no elements"} : sentences;
}

} // namespace graphspec::runner
