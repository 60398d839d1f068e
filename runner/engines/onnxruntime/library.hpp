#pragma once

#include "engine/passes/pipeline.hpp"
#include "runner/diagnostics/text.hpp"
#include "runner/spec/engine_choice.hpp"

#define ORT_API_MANUAL_INIT
#include <onnxruntime/core/session/onnxruntime_cxx_api.h>

namespace graphspec::runner::ort {

/// A model's file, or else its bytes.
struct Source {
  std::string path;
  std::string bytes;
};

struct Settings {
  std::string_view level;
  Strings disabled;
  int threads = 1;
  /// Where to write the optimised model, if anywhere.
  std::string saveAs;
  /// Gets each run of a graph transformer, if it is set.
  std::vector<PassRun>* runs = nullptr;
};

/// The process's one ONNX Runtime, loaded when it is first needed.
class Library {
public:
  /// Refuses a library that is missing or too old.
  [[nodiscard]] static const Library& get(const ExternalTools& tools);

  [[nodiscard]] Ort::Session open(const Source& source, const Settings& settings) const;
  [[nodiscard]] bool hasLayoutLevel() const { return hasLayoutLevel_; }

private:
  explicit Library(const ExternalTools& tools);

  Ort::Env env_;
  bool hasLayoutLevel_;
};

/// Runs `action`, and raises what ONNX Runtime throws as an `Error`.
template <typename Action> decltype(auto) calling(const Action& action) {
  try {
    return action();
  } catch (const Ort::Exception& error) {
    fail("ONNX Runtime: {}", trim(error.what()));
  }
}

} // namespace graphspec::runner::ort
