#include "engine/onnx/export.hpp"
#include "engine/session/replicas.hpp"
#include "engine/support/file.hpp"
#include "engine/tensor/npy.hpp"
#include "engine/tensor/value.hpp"
#include "runner/commands/checkpoint_file.hpp"
#include "runner/commands/commands.hpp"
#include "runner/commands/output.hpp"
#include "runner/commands/output_file.hpp"
#include "runner/commands/progress.hpp"
#include "runner/commands/shared_flags.hpp"
#include "runner/commands/trace_file.hpp"
#include "runner/commands/training_data.hpp"
#include "runner/diagnostics/text.hpp"
#include "runner/suite/discovery.hpp"
#include "runner/workers/ranks.hpp"

#include <fmt/ranges.h>

#include <numeric>

namespace graphspec::runner {
namespace {

constexpr std::string_view runExamples = R"(Examples:
  graphspec run model.onnx --input x=x.npy --output-dir out
  graphspec run train.toml --input x=x.npy --input y=y.npy --set training.steps=500 \
      --output-dir out --checkpoint out/state)";

struct RunRequest {
  std::string file;
  CaseChoice choice;
  /// NAME=FILE
  Strings inputs;
  std::string outputDir;
  std::string checkpoint;
  std::string resume;
  std::string trace;
};

constexpr int64_t maxElementsShown = 16;
constexpr size_t maxFileStem = 200;

NamedArrays loadInputs(const Strings& assignments) {
  NamedArrays arrays;
  for (const std::string& assignment : assignments) {
    const size_t equals = assignment.find('=');
    if (equals == std::string::npos) {
      invalid({}, "--input takes NAME=FILE, not '{}'", assignment);
    }
    const std::string name = assignment.substr(0, equals);
    if (!arrays.emplace(name, blaming({}, [&] { return loadArray(assignment.substr(equals + 1)); })).second) {
      invalid({}, "--input gives '{}' twice", name);
    }
  }
  return arrays;
}

std::string summarise(const std::string& name, const Array& array) {
  Strings elements;
  for (int64_t index = 0; index < std::min(array.elements(), maxElementsShown); ++index) {
    elements.push_back(elementToString(array, index));
  }
  return fmt::format("{} : {} = [{}{}]\n", printableName(name), toString(array.type()),
                     fmt::join(elements, ", "), array.elements() > maxElementsShown ? ", ..." : "");
}

/// A tensor's name may be anything, but its file must stay in the folder and be no other's.
std::string fileStem(const std::string& name, const NamedArrays& anchors, std::set<std::string>& taken) {
  std::string plain = onOneLine(name).substr(0, maxFileStem);
  std::ranges::replace(plain, '/', '_');
  std::string stem = plain;
  for (size_t number = 2; (stem != name && anchors.contains(stem)) || !taken.insert(stem).second; ++number) {
    stem = fmt::format("{}_{}", plain, number);
  }
  return stem;
}

void save(const std::string& path, std::string_view bytes) {
  writeFile(path, bytes);
  printOut(fmt::format("wrote {}\n", path));
}

void reportAnchors(const NamedArrays& results, const std::string& folder) {
  const NamedArrays anchors = withEntriesApart(results);
  std::set<std::string> taken;
  for (const auto& [name, array] : anchors) {
    printOut(summarise(name, array));
    if (!folder.empty() && array.type().isTensor()) {
      save(fmt::format("{}/{}.npy", folder, fileStem(name, anchors, taken)), encodeNpy(array));
    }
  }
}

/// The progress line needs the loss. Gives what its anchor's mean is to be divided by.
double anchorLoss(Case& testCase) {
  SessionConfig& config = testCase.config;
  if (!config.dataflow.anchors) {
    std::vector<Anchor> outputs;
    for (const std::string& name : testCase.model().outputs()) {
      outputs.push_back({.tensor = name});
    }
    config.dataflow.anchors = std::move(outputs);
  }
  std::vector<Anchor>& anchors = *config.dataflow.anchors;
  const auto loss = std::ranges::find(anchors, config.training->loss, &Anchor::tensor);
  if (loss == anchors.end()) {
    anchors.push_back({.tensor = config.training->loss});
    return 1;
  }
  return loss->kind == AnchorKind::Sum ? static_cast<double>(config.batchesPerRun()) : 1;
}

double meanOf(const Array& array) {
  const std::vector<double> values = array.toDoubles();
  return std::ranges::fold_left(values, 0.0, std::plus()) / static_cast<double>(values.size());
}

/// Every rank has the same results, and the first shows and saves them.
bool speaksForRanks(const Case& testCase) {
  return testCase.config.collective == nullptr || testCase.config.collective->rank() == 0;
}

ExitStatus train(Case& testCase, const TrainingData& data, const RunRequest& request) {
  std::string checkpointFile;
  std::string modelFile;
  if (speaksForRanks(testCase)) {
    checkpointFile = prepareOutputFile(request.checkpoint);
    modelFile = request.outputDir.empty() ? "" : prepareOutputFile(request.outputDir + "/trained.onnx");
  }
  const double lossDivisor = anchorLoss(testCase);
  const Checkpoint start =
      request.resume.empty() ? Checkpoint() : blaming({}, [&] { return loadCheckpoint(request.resume); });
  std::optional<Session> session;
  if (const auto fault = attempt(testCase, "compiling",
                                 [&] { session.emplace(testCase.model(), testCase.config, start); })) {
    return conclude(fault);
  }
  NamedArrays anchors;
  if (const auto fault = attempt(testCase, "training", [&] {
        const NamedArrays fixed = testCase.makeInputs();
        Progress progress(testCase.steps);
        for (int64_t step = 0; step < testCase.steps; ++step) {
          NamedArrays inputs =
              data.step(start.batches + static_cast<uint64_t>(step) * testCase.config.batchesPerRun());
          inputs.insert_range(fixed);
          anchors = session->run(inputs);
          if (speaksForRanks(testCase)) {
            progress.show(step + 1, meanOf(anchors.at(testCase.config.training->loss)) / lossDivisor);
          }
        }
      })) {
    return conclude(fault);
  }
  if (!speaksForRanks(testCase)) {
    return ExitStatus::Success;
  }
  if (!checkpointFile.empty()) {
    saveCheckpoint(checkpointFile, session->checkpoint());
    printOut(fmt::format("wrote {}\n", checkpointFile));
  }
  if (!modelFile.empty()) {
    // The spec's constants are part of the model that was trained.
    NamedArrays values = session->weights();
    for (const auto& [name, array] : testCase.config.bindings.constants) {
      if (array) {
        values.emplace(name, array);
      }
    }
    save(modelFile, exportWithValues(testCase.model(), values, &session->graph()));
  }
  reportAnchors(anchors, request.outputDir);
  return ExitStatus::Success;
}

ExitStatus infer(const Case& testCase, const RunRequest& request) {
  if (!request.checkpoint.empty() || !request.resume.empty()) {
    invalid({}, "--checkpoint and --resume are for training; give a spec with [training], or --set "
                "training.loss=NAME");
  }
  const Trial trial(testCase, {});
  if (trial.results) {
    reportAnchors(trial.results->anchors, request.outputDir);
  }
  return conclude(trial.fault);
}

ExitStatus runOrTrain(const RunRequest& request) {
  const std::unique_ptr<Ranks> ranks = Ranks::join();
  const ChosenCases cases(request.file, request.choice);
  NamedArrays given = loadInputs(request.inputs);
  TrainingData data;
  Case testCase = cases.readOnlyCase([&](const Case& draft) {
    if (!draft.config.training) {
      return given;
    }
    data = TrainingData(given, draft);
    return data.step(0);
  });
  testCase.runs = true;
  if (ranks) {
    blaming({}, [&] { checkReplicas(testCase.config, *ranks); });
    testCase.config.collective = ranks.get();
  }
  for (const Input& input : testCase.inputs) {
    if (!input.given && speaksForRanks(testCase)) {
      fmt::print(stderr, "note: input '{}' has no data, so it gets random data\n", printableName(input.name));
    }
  }
  Trace trace;
  const std::string traceFile = speaksForRanks(testCase) ? prepareOutputFile(request.trace) : "";
  if (!request.trace.empty()) {
    requireOurs(testCase.engine.kind, {}, "--trace");
    testCase.config.afterPass = trace.observePasses(nullptr);
    testCase.config.afterKernel = trace.observeKernels();
  }
  const ExitStatus status =
      testCase.config.training ? train(testCase, data, request) : infer(testCase, request);
  if (!traceFile.empty()) {
    trace.write(traceFile);
  }
  // A rank that failed must not wait for the others, which may be waiting for it.
  if (ranks && status == ExitStatus::Success) {
    ranks->leave();
  }
  return status;
}

} // namespace

Command runCommand() {
  const auto request = std::make_shared<RunRequest>();
  Command command{.name = "run",
                  .help = "Run or train a model",
                  .examples = runExamples,
                  .run = [request] { return runOrTrain(*request); },
                  .spansRanks = true};
  command.add({
      fileFlag(request->file),
      {.names = "--input",
       .value = "NAME=FILE",
       .help = "Data for an input, as .npy or .pb",
       .take = into(request->inputs),
       .repeats = true},
      {"--output-dir", "DIR", "Write each anchor as .npy, and after training trained.onnx",
       intoPath(request->outputDir)},
      {"--checkpoint", "FILE", "After training, save the weights and optimizer state",
       intoOutputPath(request->checkpoint)},
      {"--resume", "FILE", "Go on training from this checkpoint", intoPath(request->resume)},
      traceFlag(request->trace),
  });
  command.add(choiceFlags(request->choice));
  return command;
}

} // namespace graphspec::runner
