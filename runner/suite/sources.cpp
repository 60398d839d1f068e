#include "runner/suite/sources.hpp"

#include "engine/onnx/tensor_file.hpp"
#include "runner/check/goldens.hpp"
#include "runner/spec/data.hpp"

#include <set>

namespace graphspec::runner {
namespace {

/// Wherever a spec names a file, the key is `file`.
void addNamedFiles(const Value& value, const std::string& folder, std::set<std::string>& paths) {
  if (value.isList()) {
    for (const Value& item : value.list()) {
      addNamedFiles(item, folder, paths);
    }
  } else if (value.isTable()) {
    for (const auto& [key, keySpan, inner] : value.table()) {
      if (key == "file" && inner.isString()) {
        paths.insert(resolvePath(folder, inner.string()));
      }
      addNamedFiles(inner, folder, paths);
    }
  }
}

/// None if the model cannot be read, which its cases will say.
Strings externalDataIfAny(const std::string& path) {
  try {
    return isModelPath(path) ? externalDataOf(path) : Strings();
  } catch (const Error&) {
    return {};
  }
}

} // namespace

Strings sourcesOf(const Target& target, const Spec& spec) {
  std::set<std::string> paths;
  if (target.isBackendTest) {
    forEachFileUnder(target.path, [&](const std::string& path) { paths.insert(path); });
    return {std::from_range, paths};
  }
  const std::string folder = target.path.substr(0, target.path.rfind('/') + 1);
  for (const Entry& section : spec.document().table()) {
    const size_t variants = section.key == "matrix" || section.key == "vars" ? 0
                            : hasTemplates(section.value)                    ? spec.caseCount()
                                                                             : 1;
    for (size_t index = 0; index < variants; ++index) {
      addNamedFiles(spec.sectionIn(index, section.key), folder, paths);
    }
  }
  for (const std::string& path : Strings(std::from_range, paths)) {
    std::ranges::move(externalDataIfAny(path), std::inserter(paths, paths.end()));
  }
  const std::string stem = goldenStem(spec.name());
  for (const Artifact& artifact : artifacts()) {
    paths.insert(goldenPath(stem, artifact.name));
  }
  return {std::from_range, paths};
}

} // namespace graphspec::runner
