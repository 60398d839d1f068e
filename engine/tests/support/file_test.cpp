#include "engine/support/file.hpp"
#include "engine/support/scratch_folder.hpp"

#include <catch2/catch_test_macros.hpp>
#include <fcntl.h>
#include <unistd.h>

#include <filesystem>

namespace graphspec::test {
namespace {

namespace fs = std::filesystem;

TEST_CASE("A file that is replaced keeps its permissions") {
  const ScratchFolder folder;
  const fs::perms ownerOnly = fs::perms::owner_read | fs::perms::owner_write;
  writeFile(folder / "weights", "old");
  fs::permissions(folder / "weights", ownerOnly);
  writeFile(folder / "weights", "new");
  CHECK(readFile(folder / "weights") == "new");
  CHECK(fs::status(folder / "weights").permissions() == ownerOnly);
}

TEST_CASE("A link to a standard stream that goes to a file is written through, and not replaced") {
  const ScratchFolder folder;
  writeFile(folder / "log", "before ");
  fs::create_symlink("/proc/self/fd/2", folder / "stderr");
  const int original = dup(STDERR_FILENO);
  const int log = open((folder / "log").c_str(), O_WRONLY | O_APPEND);
  dup2(log, STDERR_FILENO);
  writeFile(folder / "stderr", "after");
  dup2(original, STDERR_FILENO);
  close(log);
  close(original);
  CHECK(fs::is_symlink(folder / "stderr"));
  CHECK(readFile(folder / "log") == "before after");
}

} // namespace
} // namespace graphspec::test
