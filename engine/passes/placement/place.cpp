#include "engine/analysis/order.hpp"
#include "engine/passes/placement/automatic.hpp"
#include "engine/passes/placement/placement.hpp"

namespace graphspec::passes {
namespace {

using PlacementField = std::optional<int64_t> Placement::*;

constexpr int64_t maxPhases = 1 << 16;

void checkPlacementOptions(const Options& options) {
  const bool phased = options.sharding == "phases";
  if (options.pipeline && (phased || options.sharding == "off")) {
    fail(R"(pipeline cannot be combined with sharding = "{}"; use "manual" or "auto")", options.sharding);
  }
  if (!phased && (options.executionPhases || !options.offload.empty())) {
    fail(R"({} needs sharding = "phases", not "{}")",
         options.executionPhases ? "execution_phases" : "offload", options.sharding);
  }
  if (options.recompute == "pipeline" && (phased || options.sharding == "off")) {
    fail(R"(recompute = "pipeline" needs sharding = "manual" or "auto"; otherwise use recompute = "auto")");
  }
}

class Placer {
public:
  explicit Placer(PassContext& context)
      : context_(context), graph_(context.graph), options_(context.options()), list_(graph_.ops()) {}

  void run() {
    // An annotation counts only in a mode that reads it, so one spec can compare the modes.
    const bool manual = options_.sharding == "manual";
    const bool phased = options_.sharding == "phases";
    for (const OpId id : list_) {
      if (const Op& op = graph_[id];
          op.is("IpuCopy") || op.is("Stash") || op.is("RemoteLoad") || op.is("RemoteStore")) {
        fail("{} was made for a device already; compile the source model instead", describe(op));
      }
      const Placement& asked = graph_[id].placement();
      graph_.place(id, {.ipu = manual || phased ? asked.ipu : std::nullopt,
                        .stage = manual && options_.pipeline ? asked.stage : std::nullopt,
                        .phase = phased ? asked.phase : std::nullopt});
      if (graph_[id].ipu() >= Device::maxIpus) {
        fail("{} is on IPU {}, which is past the limit of {} IPUs", describe(graph_[id]), graph_[id].ipu(),
             Device::maxIpus);
      }
      if (graph_[id].ipu() >= graph_.device().ipus) {
        fail("{} is on IPU {}, but the device has {}; use an IPU below that, or set device.ipus = {}",
             describe(graph_[id]), graph_[id].ipu(), graph_.device().ipus, graph_[id].ipu() + 1);
      }
    }
    if (options_.sharding == "off") {
      return;
    }
    positions_ = positionsIn(graph_, list_);
    floating_ = findFloatingOps(graph_);
    if (phased) {
      assignPhases();
    } else {
      assignIpus();
    }
  }

private:
  void set(OpId id, PlacementField field, int64_t value) {
    Placement placement = graph_[id].placement();
    placement.*field = value;
    graph_.place(id, placement);
  }

  /// Ops that lack `field` take it from their latest producer; floating ones from their earliest reader.
  void spread(PlacementField field) {
    const auto has = [&](OpId id) { return (graph_[id].placement().*field).has_value(); };
    const auto time = [&](OpId id) {
      return std::tuple(graph_[id].placement().phase, graph_[id].placement().stage, positions_[indexOf(id)]);
    };
    for (const OpId id : list_) {
      OpId latest = OpId::None;
      forEachPredecessor(graph_, graph_[id], [&](OpId producer) {
        latest = has(producer) && (latest == OpId::None || time(producer) > time(latest)) ? producer : latest;
      });
      if (!has(id) && (latest != OpId::None || !floating_[indexOf(id)])) {
        set(id, field, latest == OpId::None ? 0 : *(graph_[latest].placement().*field));
      }
    }
    for (size_t index = list_.size(); index-- > 0;) {
      if (const OpId id = list_[index]; !has(id)) {
        const std::vector<OpId> readers = readersOf(graph_, graph_[id]);
        set(id, field,
            readers.empty() ? 0 : *(graph_[std::ranges::min(readers, {}, time)].placement().*field));
      }
    }
  }

  void requireForwardFlow(PlacementField field, std::string_view unit) const {
    for (const OpId id : list_) {
      const Op& op = graph_[id];
      forEachPredecessor(graph_, op, [&](OpId first) {
        const int64_t made = *(graph_[first].placement().*field);
        if (made > *(op.placement().*field)) {
          fail("{1} is in {0} {2}, but reads from {3} in the later {0} {4}; give it a {0} of at least {4}",
               unit, describe(op), *(op.placement().*field), describe(graph_[first]), made);
        }
      });
    }
  }

  void assignPhases() {
    const auto phaseOf = [&](OpId id) { return graph_[id].placement().phase; };
    const auto latest = std::ranges::max_element(list_, {}, phaseOf);
    const std::optional<int64_t> highest = latest == list_.end() ? std::nullopt : phaseOf(*latest);
    if (!highest && !options_.executionPhases) {
      fail(R"(sharding = "phases" needs execution_phases, or ops with a phase)");
    }
    if (options_.executionPhases > maxPhases || highest >= maxPhases) {
      fail("the number of phases is past the limit of {}", maxPhases);
    }
    const int64_t phases = options_.executionPhases ? *options_.executionPhases : *highest + 1;
    if (highest >= phases) {
      fail("{} is in phase {}, but there are {} phases; use a phase below that, or set execution_phases = {}",
           describe(graph_[*latest]), *highest, phases, *highest + 1);
    }
    if (!highest) {
      cutGraph(context_, Balance::Weights, phases, &Placement::phase);
    }
    spread(&Placement::phase);
    requireForwardFlow(&Placement::phase, "phase");
    for (const OpId id : list_) {
      set(id, &Placement::ipu,
          graph_[id].placement().ipu.value_or(*phaseOf(id) % std::min<int64_t>(2, graph_.device().ipus)));
    }
    context_.turningPoint = phases - 1;
  }

  void assignIpus() {
    if (options_.sharding == "auto") {
      cutGraph(context_, Balance::Memory, graph_.device().ipus, &Placement::ipu);
    }
    if (options_.pipeline) {
      assignStages();
    } else {
      spread(&Placement::ipu);
    }
  }

  /// For each stage, an op that says which IPU it is on.
  [[nodiscard]] std::map<int64_t, const Op*> findStageOwners() const {
    std::map<int64_t, const Op*> owners;
    for (const OpId id : list_) {
      const Op& op = graph_[id];
      const Op& owner =
          op.placement().ipu ? *owners.try_emplace(*op.placement().stage, &op).first->second : op;
      if (owner.ipu() != op.ipu()) {
        fail("stage {} has {} on IPU {} and {} on IPU {}; a stage runs on one IPU, so give them different "
             "stages",
             *op.placement().stage, describe(owner), owner.ipu(), describe(op), op.ipu());
      }
    }
    return owners;
  }

  void assignStages() {
    for (const OpId id : list_) {
      if (const Placement& asked = graph_[id].placement(); asked.ipu && !asked.stage) {
        set(id, &Placement::stage, *asked.ipu);
      }
    }
    spread(&Placement::stage);
    requireForwardFlow(&Placement::stage, "stage");

    // Neighbours on one IPU merge. A stage that names no IPU stays on that of the one before.
    const std::map<int64_t, const Op*> owners = findStageOwners();
    std::map<int64_t, int64_t> numbers;
    for (const OpId id : list_) {
      numbers[*graph_[id].placement().stage];
    }
    std::vector<int64_t>& ipus = context_.stageIpus;
    for (auto& [asked, number] : numbers) {
      const int64_t ipu = owners.contains(asked) ? owners.at(asked)->ipu() : ipus.empty() ? 0 : ipus.back();
      if (ipus.empty() || ipus.back() != ipu) {
        ipus.push_back(ipu);
      }
      number = std::ssize(ipus) - 1;
    }
    for (const OpId id : list_) {
      const int64_t stage = numbers[*graph_[id].placement().stage];
      graph_.place(id, {.ipu = ipus[stage], .stage = stage});
    }
    if (context_.isTraining()) {
      addBackwardStages();
    }
    graph_.setStages(ipus.size() > 1 ? std::ssize(ipus) : 0);
  }

  void addBackwardStages() {
    std::vector<int64_t>& ipus = context_.stageIpus;
    const Op* loss = graph_.producerOf(graph_.findTensor(context_.settings.training->loss));
    context_.turningPoint = std::ssize(ipus) - 1;
    if (loss != nullptr && loss->placement().stage != context_.turningPoint) {
      const OpId last = std::ranges::max(list_, {}, [&](OpId id) { return graph_[id].placement().stage; });
      fail("{} is in stage {}, after the loss {} in stage {}; the loss must be in the last forward stage",
           describe(graph_[last]), context_.turningPoint, describe(*loss), *loss->placement().stage);
    }
    for (int64_t stage = context_.turningPoint; stage-- > 0;) {
      ipus.push_back(ipus[stage]);
    }
  }

  PassContext& context_;
  Graph& graph_;
  const Options& options_;
  std::vector<OpId> list_;
  std::vector<size_t> positions_;
  std::vector<bool> floating_;
};

} // namespace

void placeOps(PassContext& context) {
  checkPlacementOptions(context.options());
  Placer(context).run();
  context.isPlaced = context.options().sharding != "off";
  if (context.isPlaced) {
    settlePlacement(context.graph);
  } else {
    placeBodies(context.graph);
  }
}

} // namespace graphspec::passes
