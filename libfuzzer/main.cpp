#include "engine/support/memory_limit.hpp"
#include "engine/support/scratch_folder.hpp"
#include "libfuzzer/targets.hpp"
#include "runner/diagnostics/vocabulary.hpp"

#include <sys/resource.h>

#include <array>
#include <fstream>

namespace graphspec::runner::libfuzzer {
namespace {

struct Target {
  std::string_view name;
  void (*run)(std::string_view bytes);
  bool readsText = true;
};

constexpr std::array targets{Target{"spec", trySpec}, Target{"model_text", tryModelText},
                             Target{"model_file", tryModelFile, false}, Target{"phrase", tryPhrase},
                             Target{"stored_file", tryStoredFile}};

const Target& chosenTarget() {
  static const Target& target =
      *lookUp(targets, {}, "GRAPHSPEC_TARGET", environmentVariable("GRAPHSPEC_TARGET"));
  return target;
}

/// Large tensors are then refused, and not slow. The limit is read once, and ASan cannot live under it.
void pretendMemoryIsSmall() {
  rlimit real{};
  getrlimit(RLIMIT_AS, &real);
  const rlimit small{.rlim_cur = 4 << 20, .rlim_max = real.rlim_max};
  setrlimit(RLIMIT_AS, &small);
  std::ignore = memoryLimit();
  setrlimit(RLIMIT_AS, &real);
}

} // namespace

std::string asFile(std::string_view name, std::string_view bytes) {
  static const ScratchFolder folder;
  std::string path = folder / name;
  std::ofstream(path, std::ios::binary) << bytes;
  return path;
}

// NOLINTBEGIN(readability-identifier-naming): these are libFuzzer's names.
extern "C" int LLVMFuzzerInitialize(int* /*count*/, char*** /*arguments*/) {
  pretendMemoryIsSmall();
  return 0;
}

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t room);

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t room, unsigned seed) {
  std::string text(data, data + size);
  if (!chosenTarget().readsText || !replaceANumber(text, seed) || text.size() > room) {
    return LLVMFuzzerMutate(data, size, room);
  }
  std::ranges::copy(text, data);
  return text.size();
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const Target& target = chosenTarget();
  allowingRefusal([&] { target.run({reinterpret_cast<const char*>(data), size}); });
  return 0;
}
// NOLINTEND(readability-identifier-naming)

} // namespace graphspec::runner::libfuzzer
