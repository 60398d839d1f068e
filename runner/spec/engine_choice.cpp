#include "runner/spec/engine_choice.hpp"

#include "runner/diagnostics/vocabulary.hpp"

#include <array>
#include <utility>

namespace graphspec::runner {
namespace {

constexpr auto engineNames = std::to_array<std::string_view>({"graphspec", "onnxruntime", "exec"});

} // namespace

std::span<const OnnxRuntimeOptionDef> onnxRuntimeOptionDefs() {
  static const std::vector<OnnxRuntimeOptionDef> defs{
      {.name = "level",
       .field = &OnnxRuntimeOptions::level,
       .help = "How far ONNX Runtime optimises.",
       .choices = {"none", "basic", "extended", "layout", "all"}},
      {.name = "disable",
       .field = &OnnxRuntimeOptions::disable,
       .help = "The optimizers that ONNX Runtime leaves out."},
  };
  return defs;
}

void requireOurs(EngineKind kind, const Span& span, std::string_view what) {
  if (kind != EngineKind::Graphspec) {
    invalid(span, "{} needs the graphspec engine, but the engine is {}", what, engineName(kind));
  }
}

std::string_view engineName(EngineKind kind) { return engineNames[std::to_underlying(kind)]; }

Form engineForm() {
  return form::oneOf({engineName(EngineKind::Graphspec), engineName(EngineKind::OnnxRuntime)});
}

EngineKind engineNamed(std::string_view name, const Span& span) {
  if (name == "exec" || name.starts_with("exec:")) {
    invalid(span, "only --engine can name a program, as in --engine 'exec:CMD {{input}} {{output}}'");
  }
  requireKnown(span, "engine", name, engineForm().words);
  return name == engineName(EngineKind::Graphspec) ? EngineKind::Graphspec : EngineKind::OnnxRuntime;
}

} // namespace graphspec::runner
