#include "engine/onnx/tensor_file.hpp"
#include "engine/tensor/npy.hpp"
#include "libfuzzer/targets.hpp"
#include "runner/check/artifacts.hpp"
#include "runner/check/goldens.hpp"
#include "runner/commands/checkpoint_file.hpp"
#include "runner/timing/baseline.hpp"

namespace graphspec::runner::libfuzzer {
namespace {

void tryNpy(std::string_view bytes) {
  const Array array = decodeNpy(bytes);
  ensure(decodeNpy(encodeNpy(array)) == array, "an array reads back from its .npy");
}

void tryGolden(const std::string& path) {
  static const Results results{.anchors = {{"mask", Array::filled({.dtype = DType::Bool, .shape = {2}}, 1)},
                                           {"y", Array::of<float>({2, 2}, {1, -2, 0.5, 0})}}};
  const GoldenFile file = GoldenFile::read(path);
  for (const auto& [name, section] : file.sections) {
    std::ignore = file.diffTo({.section = name, .text = "y = Relu(x) : float[4]\n"});
    for (const Artifact& artifact : artifacts()) {
      if (artifact.compare != nullptr) {
        std::ignore = artifact.compare(results, section.text, {});
      }
    }
  }
}

void tryBaseline(const std::string& path) {
  static const Timings timings{{"s/compile", {.seconds = 1}}};
  std::ignore = Baseline(path, 0.1, timings).describe(timings);
}

} // namespace

void tryStoredFile(std::string_view bytes) {
  const std::string path = asFile("stored", bytes);
  allowingRefusal([&] { tryNpy(bytes); });
  allowingRefusal([&] { std::ignore = loadTensorProto(path); });
  allowingRefusal([&] { std::ignore = loadValueProto(path, {.sequence = true}, DType::Float); });
  allowingRefusal([&] { std::ignore = loadValueProto(path, {.optional = true}, DType::Float); });
  allowingRefusal([&] { tryGolden(path); });
  allowingRefusal([&] { std::ignore = loadCheckpoint(path); });
  allowingRefusal([&] { tryBaseline(path); });
}

} // namespace graphspec::runner::libfuzzer
