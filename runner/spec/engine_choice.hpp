#pragma once

#include "engine/options/options.hpp"
#include "runner/document/form.hpp"

namespace graphspec::runner {

enum class EngineKind : uint8_t { Graphspec, OnnxRuntime, Exec };

/// What only the command line may name: a spec never starts a program or loads a library.
struct ExternalTools {
  /// Empty for the ONNX Runtime that is installed with graphspec.
  std::string ortLibrary;
  /// What follows `exec:`. If it is set, it is the engine of every case.
  std::string command;
  double commandSeconds = 120;
  /// Whether `command` may remove unused inputs from the model.
  bool allowsDroppedInputs = false;
};

struct OnnxRuntimeOptions {
  std::string level = "all";
  /// Names of optimizers, which only the library can check.
  List disable;
};

using OnnxRuntimeOptionDef = SettingDef<OnnxRuntimeOptions, std::string, List>;
[[nodiscard]] std::span<const OnnxRuntimeOptionDef> onnxRuntimeOptionDefs();

struct EngineChoice {
  EngineKind kind = EngineKind::Graphspec;
  OnnxRuntimeOptions options;
  ExternalTools tools;

  [[nodiscard]] bool isOurs() const { return kind == EngineKind::Graphspec; }
};

/// Refuses, for another engine, what only ours can give a meaning.
void requireOurs(EngineKind kind, const Span& span, std::string_view what);

[[nodiscard]] std::string_view engineName(EngineKind kind);
/// The names that a spec may give.
[[nodiscard]] Form engineForm();
/// Refuses any other name.
[[nodiscard]] EngineKind engineNamed(std::string_view name, const Span& span);

} // namespace graphspec::runner
