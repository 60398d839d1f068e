#include "runner/spec/engine_version.hpp"

#include "runner/diagnostics/text.hpp"
#include "runner/spec/onnxruntime_loader.hpp"

namespace graphspec::runner {
namespace {

/// Ignores a suffix such as "-dev". A missing component is 0.
Value parseVersion(std::string_view text) {
  std::vector<std::string_view> components =
      split(text.substr(0, text.find_first_not_of("0123456789.")), '.');
  components.resize(3);
  List numbers;
  for (const std::string_view component : components) {
    numbers.emplace_back(parseNumber<int64_t>(component).value_or(0));
  }
  return Value(std::move(numbers));
}

} // namespace

const Value& getEngineVersion(EngineKind kind, const ExternalTools& tools) {
  if (kind == EngineKind::Exec) {
    invalid({},
            "the version of an exec engine is unknown; give it with --set 'vars.engine_version=[1, 2, 3]'");
  }
  if (kind == EngineKind::OnnxRuntime) {
    loadOnnxRuntime(tools);
    static const Value onnxRuntimeVersion = parseVersion(getLoadedOnnxRuntimeVersion());
    return onnxRuntimeVersion;
  }
  static const Value graphspecVersion = parseVersion(GRAPHSPEC_VERSION);
  return graphspecVersion;
}

} // namespace graphspec::runner
