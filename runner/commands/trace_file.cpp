#include "runner/commands/trace_file.hpp"

#include "engine/support/file.hpp"

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

namespace graphspec::runner {
namespace {

/// A long training run would otherwise fill the memory, and then the viewer's.
constexpr size_t mostTracedKernels = 200'000;

} // namespace

PassObserver Trace::observePasses(PassObserver next) {
  passStart_ = Clock::now();
  return [this, next = std::move(next)](const PassRun& run, const Graph& graph) {
    const Clock::time_point verified = Clock::now();
    const Clock::time_point end =
        passStart_ + std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(run.seconds));
    spans_.push_back(
        {.name = std::string(run.pass),
         .category = "pass",
         .start = passStart_,
         .end = end,
         .details = {{"changed", fmt::to_string(run.changed)}, {"ops", fmt::to_string(graph.ops().size())}}});
    spans_.push_back({.name = "verify", .category = "verifier", .start = end, .end = verified});
    if (next) {
      next(run, graph);
    }
    passStart_ = Clock::now();
  };
}

KernelObserver Trace::observeKernels() {
  return [this](const KernelRun& run) {
    if (++kernels_ > mostTracedKernels) {
      return;
    }
    Strings types;
    Strings names;
    for (const Op* op : run.ops) {
      types.push_back(op->typeName());
      names.push_back(op->name);
    }
    spans_.push_back({.name = types.empty() ? "copy" : fmt::to_string(fmt::join(types, " + ")),
                      .category = "op",
                      .start = run.start,
                      .end = run.end,
                      .details = {{"ops", fmt::to_string(fmt::join(names, ", "))},
                                  {"ipu", fmt::to_string(run.ipu)},
                                  {"batch", fmt::to_string(run.batch)}},
                      .track = 1 + run.ipu});
  };
}

void Trace::write(const std::string& path) const {
  if (kernels_ > mostTracedKernels) {
    fmt::print(stderr, "note: the trace has the first {} of {} kernel runs\n", mostTracedKernels, kernels_);
  }
  const auto microseconds = [](Clock::duration time) {
    return std::chrono::duration<double, std::micro>(time).count();
  };
  std::string text = R"({"traceEvents": [)";
  std::string_view separator = "\n";
  for (const Span& span : spans_) {
    // "X" is an event that has both its start and its length.
    nlohmann::json event{{"name", span.name},
                         {"cat", span.category},
                         {"ph", "X"},
                         {"ts", microseconds(span.start - origin_)},
                         {"dur", microseconds(span.end - span.start)},
                         {"pid", 1},
                         {"tid", 1 + span.track}};
    for (const auto& [name, value] : span.details) {
      event["args"][name] = value;
    }
    text += std::exchange(separator, ",\n");
    text += event.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  }
  writeFile(path, text + "\n]}\n");
}

Flag traceFlag(std::string& path) {
  return {"--trace", "FILE", "Write a timeline in the Chrome trace format, for Perfetto",
          intoOutputPath(path)};
}

} // namespace graphspec::runner
