#include "runner/check/goldens.hpp"

#include "engine/support/file.hpp"
#include "runner/diagnostics/diff.hpp"
#include "runner/diagnostics/text.hpp"
#include "runner/spec/spec.hpp"

#include <cstring>
#include <filesystem>

namespace graphspec::runner {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view formatPrefix = "# graphspec golden, format ";
constexpr std::string_view formatVersion = "1";
constexpr std::string_view sectionPrefix = "=== ";

void parse(std::string_view text, GoldenFile& file) {
  const auto complain = [&](std::string fault) {
    if (file.fault.empty()) {
      file.fault = std::move(fault);
    }
  };
  const std::vector<std::string_view> lines = splitLines(withoutByteOrderMark(text));
  const bool hasFormat = !lines.empty() && lines[0].starts_with(formatPrefix);
  if (!hasFormat) {
    complain(fmt::format("{} does not start with '{}{}'", file.path, formatPrefix, formatVersion));
  } else if (const std::string_view version = trim(lines[0].substr(formatPrefix.size()));
             version != formatVersion) {
    fail("{} has format {}, but this version reads only format {}", file.path, version, formatVersion);
  }
  GoldenFile::Section* section = nullptr;
  for (size_t index = hasFormat ? 1 : 0; index < lines.size(); ++index) {
    const std::string_view line = lines[index];
    if (line.starts_with(sectionPrefix)) {
      const auto [entry, added] = file.sections.insert_or_assign(
          std::string(line.substr(sectionPrefix.size())), GoldenFile::Section{.line = index + 2});
      if (!added) {
        complain(fmt::format("{}:{}: this section is there twice", file.path, index + 1));
      }
      section = &entry->second;
    } else if (trim(line).empty()) {
      continue;
    } else if (section == nullptr) {
      complain(fmt::format("{}:{}: this line is in no section", file.path, index + 1));
    } else {
      section->text.append(line).append("\n");
    }
  }
}

/// Sections are sorted, with numbers by value, so the order of updates leaves no trace.
std::string print(const GoldenFile& file) {
  std::vector<const std::string*> names;
  names.reserve(file.sections.size());
  for (const auto& [name, section] : file.sections) {
    names.push_back(&name);
  }
  std::ranges::sort(names,
                    [](const auto* a, const auto* b) { return strverscmp(a->c_str(), b->c_str()) < 0; });
  std::string text = fmt::format("{}{}\n", formatPrefix, formatVersion);
  for (const std::string* name : names) {
    text += fmt::format("\n{}{}\n{}", sectionPrefix, *name, file.sections.at(*name).text);
  }
  return text;
}

} // namespace

GoldenFile GoldenFile::read(std::string path) {
  GoldenFile file{.path = std::move(path)};
  if (std::error_code ignored; !fs::exists(file.path, ignored)) {
    file.fault = fmt::format("the golden file {} is missing", file.path);
    return file;
  }
  try {
    parse(readFile(file.path), file);
  } catch (const Error& error) {
    file.fault = error.what();
    file.replaceable = false;
  }
  return file;
}

std::string GoldenFile::diffTo(const Recording& recording) const {
  const auto old = sections.find(recording.section);
  return fmt::format("--- {}\n+++ found\n{}", path,
                     old == sections.end() ? unifiedDiff("", recording.text)
                                           : unifiedDiff(old->second.text, recording.text, old->second.line));
}

GoldenFile editGoldenFile(const std::string& path, const GoldenEdits& edits) {
  GoldenFile before;
  updateFile(path, [&] {
    GoldenFile after = before = GoldenFile::read(path);
    if (!before.replaceable) {
      throw Error(before.fault);
    }
    for (const auto& [section, text] : edits) {
      if (text) {
        after.sections[section].text = *text;
      } else {
        after.sections.erase(section);
      }
    }
    return after.sections.empty() ? std::nullopt : std::optional(print(after));
  });
  return before;
}

// The last `specs` in the path becomes `golden`. The whole path decides, so that the working
// folder does not.
std::string goldenStem(const std::string& specName) {
  constexpr std::string_view specs = "/specs/";
  // With an extension, a name of dots is no step in the path.
  constexpr std::string_view extension = ".x";
  const fs::path given = specName + std::string(extension);
  std::string path = fs::absolute(given).lexically_normal();
  if (const size_t at = path.rfind(specs); at != std::string::npos) {
    path.replace(at, specs.size(), "/golden/");
  }
  if (!given.is_absolute()) {
    path = fs::path(path).lexically_proximate(fs::current_path());
  }
  return path.substr(0, path.size() - extension.size());
}

std::string goldenPath(std::string_view stem, std::string_view artifact) {
  return fmt::format("{}.{}", stem, artifact);
}

std::string sectionAfter(const std::string& section, std::string_view pass) {
  return pass.empty() ? section : fmt::format("{} after {}", section, pass);
}

std::string asSectionText(const std::string& text) {
  return replaceAll('\n' + text, fmt::format("\n{}", sectionPrefix), fmt::format("\n {}", sectionPrefix))
      .substr(1);
}

std::string Goldens::sectionOf(std::string_view label) const {
  return onOneLine(Spec::labelled(specName_.substr(specName_.rfind('/') + 1), label));
}

const GoldenFile& Goldens::file(std::string_view artifact) {
  const auto [entry, added] = files_.try_emplace(std::string(artifact));
  if (added) {
    entry->second = GoldenFile::read(goldenPath(goldenStem(specName_), artifact));
  }
  return entry->second;
}

} // namespace graphspec::runner
