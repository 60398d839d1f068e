#include "engine/device/cost.hpp"

#include "engine/device/mapping_reader.hpp"
#include "engine/device/tile_map.hpp"
#include "engine/ir/op_context.hpp"
#include "engine/ir/subgraph.hpp"

#include <cmath>

namespace graphspec {
namespace {

// Rates are per cycle. They are round figures of the right order, and describe no product.
constexpr double syncCycles = 100;
constexpr double tileExchangeBytes = 4;
constexpr double linkBytes = 64;
constexpr double remoteBytes = 8;
constexpr double tileMultiplyAdds = 16;
constexpr double tileElements = 2;

/// Rounds up, and keeps sums of many costs in range.
int64_t wholeCost(double amount) { return static_cast<int64_t>(std::ceil(std::min(amount, 0x1p42))); }

/// The multiply-adds behind each output element of a matrix product or convolution, or else 0.
double productDepth(const OpContext& op) {
  const auto elements = [](const TensorType& type) { return static_cast<double>(type.elements()); };
  // Each element of `result` meets one slice of the kernel.
  const auto convolution = [&](const TensorType& result, const TensorType& kernel) {
    return elements(result) * elements(kernel) / static_cast<double>(std::max<int64_t>(kernel.shape[0], 1)) /
           elements(op.outputType());
  };
  if (op.op().is("MatMul")) {
    return static_cast<double>(op.inputShape(0).back());
  }
  if (op.op().is("Gemm")) {
    return elements(op.inputType(1)) / static_cast<double>(op.outputShape().back());
  }
  if (op.op().is("Conv")) {
    return convolution(op.outputType(), op.inputType(1));
  }
  if (op.op().is("ConvTranspose") || op.op().is("ConvInputGrad")) {
    return convolution(op.inputType(0), op.inputType(1));
  }
  return op.op().is("ConvWeightGrad") ? convolution(op.inputType(0), op.outputType()) : 0;
}

class CostModel {
public:
  explicit CostModel(const Graph& graph) : graph_(graph), map_(tileMapOf(graph)), reader_(map_.mappings) {}

  OpCost costOf(const Op& op) {
    if (op.is("IpuCopy") || op.is("AllReduce")) {
      return transfer(op.outputs, linkBytes);
    }
    if (op.is("RemoteLoad") || op.is("RemoteStore")) {
      return transfer(op.outputs, remoteBytes);
    }
    if (!subgraphsOf(op).empty()) {
      return costOfCall(op);
    }
    const TensorId result = op.is("Stash") ? op.inputs[1] : op.outputs[0];
    if (op.isAlias() || map_[result] == MappingId::None || graph_[result].type.elements() == 0) {
      return {};
    }
    const TileShares& shares = reader_.shares(map_[result]);
    const double depth = productDepth({graph_, op});
    const bool copies = op.def->isView() || op.is("Stash") || op.is("Restore");
    double exchanged = op.def->isView() ? movedByView(op) : 0;
    double reads = 1;
    for (const TensorId input : op.inputs) {
      if (!copies && map_[input] != MappingId::None) {
        exchanged += movedTo(op, input, depth > 0) * widthOf(input);
        reads = std::max(reads, elementsOf(input) / elementsOf(result));
      }
    }
    const auto fullest = static_cast<double>(std::ranges::max(shares, {}, &TileShare::elements).elements);
    const double compute = fullest * (depth > 0 ? depth / tileMultiplyAdds : reads / tileElements);
    const double exchange = exchanged / (tileExchangeBytes * static_cast<double>(shares.size()));
    return {.exchangeBytes = wholeCost(exchanged),
            .cycles = wholeCost(compute) + (exchanged > 0 ? wholeCost(syncCycles + exchange) : 0)};
  }

private:
  [[nodiscard]] double elementsOf(TensorId id) const {
    return static_cast<double>(graph_[id].type.elements());
  }
  [[nodiscard]] double widthOf(TensorId id) const {
    return static_cast<double>(byteWidth(graph_[id].type.dtype));
  }

  [[nodiscard]] OpCost transfer(std::span<const TensorId> tensors, double rate) const {
    double bytes = 0;
    for (const TensorId id : tensors) {
      bytes += id == TensorId::None ? 0 : elementsOf(id) * widthOf(id);
    }
    return {.exchangeBytes = wholeCost(bytes), .cycles = wholeCost(syncCycles + bytes / rate)};
  }

  /// Copies in, one run of each subgraph, and copies out.
  OpCost costOfCall(const Op& op) {
    const double rate = tileExchangeBytes * static_cast<double>(graph_.device().tilesPerIpu);
    OpCost cost = transfer(op.inputs, rate);
    cost += transfer(op.outputs, rate);
    for (const auto& [name, body] : subgraphsOf(op)) {
      const auto [known, isNew] = bodies_.try_emplace(body.get());
      if (isNew) {
        known->second = estimateCosts(*body).total;
      }
      cost += known->second;
    }
    return cost;
  }

  double countMoved(MappingId from, MappingId to) {
    const auto [known, isNew] = moved_.try_emplace({from, to});
    if (isNew) {
      known->second = reader_.countMoved(from, to).value_or(map_.mappings.elements(from));
    }
    return static_cast<double>(known->second);
  }

  /// In bytes. Only a Pad can put what it carries on other tiles.
  double movedByView(const Op& op) {
    double moved = 0;
    if (op.is("Pad") && op.attributes.string("mode") == "constant") {
      for (const Transfer& block : op.def->transfers({graph_, op})) {
        moved += countMoved(map_.mappings.view(map_[op.inputs[0]], block.from),
                            map_.mappings.view(map_[op.outputs[0]], block.to));
      }
    }
    return moved * widthOf(op.outputs[0]);
  }

  /// How many elements of `input` travel to the tiles of the op's first output.
  double movedTo(const Op& op, TensorId input, bool isProduct) {
    const TensorId output = op.outputs[0];
    const bool pointwise = op.def->elementwise || op.def->updatesState;
    if (pointwise && elementsOf(input) == elementsOf(output)) {
      return countMoved(map_[input], map_[output]);
    }
    const TileShares& computed = reader_.shares(map_[output]);
    const TileShares& held = reader_.shares(map_[input]);
    const double copies = isProduct ? std::sqrt(static_cast<double>(computed.size())) : 1;
    const double perResult = pointwise ? 1 : copies * elementsOf(input) / elementsOf(output);
    double moved = 0;
    for (const auto& [tile, elements] : computed) {
      const double needed =
          std::min(elementsOf(input), std::round(perResult * static_cast<double>(elements)));
      moved += std::max(0.0, needed - static_cast<double>(shareOf(held, tile)));
    }
    return moved;
  }

  const Graph& graph_;
  /// A copy, which takes the mappings of the parts that a Pad carries.
  TileMap map_;
  MappingReader reader_;
  std::map<std::pair<MappingId, MappingId>, int64_t> moved_;
  std::unordered_map<const Graph*, OpCost> bodies_;
};

} // namespace

CostEstimate estimateCosts(const Graph& graph) {
  CostModel model(graph);
  CostEstimate estimate{.ops = std::vector<OpCost>(graph.opIdLimit())};
  Ints busy(graph.device().ipus);
  for (const OpId id : graph.ops()) {
    const OpCost cost = estimate.ops[indexOf(id)] = model.costOf(graph[id]);
    estimate.total.exchangeBytes += cost.exchangeBytes;
    busy[graph.stages() > 0 ? graph[id].ipu() : 0] += cost.cycles;
  }
  estimate.total.cycles = std::ranges::max(busy);
  return estimate;
}

} // namespace graphspec
