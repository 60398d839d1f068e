#include "engine/support/file.hpp"
#include "runner/commands/commands.hpp"
#include "runner/commands/output_file.hpp"
#include "runner/commands/shared_flags.hpp"
#include "runner/timing/baseline.hpp"
#include "runner/timing/timers.hpp"

#include <deque>
#include <ranges>
#include <sstream>

namespace graphspec::runner {
namespace {

constexpr std::string_view benchExamples =
    R"(Every flag of Google Benchmark works too, written as --benchmark_name=value.

Examples:
  graphspec bench model.onnx --threads 2 --benchmark_filter='/run$'
  graphspec bench spec.toml --benchmark_repetitions=5 --benchmark_out=times.json
  graphspec bench spec.toml --baseline times.json --max-slowdown 10%)";

struct BenchRequest {
  Strings files;
  CaseChoice choice;
  std::optional<std::string> baseline;
  std::optional<double> maxSlowdownPercent;
  /// For Google Benchmark.
  Strings flags;
};

constexpr double defaultMaxSlowdownPercent = 10;
/// A benchmark is slower than its baseline only if it is so this many more times.
constexpr int confirmations = 10;
/// In seconds. A pass is timed once in each compile, with caches as the pass before left them.
constexpr double passResolution = 50e-6;

/// What the last flag with this prefix says.
std::string valueOfFlag(const Strings& flags, std::string_view prefix) {
  const auto last =
      std::ranges::find_last_if(flags, [&](const auto& flag) { return flag.starts_with(prefix); });
  return last.empty() ? "" : last.front().substr(prefix.size());
}

std::unique_ptr<benchmark::BenchmarkReporter> makeFileReporter(const std::string& format,
                                                               std::ostream& stream) {
  std::unique_ptr<benchmark::BenchmarkReporter> reporter;
  if (format == "csv") {
    BENCHMARK_DISABLE_DEPRECATED_WARNING
    reporter = std::unique_ptr<benchmark::BenchmarkReporter>(new benchmark::CSVReporter);
    BENCHMARK_RESTORE_DEPRECATED_WARNING
  } else if (format == "console") {
    reporter = std::make_unique<benchmark::ConsoleReporter>(benchmark::ConsoleReporter::OO_None);
  } else {
    reporter = std::make_unique<benchmark::JSONReporter>();
  }
  reporter->SetOutputStream(&stream);
  reporter->SetErrorStream(&stream);
  return reporter;
}

class Bench {
public:
  void add(const std::string& file, const CaseChoice& choice) {
    const ChosenCases& cases = files_.emplace_back(file, choice);
    const std::vector<SizedCase> sizes = findSizes(cases.spec(), cases.indices());
    for (size_t position = 0; position < cases.size(); ++position) {
      const Case testCase = cases.read(position);
      if (testCase.skip) {
        continue;
      }
      const auto addTimer = [&](const std::string& suffix, Timer timer, bool isPass) {
        Timing& timing = timings_[testCase.name + suffix];
        timing.needsWallTime = testCase.config.threads > 1 || testCase.engine.kind == EngineKind::Exec;
        timing.resolution = isPass ? passResolution : 0;
        if (!sizes.empty()) {
          timing.sized = {sizes[position].family + suffix, sizes[position].size};
        }
        enlist(benchmarks_.emplace_back(testCase.name + suffix, Place(&cases, position), std::move(timer),
                                        isPass));
      };
      addTimer("/compile", &TimedCase::timeCompile, false);
      for (const std::string_view pass : engineOf(testCase).timedPasses(testCase.engine.tools)) {
        addTimer(
            fmt::format("/pass/{}", pass),
            [pass](TimedCase& timed, benchmark::State& state) { timed.timePass(pass, state); }, true);
      }
      if (testCase.runs) {
        addTimer("/run", &TimedCase::timeRun, false);
      }
    }
  }

  /// From now on, Google Benchmark knows only these.
  void keepOnly(const Strings& sortedNames) {
    benchmark::ClearRegisteredBenchmarks();
    for (const Benchmark& each : benchmarks_) {
      if (std::ranges::binary_search(sortedNames, each.name)) {
        enlist(each);
      }
    }
  }

  [[nodiscard]] Timings& timings() { return timings_; }
  [[nodiscard]] bool failed() const { return failed_; }

private:
  using Timer = std::function<void(TimedCase&, benchmark::State&)>;
  using Place = std::pair<const ChosenCases*, size_t>;
  struct Benchmark {
    std::string name;
    Place place;
    Timer timer;
    bool isPass;
  };

  void enlist(const Benchmark& each) {
    auto* entry =
        benchmark::RegisterBenchmark(each.name, [this, &each](benchmark::State& state) { run(each, state); });
    entry->Unit(benchmark::kMicrosecond);
    if (each.isPass) {
      entry->UseManualTime()->Iterations(1);
    }
  }

  void run(const Benchmark& each, benchmark::State& state) {
    if (!loaded_ || loadedPlace_ != each.place) {
      loaded_.reset();
      loaded_.emplace(each.place.first->read(each.place.second));
      loadedPlace_ = each.place;
    }
    if (const auto fault = attempt(loaded_->testCase(), "timing", [&] { each.timer(*loaded_, state); })) {
      state.SkipWithError(fault->diagnostic.message);
      failed_ = true;
    }
  }

  std::deque<ChosenCases> files_;
  std::deque<Benchmark> benchmarks_;
  Timings timings_;
  /// Only one case is in memory at a time.
  std::optional<TimedCase> loaded_;
  Place loadedPlace_;
  bool failed_ = false;
};

void passFlags(Strings arguments) {
  static std::string program = "graphspec"; // Google Benchmark keeps the pointer.
  std::vector<char*> pointers{program.data()};
  pointers.append_range(arguments | std::views::transform([](std::string& each) { return each.data(); }));
  int count = static_cast<int>(pointers.size());
  pointers.push_back(nullptr);
  // On a bad value Google Benchmark prints its help and exits with success, unless this exits first.
  benchmark::Initialize(&count, pointers.data(), [] {
    benchmark::PrintDefaultHelp();
    std::exit(std::to_underlying(ExitStatus::Invalid));
  });
  if (count > 1) {
    invalid({}, "Google Benchmark does not know the flag '{}'; its flags are written --name=value",
            pointers[1]);
  }
}

/// Noise only ever adds time, so one quick sample clears a benchmark.
bool isSlowerThan(const Baseline& baseline, Bench& bench) {
  passFlags(
      {"--benchmark_out=", "--benchmark_filter=.", "--benchmark_repetitions=1", "--benchmark_min_time=0.1s"});
  Strings slower = baseline.findSlower(bench.timings());
  for (int round = 0; round < confirmations && !slower.empty(); ++round) {
    bench.keepOnly(slower);
    TimingReporter silent(bench.timings(), nullptr);
    benchmark::RunSpecifiedBenchmarks(&silent);
    slower = baseline.findSlower(bench.timings());
  }
  fmt::print(stderr, "{}", baseline.describe(bench.timings()));
  return !slower.empty();
}

ExitStatus runBenchmarks(const BenchRequest& request) {
  if (request.maxSlowdownPercent && !request.baseline) {
    invalid({}, "--max-slowdown needs --baseline");
  }
  passFlags(request.flags);
  const std::string output = valueOfFlag(request.flags, "--benchmark_out=");
  refuseSpecOrModel(output);
  const std::string outputFile = prepareOutputFile(output);
  if (!outputFile.empty()) {
    // Google Benchmark would empty the file first, and would not notice a full disk.
    passFlags({"--benchmark_out=/dev/null"});
  }
  Bench bench;
  for (const std::string& file : request.files) {
    bench.add(file, request.choice);
  }
  std::optional<Baseline> baseline;
  if (request.baseline) {
    baseline.emplace(*request.baseline, request.maxSlowdownPercent.value_or(defaultMaxSlowdownPercent) / 100,
                     bench.timings());
  }
  std::ostringstream report;
  const auto format = makeFileReporter(valueOfFlag(request.flags, "--benchmark_out_format="), report);
  TimingReporter file(bench.timings(), format.get());
  TimingReporter display(bench.timings(), benchmark::CreateDefaultDisplayReporter());
  if (benchmark::RunSpecifiedBenchmarks(&display, outputFile.empty() ? nullptr : &file) == 0) {
    invalid({}, "no benchmark is selected");
  }
  if (!report.view().empty()) {
    writeFile(outputFile, report.view());
  }
  const bool failed = bench.failed() || (baseline && isSlowerThan(*baseline, bench));
  benchmark::Shutdown();
  return failed ? ExitStatus::Failure : ExitStatus::Success;
}

Take intoPercentage(std::optional<double>& percent) {
  return [&percent](const std::string& text) {
    if (!text.ends_with('%')) {
      fail("expected a percentage such as 10%, found '{}'", text);
    }
    into(percent.emplace(), 0, 1e6)(text.substr(0, text.size() - 1));
  };
}

} // namespace

Command benchCommand() {
  const auto request = std::make_shared<BenchRequest>();
  Command command{.name = "bench",
                  .help = "Time compiling, each pass, and running",
                  .examples = benchExamples,
                  .run = [request] { return runBenchmarks(*request); }};
  command.add({{.names = "FILE",
                .help = "Models, specs or backend-test folders",
                .take = into(request->files),
                .required = true,
                .repeats = true}});
  command.add({{"--baseline", "FILE", "Exit with 1 if slower than this JSON of an earlier run",
                [request](const std::string& path) { request->baseline = path; }},
               {"--max-slowdown", "N%", "How much slower is allowed (default 10%)",
                intoPercentage(request->maxSlowdownPercent)}});
  command.add(choiceFlags(request->choice));
  command.claim = [request](const std::string& argument) {
    const bool claimed = argument.starts_with("--benchmark_") || argument.starts_with("--v=");
    if (claimed) {
      request->flags.push_back(argument);
    }
    return claimed;
  };
  return command;
}

} // namespace graphspec::runner
