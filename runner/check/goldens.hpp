#pragma once

#include "runner/check/artifacts.hpp"

namespace graphspec::runner {

/// One golden file: a line with the format's version, then a section for each case.
struct GoldenFile {
  struct Section {
    std::string text;
    /// Of the first line of the text.
    size_t line = 0;
  };

  std::string path;
  std::map<std::string, Section, std::less<>> sections;
  /// Why the file cannot be used. An update still keeps the sections that could be read.
  std::string fault;
  /// False if writing it could lose what we cannot read.
  bool replaceable = true;

  [[nodiscard]] static GoldenFile read(std::string path);
  /// A unified diff from the recording's section, or from nothing if there is none.
  [[nodiscard]] std::string diffTo(const Recording& recording) const;
};

/// For each section its new text, or nothing to remove it.
using GoldenEdits = std::map<std::string, std::optional<std::string>>;

/// Makes these edits and keeps all other sections, even those that another run has just written.
/// Removes a file that is left with none. Gives the file as it was.
GoldenFile editGoldenFile(const std::string& path, const GoldenEdits& edits);

/// The path of a spec's golden files, without their extensions.
[[nodiscard]] std::string goldenStem(const std::string& specName);
[[nodiscard]] std::string goldenPath(std::string_view stem, std::string_view artifact);
/// The section of a block with `after`.
[[nodiscard]] std::string sectionAfter(const std::string& section, std::string_view pass);
/// Indents any line that would start a section, as one with a tensor's name could.
[[nodiscard]] std::string asSectionText(const std::string& text);

/// The golden files of one spec, each read when it is first needed.
class Goldens {
public:
  explicit Goldens(std::string specName) : specName_(std::move(specName)) {}

  /// A case's section: the spec's name without its folder, and the case's label.
  [[nodiscard]] std::string sectionOf(std::string_view label) const;
  [[nodiscard]] const GoldenFile& file(std::string_view artifact);

private:
  std::string specName_;
  std::map<std::string, GoldenFile> files_;
};

} // namespace graphspec::runner
