// A stub of ONNX Runtime 1.9.2 for the tests. It records its environment when it is loaded.

#include <onnxruntime/core/session/onnxruntime_c_api.h>
#include <unistd.h>

#include <fstream>

namespace {

[[gnu::constructor]] void recordEnvironment() {
  std::ofstream file("stub_environment");
  for (char** variable = environ; *variable != nullptr; ++variable) {
    file << *variable << '\n';
  }
}

} // namespace

const OrtApiBase* OrtGetApiBase() noexcept {
  static constexpr OrtApiBase base{.GetApi = nullptr,
                                   .GetVersionString = []() noexcept { return "1.9.2-dev"; }};
  return &base;
}
