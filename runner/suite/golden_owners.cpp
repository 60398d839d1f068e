#include "runner/suite/golden_owners.hpp"

#include "engine/support/file.hpp"
#include "runner/check/goldens.hpp"
#include "runner/suite/discovery.hpp"

#include <filesystem>
#include <set>

namespace graphspec::runner {
namespace {

using FilesByArtifact = std::map<std::string, GoldenFile, std::less<>>;

void strikeOutOwned(const Spec& spec, FilesByArtifact& files) {
  const Goldens goldens(spec.name());
  for (size_t index = 0; index < spec.caseCount(); ++index) {
    for (const Value& block : spec.listIn(index, "expect")) {
      const Value* names = block.find("golden");
      if (names == nullptr) {
        continue;
      }
      const Value* after = block.find("after");
      const std::string section =
          sectionAfter(goldens.sectionOf(spec.label(index)), after == nullptr ? "" : after->string());
      for (const Value& name : names->list()) {
        if (const auto file = files.find(name.string()); file != files.end()) {
          file->second.sections.erase(section);
        }
      }
    }
  }
}

/// The spec may be beside its goldens, or under a `specs` for any `golden` in their path.
bool hasSpec(const std::string& stem) {
  const auto isSpec = [](const std::string& name) { return isFile(name + ".toml") || isFile(name); };
  constexpr std::string_view golden = "/golden/";
  const std::string whole = std::filesystem::absolute(stem).lexically_normal();
  for (size_t at = 0; (at = whole.find(golden, at)) != std::string::npos; ++at) {
    if (isSpec(std::string(whole).replace(at, golden.size(), "/specs/"))) {
      return true;
    }
  }
  return isSpec(stem);
}

bool isUnownedFile(const std::string& path) {
  const size_t dot = path.rfind('.');
  return dot != std::string::npos &&
         std::ranges::contains(artifacts(), path.substr(dot + 1), &Artifact::name) &&
         !hasSpec(path.substr(0, dot)) && GoldenFile::read(path).fault.empty();
}

} // namespace

std::vector<GoldenNotice> findUnownedSections(const Spec& spec) {
  const std::string stem = goldenStem(spec.name());
  FilesByArtifact files;
  for (const Artifact& artifact : artifacts()) {
    if (const std::string path = goldenPath(stem, artifact.name); isFile(path)) {
      if (GoldenFile file = GoldenFile::read(path); file.fault.empty()) {
        files.emplace(artifact.name, std::move(file));
      }
    }
  }
  if (files.empty()) {
    return {};
  }
  try {
    strikeOutOwned(spec, files);
  } catch (const SpecError&) {
    // The case at fault says so when it runs.
    return {};
  }
  std::vector<GoldenNotice> unowned;
  for (const auto& [artifact, file] : files) {
    for (const auto& [section, contents] : file.sections) {
      unowned.push_back({.kind = GoldenNotice::Kind::Unowned, .path = file.path, .section = section});
    }
  }
  return unowned;
}

std::vector<GoldenNotice> findUnownedFiles(const Strings& paths) {
  std::set<std::string> found;
  for (const std::string& path : paths) {
    if (!isFolder(path)) {
      continue;
    }
    const std::filesystem::path folder = std::filesystem::path(goldenStem(path + "/any")).parent_path();
    forEachFileUnder(folder.empty() ? "." : folder.string(), [&](const std::string& file) {
      if (isUnownedFile(file)) {
        found.insert(std::filesystem::path(file).lexically_normal());
      }
    });
  }
  std::vector<GoldenNotice> unowned;
  unowned.reserve(found.size());
  for (const std::string& path : found) {
    unowned.push_back({.kind = GoldenNotice::Kind::Unowned, .path = path});
  }
  return unowned;
}

void pruneGoldens(std::vector<GoldenNotice>& unowned) {
  std::map<std::string, GoldenEdits> edits;
  for (GoldenNotice& notice : unowned) {
    if (notice.section.empty()) {
      updateFile(notice.path, [] { return std::nullopt; });
    } else {
      edits[notice.path][notice.section] = std::nullopt;
    }
    notice.kind = GoldenNotice::Kind::Removed;
  }
  for (const auto& [path, removals] : edits) {
    editGoldenFile(path, removals);
  }
}

} // namespace graphspec::runner
