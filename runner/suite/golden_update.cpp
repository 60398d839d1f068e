#include "runner/suite/golden_update.hpp"

#include "runner/check/goldens.hpp"
#include "runner/diagnostics/diff.hpp"
#include "runner/diagnostics/text.hpp"

namespace graphspec::runner {
namespace {

GoldenNotice noticeOf(const GoldenFile& before, const Recording& recording) {
  const auto old = before.sections.find(recording.section);
  const bool isNew = old == before.sections.end();
  GoldenNotice notice{.kind = isNew ? GoldenNotice::Kind::Added : GoldenNotice::Kind::Changed,
                      .path = before.path,
                      .section = recording.section};
  const std::string diff = unifiedDiff(isNew ? "" : old->second.text, recording.text);
  for (const std::string_view line : splitLines(diff)) {
    notice.linesAdded += line.starts_with('+') ? 1 : 0;
    notice.linesRemoved += line.starts_with('-') ? 1 : 0;
  }
  return notice;
}

} // namespace

GoldenUpdate updateGoldens(const std::string& specName, const RecordingsByCase& recordings,
                           const Reviewer& review) {
  GoldenUpdate update;
  Goldens goldens(specName);
  std::map<std::string, std::vector<const RecordingsByCase::value_type*>> accepted;
  for (const auto& entry : recordings) {
    const auto& [owner, recording] = entry;
    if (review) {
      const GoldenFile& file = goldens.file(recording.artifact);
      if (std::string diff = file.diffTo(recording); !review(recording.section, diff)) {
        Diagnostic declined(Span(), fmt::format("the change to {} was not accepted", file.path));
        declined.diff = std::move(diff);
        update.failures.emplace(owner, std::move(declined));
        continue;
      }
    }
    accepted[recording.artifact].push_back(&entry);
  }
  for (const auto& [artifact, entries] : accepted) {
    GoldenEdits edits;
    for (const auto* entry : entries) {
      edits[entry->second.section] = entry->second.text;
    }
    try {
      const GoldenFile before = editGoldenFile(goldenPath(goldenStem(specName), artifact), edits);
      for (const auto* entry : entries) {
        update.notices.push_back(noticeOf(before, entry->second));
      }
    } catch (const Error& error) {
      for (const auto* entry : entries) {
        update.failures.emplace(entry->first, Diagnostic(Span(), error.what()));
      }
    }
  }
  return update;
}

} // namespace graphspec::runner
