#include "engine/support/scratch_folder.hpp"

#include "engine/support/error.hpp"

#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <cstring>
#include <filesystem>

namespace graphspec {
namespace {

/// Containers may share a temporary folder, so a process's number alone could be another program's.
const auto programStart = std::chrono::steady_clock::now();

std::string scratchPrefixOf(pid_t process) {
  return fmt::format("graphspec-{:x}-{}-", programStart.time_since_epoch().count(), process);
}

} // namespace

ScratchFolder::ScratchFolder()
    : path_(std::filesystem::temp_directory_path() / (scratchPrefixOf(getpid()) + "XXXXXX")) {
  if (mkdtemp(path_.data()) == nullptr) {
    fail("cannot make the temporary folder {}: {}", path_, std::strerror(errno));
  }
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

void ScratchFolder::removeThoseLeftBy(pid_t process) {
  namespace fs = std::filesystem;
  const std::string prefix = scratchPrefixOf(process);
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(fs::temp_directory_path(ignored), ignored)) {
    if (entry.path().filename().native().starts_with(prefix)) {
      fs::remove_all(entry, ignored);
    }
  }
}

std::string ScratchFolder::operator/(std::string_view name) const {
  return fmt::format("{}/{}", path_, name);
}

} // namespace graphspec
