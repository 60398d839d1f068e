#include "runner/commands/output_file.hpp"

#include "engine/support/file.hpp"
#include "runner/diagnostics/diagnostic.hpp"
#include "runner/suite/discovery.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>

namespace graphspec::runner {
namespace {

/// Permissions do not tell: a file system may be read-only, or a name too long.
bool canMakeDraftOf(const std::string& file) {
  std::string draft = file + ".draft-XXXXXX";
  const int descriptor = mkstemp(draft.data());
  return descriptor >= 0 && close(descriptor) == 0 && unlink(draft.c_str()) == 0;
}

} // namespace

std::string prepareOutputFile(const std::string& path) {
  namespace fs = std::filesystem;
  if (path.empty()) {
    return path;
  }
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (fs::is_directory(status) || path.ends_with('/')) {
    invalid({}, "cannot write {}: it is a folder", path);
  }
  const auto require = [&](bool done) {
    if (!done) {
      invalid({}, "cannot write {}: {}", path,
              (error ? error : std::error_code(errno, std::generic_category())).message());
    }
  };
  error.clear();
  require(!fs::exists(status) || access(path.c_str(), W_OK) == 0);
  if (isStream(path)) {
    return path;
  }
  const fs::path file = fs::weakly_canonical(fs::absolute(path), error);
  require(!error);
  fs::create_directories(file.parent_path(), error);
  require(!error && canMakeDraftOf(file));
  return fs::is_symlink(path, error) ? file.string() : path;
}

void refuseSpecOrModel(const std::string& path) {
  if (isSpecPath(path) || isModelPath(path)) {
    invalid({}, "expected a file to write to, found the spec or model {}", path);
  }
}

void refuseToOverwrite(const std::string& path, bool force) {
  if (isFile(path) && !force) {
    invalid({}, "{} exists; choose another name with -o, or pass --force", path);
  }
}

} // namespace graphspec::runner
