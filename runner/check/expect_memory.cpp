#include "engine/device/tile_memory.hpp"
#include "runner/check/expectations.hpp"
#include "runner/check/op_notes.hpp"
#include "runner/diagnostics/text.hpp"
#include "runner/spec/bound.hpp"

#include <fmt/ranges.h>

namespace graphspec::runner {
namespace {

constexpr size_t maxTensorsShown = 8;
/// 1 PiB, which is 1,024 tensors of the largest size that compiles.
constexpr int64_t maxMemoryBytes = int64_t{1} << 50;

/// The op at the peak, and the largest tensors that are live there.
std::vector<Note> notesOnPeak(const Graph& graph, const MemoryPlan& plan) {
  if (plan.peakBytes == 0) {
    return {};
  }
  const auto step = static_cast<size_t>(std::ranges::max_element(plan.liveBytes) - plan.liveBytes.begin());
  std::vector<MemoryPlan::Allocation> live = plan.allocations;
  std::erase_if(live,
                [&](const auto& each) { return each.lifetime.first > step || each.lifetime.last < step; });
  std::ranges::stable_sort(live, std::greater(), [](const auto& each) { return each.lifetime.bytes; });
  Strings shown;
  for (const auto& [tensor, lifetime] : std::span(live).first(std::min(live.size(), maxTensorsShown))) {
    shown.push_back(fmt::format("{} ({} bytes)", graph[tensor].name, lifetime.bytes));
  }
  return {noteOn(graph, plan.schedule[step], "at"),
          {"live", fmt::format("{}{}", fmt::join(shown, ", "), live.size() > shown.size() ? ", ..." : "")}};
}

/// A table of `memory` while it is read.
struct MemoryScope {
  Block& block;
  /// Unset for the whole device.
  std::optional<int64_t> ipu;
};

struct Measurement {
  int64_t bytes;
  std::vector<Note> notes;
};

Measurement measurePeak(const Graph& graph, std::optional<int64_t> ipu) {
  const MemoryPlan plan = planMemory(graph, ipu);
  return {.bytes = plan.peakBytes, .notes = notesOnPeak(graph, plan)};
}

Measurement measureFullestTile(const Graph& graph, std::optional<int64_t> ipu) {
  const std::vector<IpuMemory> ipus = measureTileMemory(graph, planMemory(graph));
  const size_t chosen = ipu ? static_cast<size_t>(*ipu) : fullestIpu(ipus);
  return {.bytes = ipus[chosen].maxTileBytes,
          .notes = {{"found", describeFullestTile(graph, chosen, ipus[chosen])}}};
}

FailureCondition makeMemoryCondition(const Entry& entry, const Bound& bound, const MemoryScope& scope) {
  FailureCondition condition{.span = entry.span(),
                             .constantReason = explainIfAlwaysTrue(bound, entry.key, maxMemoryBytes)};
  // A bound equal to `tile_bytes` states that the program fits, and checks the compiler's own test of that.
  if (const std::optional<int64_t> capacity = scope.block.testCase.config.device.tileBytes;
      entry.key == "max_tile_bytes" && capacity && bound.acceptsAllUpTo(*capacity + 1)) {
    condition.constantReason =
        explainIfAlwaysTrue(bound, "max_tile_bytes, which device.tile_bytes limits,", *capacity);
  }
  if (bound.admits(0)) {
    condition.requirements.add({Capability::Ipu, scope.ipu.value_or(0)});
    if (entry.key == "peak_bytes") {
      condition.requirements.add({Capability::Ops});
    }
  }
  return condition;
}

template <Measurement (*Measure)(const Graph&, std::optional<int64_t>)>
void readMemoryBound(const Entry& entry, MemoryScope& scope) {
  const Bound bound(entry.value);
  scope.block.addFailureCondition(makeMemoryCondition(entry, bound, scope));
  scope.block.add(
      entry.span(), Needs::Decisions,
      [bound, span = entry.span(), key = entry.key, ipu = scope.ipu](const Inspection& inspection) {
        auto [bytes, notes] = Measure(inspection.graph, ipu);
        if (!bound.admits(bytes)) {
          inspection.refute(span,
                            fmt::format("expected {} {}{}, found {}", key, bound.text(),
                                        ipu ? fmt::format(" on IPU {}", *ipu) : "", bytes),
                            std::move(notes));
        }
      });
}

const Key<MemoryScope> peakBytesKey{"peak_bytes", amountForm,
                                    "A bound on the bytes of live tensors that ops produce.",
                                    readMemoryBound<measurePeak>};
const Key<MemoryScope> maxTileBytesKey{"max_tile_bytes", amountForm,
                                       "A bound on all that the fullest tile holds.",
                                       readMemoryBound<measureFullestTile>};
const Keys<MemoryScope> ipuMemoryKeys{"memory key", {peakBytesKey, maxTileBytesKey}};

void readIpuMemory(const Entry& entry, MemoryScope& whole) {
  const int64_t ipus = whole.block.testCase.config.device.ipus;
  for (const Entry& each : entriesOf(entry)) {
    MemoryScope scope{.block = whole.block, .ipu = parseNumber<int64_t>(each.key)};
    if (!scope.ipu || *scope.ipu < 0 || *scope.ipu >= ipus) {
      invalid(each.keySpan, "the device has no IPU '{}'; it has {}, numbered from 0", each.key,
              counted(ipus, "IPU"));
    }
    if (!entriesOf(each).empty()) {
      ipuMemoryKeys.read(each.value, scope);
    }
  }
}

const Keys<MemoryScope> memoryKeys{"memory key",
                                   {peakBytesKey,
                                    maxTileBytesKey,
                                    {"ipu", form::table<form::of<ipuMemoryKeys>>,
                                     "N = { peak_bytes, max_tile_bytes }, for one IPU.", readIpuMemory}}};

} // namespace

Form memoryForm() { return memoryKeys.form(); }

void readMemory(const Entry& entry, Block& block) {
  if (!entriesOf(entry).empty()) {
    MemoryScope scope{.block = block};
    memoryKeys.read(entry.value, scope);
  }
}

} // namespace graphspec::runner
