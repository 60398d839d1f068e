#include "runner/timing/baseline.hpp"

#include "engine/support/file.hpp"
#include "runner/diagnostics/text.hpp"
#include "runner/timing/timers.hpp"

#include <nlohmann/json.hpp>

namespace graphspec::runner {
namespace {

/// Google Benchmark's `json_schema_version`. Its older releases wrote none.
constexpr double baselineFormat = 1;

double secondsOfRow(const nlohmann::json& row, const Timing& timing) {
  static const std::map<std::string, double> units{{"ns", 1e-9}, {"us", 1e-6}, {"ms", 1e-3}, {"s", 1}};
  const auto unit = units.find(row.at("time_unit").get<std::string>());
  const auto time = row.at(timing.needsWallTime ? "real_time" : "cpu_time").get<double>();
  if (unit == units.end() || time < 0) {
    fail("a time is negative or has an unknown unit");
  }
  return time * unit->second;
}

/// Of the benchmarks in `timings`, by name.
std::map<std::string, std::vector<double>> readSamples(const nlohmann::json& report, const Timings& timings) {
  std::map<std::string, std::vector<double>> samples;
  for (const nlohmann::json& row : report.at("benchmarks").get_ref<const nlohmann::json::array_t&>()) {
    const auto timing =
        timings.find(row.at(row.contains("run_name") ? "run_name" : "name").get<std::string>());
    if (timing != timings.end() && !row.value("error_occurred", false) && !row.value("skipped", false) &&
        row.value("aggregate_name", "median") == "median") {
      samples[timing->first].push_back(secondsOfRow(row, timing->second));
    }
  }
  return samples;
}

} // namespace

Baseline::Baseline(std::string path, double maxSlowdown, const Timings& timings)
    : path_(std::move(path)), maxSlowdown_(maxSlowdown) {
  const std::string text = blaming({}, [&] { return readFile(path_); });
  try {
    const auto report = nlohmann::json::parse(text);
    if (const double format = report.value("/context/json_schema_version"_json_pointer, baselineFormat);
        format != baselineFormat) {
      invalid({}, "the baseline {} has format {}, but this version reads only format {}", path_, format,
              baselineFormat);
    }
    for (auto& [name, samples] : readSamples(report, timings)) {
      seconds_[name] = medianOf(std::move(samples));
    }
  } catch (const SpecError&) {
    throw;
  } catch (const std::exception& error) {
    invalid({}, "the baseline {} is not Google Benchmark's JSON: {}", path_, error.what());
  }
  if (seconds_.empty()) {
    invalid({},
            "the baseline {} has no time for any of these benchmarks; their names start with FILE as it is "
            "written",
            path_);
  }
}

size_t Baseline::countCompared(const Timings& timings) const {
  return static_cast<size_t>(std::ranges::count_if(
      seconds_, [&](const auto& entry) { return timings.at(entry.first).seconds.has_value(); }));
}

Strings Baseline::findSlower(const Timings& timings) const {
  if (countCompared(timings) == 0) {
    invalid({}, "the baseline {} has no time for any of the benchmarks that ran", path_);
  }
  Strings slower;
  for (const auto& [name, before] : seconds_) {
    const Timing& timing = timings.at(name);
    if (timing.seconds > before + std::max(before * maxSlowdown_, timing.resolution)) {
      slower.push_back(name);
    }
  }
  return slower;
}

std::string Baseline::describe(const Timings& timings) const {
  const Strings slower = findSlower(timings);
  std::string text;
  for (const std::string& name : slower) {
    const double before = seconds_.at(name);
    const double now = timings.at(name).seconds.value_or(0);
    text += fmt::format("SLOWER {}: {:.1f} us, was {:.1f} us (+{:.0f}%)\n", onOneLine(name), now * 1e6,
                        before * 1e6, 100 * (now / before - 1));
  }
  const size_t compared = countCompared(timings);
  text += fmt::format("{} of {} slower than {} by over {:g}%", slower.size(), compared, path_,
                      100 * maxSlowdown_);
  const auto timed = static_cast<size_t>(
      std::ranges::count_if(timings, [](const auto& entry) { return entry.second.seconds.has_value(); }));
  return text + (timed > compared ? fmt::format(", and {} not in it\n", timed - compared) : "\n");
}

} // namespace graphspec::runner
