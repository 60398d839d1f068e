#include "runner/commands/graph_json.hpp"

#include "engine/device/cost.hpp"
#include "engine/device/tile_memory.hpp"

#include <nlohmann/json.hpp>

namespace graphspec::runner {
namespace {

using Json = nlohmann::json;

constexpr int jsonVersion = 1;

void addPlacement(const Graph& graph, const Op& op, Json& step) {
  if (graph.device().ipus > 1) {
    step["ipu"] = op.ipu();
  }
  if (const auto stage = op.placement().stage) {
    step["stage"] = *stage;
  }
  if (const auto phase = op.placement().phase) {
    step["phase"] = *phase;
  }
}

void addTileFigures(const Graph& graph, const MemoryPlan& plan, Json& json) {
  const auto addCost = [](const OpCost& cost, Json& to) {
    to["exchange_bytes"] = cost.exchangeBytes;
    to["cycles"] = cost.cycles;
  };
  const CostEstimate costs = estimateCosts(graph);
  for (size_t step = 0; step < plan.schedule.size(); ++step) {
    addCost(costs.ops[indexOf(plan.schedule[step])], json["schedule"][step]);
  }
  addCost(costs.total, json);
  const std::vector<IpuMemory> ipus = measureTileMemory(graph, plan);
  json["memory"]["max_tile_bytes"] = ipus[fullestIpu(ipus)].maxTileBytes;
}

template <typename Id> Json namesIn(const Graph& graph, const std::vector<Id>& ids) {
  Json names = Json::array();
  for (const Id id : ids) {
    names.push_back(id == Id::None ? "" : graph[id].name);
  }
  return names;
}

} // namespace

std::string printJson(const Graph& graph) {
  const MemoryPlan plan = planMemory(graph);
  Json schedule = Json::array();
  for (const OpId id : plan.schedule) {
    const Op& op = graph[id];
    Json& step = schedule.emplace_back();
    step["name"] = op.name;
    step["type"] = op.typeName();
    step["domain"] = op.def->domain;
    step["inputs"] = namesIn(graph, op.inputs);
    step["outputs"] = namesIn(graph, op.outputs);
    step["after"] = namesIn(graph, op.after);
    step["made_by"] = op.madeBy;
    addPlacement(graph, op, step);
  }
  Json tensors = Json::array();
  for (const TensorId id : graph.tensors()) {
    Json& tensor = tensors.emplace_back();
    tensor["name"] = graph[id].name;
    tensor["kind"] = toString(graph[id].kind);
    tensor["type"] = toString(graph[id].type.dtype);
    tensor["shape"] = graph[id].type.shape;
    if (graph[id].remote) {
      tensor["remote"] = true;
    } else if (graph.device().ipus > 1) {
      tensor["ipu"] = graph.ipuOf(id);
    }
  }
  Json json;
  json["version"] = jsonVersion;
  json["schedule"] = std::move(schedule);
  json["tensors"] = std::move(tensors);
  json["anchors"] = namesIn(graph, graph.anchors());
  json["memory"]["peak_bytes"] = plan.peakBytes;
  json["memory"]["live_bytes"] = plan.liveBytes;
  if (graph.tileMap() != nullptr) {
    addTileFigures(graph, plan, json);
  }
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

} // namespace graphspec::runner
