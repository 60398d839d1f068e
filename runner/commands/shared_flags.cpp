#include "runner/commands/shared_flags.hpp"

#include "runner/check/spec_form.hpp"
#include "runner/workers/available_cpus.hpp"
#include "runner/workers/ranks.hpp"

namespace graphspec::runner {
namespace {

constexpr int maxThreads = 1024;

void chooseEngine(SpecSettings& settings, const std::string& name) {
  constexpr std::string_view prefix = "exec:";
  if (name.starts_with(prefix) && name != prefix) {
    settings.tools.command = name.substr(prefix.size());
  } else {
    settings.overrides.emplace_back(fmt::format("engine={}", engineName(engineNamed(name, {}))));
  }
}

/// `KEY=VALUE` for each key with a few values, and `KEY=` for the others.
Strings assignments() {
  Strings all;
  for (const auto& [path, field] : keyPathsOf(specForm())) {
    if (path.contains('*') || field.form.admitsTables()) {
      continue;
    }
    std::vector<std::string_view> words = field.form.words;
    if (field.form.booleans) {
      words.insert(words.end(), {"true", "false"});
    }
    if (words.empty()) {
      words.emplace_back();
    }
    for (const std::string_view word : words) {
      all.push_back(fmt::format("{}={}", path, word));
    }
  }
  return all;
}

} // namespace

Strings engineWords() {
  const Form engines = engineForm();
  return {engines.words.begin(), engines.words.end()};
}

Flag ortLibraryFlag(ExternalTools& tools) {
  return {"--ort-lib", "FILE", "Another build of ONNX Runtime", into(tools.ortLibrary)};
}

std::vector<Flag> specFlags(SpecSettings& settings) {
  return {
      {.names = "--set",
       .value = "KEY=VALUE",
       .help = "Change any spec key; VALUE is TOML, or else a string",
       .take = [&settings](const std::string& assignment) { settings.overrides.emplace_back(assignment); },
       .repeats = true,
       .values = assignments},
      {.names = "--engine",
       .value = "NAME",
       .help = "The engine under test: graphspec, onnxruntime or 'exec:CMD {input} {output}'",
       .take = std::bind_front(chooseEngine, std::ref(settings)),
       .values = engineWords},
      ortLibraryFlag(settings.tools),
      {.names = "--allow-dropped-inputs",
       .help = "Let an exec: command remove unused inputs from a model",
       .take = [&settings](const std::string&) { settings.tools.allowsDroppedInputs = true; }},
      {"--threads", "N", "Threads for each model's kernels (default 1)",
       into(settings.threads, 1, maxThreads)},
  };
}

std::vector<Flag> choiceFlags(CaseChoice& choice) {
  std::vector<Flag> flags = specFlags(choice.spec);
  flags.insert(flags.begin(), {"--case", "GLOB", "Pick among a spec's cases", into(choice.glob)});
  return flags;
}

Flag fileFlag(std::string& file) {
  return {.names = "FILE",
          .help = "A model, a spec or a backend-test folder",
          .take = into(file),
          .required = true};
}

Flag jobsFlag(unsigned& jobs) {
  static const unsigned cpuCount = countAvailableCpus();
  jobs = std::max(cpuCount / ranksOnThisMachine(), 1U);
  return {"-j,--jobs", "N", "Cases to run at once (default: one for each available CPU)",
          into(jobs, 1, maxThreads)};
}

std::vector<Flag> limitFlags(WorkerLimits& limits, ExternalTools& tools) {
  // An `exec:` command is stopped just before its case would be, so that its output can be shown.
  const auto limitCommand = [&] { tools.commandSeconds = 0.9 * limits.seconds; };
  limitCommand();
  return {
      {"--timeout", "S", fmt::format("Fail a case after this many seconds (default {})", limits.seconds),
       [&limits, limitCommand](const std::string& text) {
         into(limits.seconds, 0.001, 1e6)(text);
         limitCommand();
       }},
      {"--max-memory", "MIB",
       "Fail a case that holds more MiB (default: 3/4 of the RAM, the cgroup limit or ulimit -v)",
       [&limits](const std::string& text) {
         into(limits.bytes, 64, size_t{1} << 30)(text);
         limits.bytes <<= 20;
       }},
  };
}

} // namespace graphspec::runner
