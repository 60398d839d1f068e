#include "runner/spec/onnxruntime_loader.hpp"

#include "engine/support/shared_library.hpp"
#include "runner/diagnostics/diagnostic.hpp"

#include <onnxruntime/core/session/onnxruntime_c_api.h>

#include <cstdlib>

namespace graphspec::runner {
namespace {

const OrtApiBase* loadedApiBase = nullptr;

} // namespace

void disableTelemetry() {
  if (setenv("ORT_DISABLE_TELEMETRY", "1", /*replace=*/1) != 0) {
    throw std::bad_alloc();
  }
}

const OrtApiBase& loadOnnxRuntime(const ExternalTools& tools) {
  if (loadedApiBase == nullptr) {
    disableTelemetry();
    // The dynamic linker would search for a name without a slash, but --ort-lib names a file.
    const std::string& path = tools.ortLibrary;
    try {
      const SharedLibrary library(path.empty()         ? GRAPHSPEC_ONNXRUNTIME_LIBRARY
                                  : path.contains('/') ? path
                                                       : "./" + path);
      loadedApiBase = GRAPHSPEC_FIND(library, OrtGetApiBase)();
    } catch (const Error& error) {
      throwOnnxRuntimeUnavailable(error.what());
    }
  }
  return *loadedApiBase;
}

std::string getLoadedOnnxRuntimeVersion() {
  return loadedApiBase == nullptr ? "" : loadedApiBase->GetVersionString();
}

void throwOnnxRuntimeUnavailable(std::string_view cause) {
  throw SpecError({Span(),
                   fmt::format("ONNX Runtime is not available: {}", cause),
                   {{"help", "graphspec is installed with " GRAPHSPEC_ONNXRUNTIME_LIBRARY
                             " in lib/graphspec; reinstall it, or name another library with --ort-lib"}}});
}

} // namespace graphspec::runner
