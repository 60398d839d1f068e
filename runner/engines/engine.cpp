#include "runner/diagnostics/vocabulary.hpp"
#include "runner/engines/engines.hpp"

namespace graphspec::runner {

std::vector<std::string_view> Engine::timedPasses(const ExternalTools& tools) const {
  return namesOf(passes(tools));
}

const Engine& engineOf(EngineKind kind) {
  switch (kind) {
  case EngineKind::Graphspec: return graphspecEngine();
  case EngineKind::OnnxRuntime: return onnxRuntimeEngine();
  case EngineKind::Exec: return execEngine();
  }
  std::unreachable();
}

std::unique_ptr<Compiled> compileUnoptimised(const Case& testCase, const Model& model,
                                             const Bindings& bindings) {
  return (testCase.reference == EngineKind::OnnxRuntime ? runUnoptimisedOnOnnxRuntime
                                                        : interpretModel)(testCase, model, bindings);
}

} // namespace graphspec::runner
