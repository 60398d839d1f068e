#pragma once

#include <functional>
#include <string>
#include <vector>

namespace graphspec::runner {

/// A spec, or a folder in ONNX's backend-test layout.
struct Target {
  std::string path;
  bool isBackendTest = false;

  bool operator==(const Target&) const = default;
};

/// The targets that the paths name or hold, each once, with each folder's in order of name.
[[nodiscard]] std::vector<Target> discover(const std::vector<std::string>& paths);

/// In no order, without hidden files and folders, and without following links to folders.
void forEachFileUnder(const std::string& folder, const std::function<void(const std::string&)>& visit);

/// By the extension, in upper or lower case.
[[nodiscard]] bool isSpecPath(std::string_view path);
[[nodiscard]] bool isModelPath(std::string_view path);

[[nodiscard]] bool isFolder(const std::string& path);
[[nodiscard]] bool isFile(const std::string& path);

/// The paths of a folder's entries that are called `<prefix><number><suffix>`, by number.
[[nodiscard]] std::vector<std::string> numberedEntries(const std::string& folder, std::string_view prefix,
                                                       std::string_view suffix);

[[nodiscard]] std::string withoutTrailingSlashes(const std::string& path);

} // namespace graphspec::runner
