#include "runner/suite/discovery.hpp"

#include "engine/support/file.hpp"
#include "runner/diagnostics/diagnostic.hpp"
#include "runner/diagnostics/text.hpp"

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <map>
#include <set>

namespace graphspec::runner {
namespace {

namespace fs = std::filesystem;

struct FolderEntry {
  std::string name;
  bool isFolder = false;
  bool isLink = false;
};

std::vector<FolderEntry> entriesOf(const std::string& folder) {
  std::error_code error;
  std::vector<FolderEntry> entries;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    std::error_code ignored;
    entries.push_back({.name = entry.path().filename(),
                       .isFolder = entry.is_directory(ignored),
                       .isLink = entry.is_symlink(ignored)});
  }
  if (error) {
    invalid({}, "cannot read {}: {}", folder, error.message());
  }
  std::ranges::sort(entries, {}, &FolderEntry::name);
  return entries;
}

std::multimap<size_t, std::string> numbered(const std::vector<FolderEntry>& entries, std::string_view prefix,
                                            std::string_view suffix) {
  std::multimap<size_t, std::string> byNumber;
  for (const auto& [name, isFolder, isLink] : entries) {
    if (name.starts_with(prefix) && name.ends_with(suffix)) {
      if (const auto number =
              parseNumber<size_t>(name.substr(prefix.size(), name.size() - prefix.size() - suffix.size()))) {
        byNumber.emplace(*number, name);
      }
    }
  }
  return byNumber;
}

class Search {
public:
  void visitGiven(const std::string& path) {
    std::error_code error;
    const fs::path real = fs::canonical(path, error);
    if (error) {
      invalid({}, "cannot read {}: {}", path, error.message());
    }
    if (isFolder(path)) {
      visitFolder(withoutTrailingSlashes(path), real);
    } else if (isModelPath(path)) {
      invalid({}, "{} is a model; test takes specs, folders of them, and backend-test folders", path);
    } else if (!wasFoundInFolder(real) && given_.insert(real).second) {
      targets.push_back({.path = path});
    }
  }

  std::vector<Target> targets;

private:
  static bool isSpecName(const std::string& name) { return isSpecPath(name) && !name.starts_with('.'); }

  [[nodiscard]] bool wasFoundInFolder(const fs::path& real) const {
    return isSpecName(real.filename()) && searched_.contains(real.parent_path());
  }

  /// Remembering real paths keeps a cycle of symbolic links from being followed for ever.
  void visitFolder(const std::string& path, const fs::path& real) {
    if (!searched_.insert(real).second) {
      return;
    }
    const std::vector<FolderEntry> entries = entriesOf(path);
    if (!numbered(entries, "test_data_set_", "").empty()) {
      targets.push_back({.path = path, .isBackendTest = true});
    }
    for (const auto& [name, isFolder, isLink] : entries) {
      std::string inner = path == "." ? name : (fs::path(path) / name).string();
      if (std::error_code ignored; isFolder && !name.starts_with('.')) {
        visitFolder(inner, isLink ? fs::canonical(inner, ignored) : real / name);
      } else if (isSpecName(name) && !given_.contains(real / name)) {
        targets.push_back({.path = std::move(inner)});
      }
    }
  }

  /// The real paths of specs that were named, and of folders.
  std::set<std::string> given_;
  std::set<std::string> searched_;
};

} // namespace

std::vector<Target> discover(const std::vector<std::string>& paths) {
  Search search;
  for (const std::string& path : paths) {
    search.visitGiven(path);
  }
  return std::move(search.targets);
}

void forEachFileUnder(const std::string& folder, const std::function<void(const std::string&)>& visit) {
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied, error);
       !error && entry != fs::recursive_directory_iterator(); entry.increment(error)) {
    if (std::error_code ignored; entry->path().filename().native().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (entry->is_regular_file(ignored)) {
      visit(entry->path());
    }
  }
}

bool isSpecPath(std::string_view path) { return hasExtension(path, ".toml"); }

bool isModelPath(std::string_view path) {
  return hasExtension(path, ".onnx") || hasExtension(path, ".onnxtxt");
}

bool isFolder(const std::string& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

bool isFile(const std::string& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

std::vector<std::string> numberedEntries(const std::string& folder, std::string_view prefix,
                                         std::string_view suffix) {
  std::vector<std::string> paths;
  for (const auto& [number, name] : numbered(entriesOf(folder), prefix, suffix)) {
    paths.push_back(fs::path(folder) / name);
  }
  return paths;
}

std::string withoutTrailingSlashes(const std::string& path) {
  return path.substr(0, std::max<size_t>(path.find_last_not_of('/') + 1, 1));
}

} // namespace graphspec::runner
