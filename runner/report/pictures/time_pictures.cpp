#include "engine/device/cost.hpp"
#include "runner/diagnostics/text.hpp"
#include "runner/report/pictures/subject.hpp"

#include <map>
#include <ranges>

namespace graphspec::runner {
namespace {

constexpr int64_t maxBatchesDrawn = 12;
/// With more ops than this, a span is a section of the step and not one op.
constexpr size_t maxOpSpans = 400;

struct TimelineSpan {
  int64_t start = 0;
  int64_t end = 0;
  std::string label;
  std::string detail;
  /// Spans of one series have one colour.
  int64_t series = 0;
  bool marked = false;
};

struct TimelineLane {
  std::string name;
  std::vector<TimelineSpan> spans;
};

OrderedJson timelineOf(std::string title, std::string_view unit, const std::vector<TimelineLane>& lanes) {
  OrderedJson json = {{"title", std::move(title)}, {"unit", unit}, {"lanes", OrderedJson::array()}};
  for (const TimelineLane& lane : lanes) {
    OrderedJson spans = OrderedJson::array();
    for (const TimelineSpan& span : lane.spans) {
      spans.push_back({{"start", span.start},
                       {"end", span.end},
                       {"label", span.label},
                       {"detail", span.detail},
                       {"series", span.series},
                       {"marked", span.marked}});
    }
    json["lanes"].push_back({{"name", lane.name}, {"spans", std::move(spans)}});
  }
  return json;
}

/// In cycle c, stage s works on batch c - s.
OrderedJson pipelineTimeline(const PictureSubject& subject) {
  struct Stage {
    int64_t ipu = 0;
    size_t ops = 0;
    bool marked = false;
  };
  std::map<int64_t, Stage> stages;
  bool updates = false;
  for (const OpId id : subject.plan.schedule) {
    const Op& op = subject.graph[id];
    updates = updates || op.section == Section::Update;
    if (const std::optional<int64_t> number = op.placement().stage) {
      Stage& stage = stages[*number];
      stage = {.ipu = op.ipu(), .ops = stage.ops + 1, .marked = stage.marked || subject.isMarked(id)};
    }
  }
  // An update waits for the pipeline to drain.
  const int64_t batches =
      subject.config.options.accumulation * (updates ? 1 : subject.config.dataflow.batchesPerStep);
  std::vector<TimelineLane> lanes;
  for (const auto& [number, stage] : stages) {
    TimelineLane& lane = lanes.emplace_back(fmt::format("stage {}, IPU {}", number, stage.ipu));
    for (int64_t batch = 0; batch < std::min(batches, maxBatchesDrawn); ++batch) {
      lane.spans.push_back(
          {.start = number + batch,
           .end = number + batch + 1,
           .label = fmt::to_string(batch),
           .detail = fmt::format("batch {} in stage {}: {}", batch, number, counted(stage.ops, "op")),
           .series = batch,
           .marked = stage.marked});
    }
  }
  const std::string drawn = batches > maxBatchesDrawn ? fmt::format("the first {} of ", maxBatchesDrawn) : "";
  return timelineOf(fmt::format("{}, with {}{} batch{}", counted(subject.graph.stages(), "pipeline stage"),
                                drawn, batches, batches == 1 ? "" : "es"),
                    "pipeline cycle", lanes);
}

/// The phase of an op, or else its section of a training step.
std::pair<int64_t, std::string> partOfStep(const Op& op) {
  if (const std::optional<int64_t> phase = op.placement().phase) {
    return {*phase, fmt::format("phase {}", *phase)};
  }
  switch (op.section) {
  case Section::Forward: return {0, "forward"};
  case Section::Recomputed:
  case Section::Backward: return {1, "backward"};
  case Section::Update: return {2, "update"};
  }
  std::unreachable();
}

/// Ops run one after another. Each IPU has a lane for each part of the step, or one for all its phases.
OrderedJson serialTimeline(const PictureSubject& subject) {
  const Graph& graph = subject.graph;
  const std::vector<OpId>& schedule = subject.plan.schedule;
  const CostEstimate costs = graph.tileMap() != nullptr ? estimateCosts(graph) : CostEstimate();
  const bool inCycles = costs.total.cycles > 0;
  const bool phased =
      std::ranges::any_of(schedule, [&](OpId id) { return graph[id].placement().phase.has_value(); });
  const bool byOp = !phased && schedule.size() <= maxOpSpans;

  std::map<std::pair<int64_t, int64_t>, TimelineLane> lanes;
  int64_t now = 0;
  for (const OpId id : schedule) {
    const Op& op = graph[id];
    const auto [series, part] = partOfStep(op);
    TimelineLane& lane = lanes[{op.ipu(), phased ? 0 : series}];
    lane.name = phased ? fmt::format("IPU {}", op.ipu()) : fmt::format("{}, IPU {}", part, op.ipu());
    if (byOp || lane.spans.empty() || lane.spans.back().series != series) {
      lane.spans.push_back({.start = now,
                            .label = byOp ? op.typeName() : part,
                            .detail = byOp ? fmt::format("{}@{}", op.typeName(), op.name) : part,
                            .series = series});
    }
    TimelineSpan& span = lane.spans.back();
    span.end = now += inCycles ? costs.ops[indexOf(id)].cycles : 1;
    span.marked = span.marked || subject.isMarked(id);
  }
  const auto values = std::views::values(lanes);
  return timelineOf(phased ? "Execution phases" : "One batch, with no stages or phases",
                    inCycles ? "estimated cycle" : "step", {values.begin(), values.end()});
}

} // namespace

OrderedJson timelinePicture(const PictureSubject& subject) {
  if (subject.plan.schedule.empty()) {
    return nullptr;
  }
  return subject.graph.stages() > 0 ? pipelineTimeline(subject) : serialTimeline(subject);
}

OrderedJson passesPicture(std::span<const PassRun> runs) {
  std::vector<PassRun> totals;
  for (const PassRun& run : runs) {
    const auto found = std::ranges::find(totals, run.pass, &PassRun::pass);
    PassRun& total = found != totals.end() ? *found : totals.emplace_back(run.pass);
    total.seconds += run.seconds;
    total.changed = total.changed || run.changed;
  }
  OrderedJson passes;
  for (const PassRun& total : totals) {
    passes.push_back({{"name", total.pass}, {"seconds", total.seconds}, {"changed", total.changed}});
  }
  return passes;
}

} // namespace graphspec::runner
