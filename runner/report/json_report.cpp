#include "runner/report/json_report.hpp"

#include "runner/report/json_text.hpp"

#include <cmath>

namespace graphspec::runner {
namespace {

constexpr int reportVersion = 1;

double toMicrosecond(double seconds) { return std::round(seconds * 1e6) / 1e6; }

} // namespace

void JsonReport::add(const ReportEntry& entry) {
  OrderedJson json = objectWithRoom(7);
  json["name"] = entry.name;
  json["spec"] = entry.spec;
  json["status"] = toString(entry.status);
  json["seconds"] = toMicrosecond(entry.seconds);
  if (!entry.reason.empty()) {
    json["reason"] = entry.reason;
  }
  if (!entry.rerun.empty()) {
    json["rerun"] = entry.rerun;
  }
  for (const Diagnostic& failure : entry.failures) {
    json["failures"].push_back(toJson(failure));
  }
  cases_ += cases_.empty() ? "\n" : ",\n";
  cases_ += jsonText(json);
}

std::string JsonReport::finish(const StatusCounts& counts, double seconds, bool interrupted) const {
  OrderedJson summary = {{"passed", counts.passed},
                         {"failed", counts.failed},
                         {"skipped", counts.skipped},
                         {"invalid", counts.invalid},
                         {"seconds", toMicrosecond(seconds)}};
  if (!onnxRuntimeVersion_.empty()) {
    summary["onnxruntime_version"] = onnxRuntimeVersion_;
  }
  if (interrupted) {
    summary["interrupted"] = true;
  }
  return fmt::format("{{\"version\":{},\n\"summary\":{},\n\"cases\":[", reportVersion, jsonText(summary)) +
         cases_ + "\n]}\n";
}

} // namespace graphspec::runner
