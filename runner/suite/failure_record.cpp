#include "runner/suite/failure_record.hpp"

#include "engine/support/file.hpp"
#include "engine/tensor/random.hpp"
#include "runner/diagnostics/text.hpp"
#include "runner/suite/discovery.hpp"

#include <filesystem>

namespace graphspec::runner {
namespace {

/// No label looks like this, since labels have brackets.
constexpr std::string_view wholeSpecLabel = "invalid";

std::string fromWorkingFolder(const std::string& path) {
  return std::filesystem::absolute(path).lexically_normal().lexically_proximate(
      std::filesystem::current_path());
}

/// The folder's name holds the format's version: paths and labels in turn, each ended by a NUL.
std::string failureRecordFile() {
  const std::string_view cache = environmentVariable("XDG_CACHE_HOME");
  const std::string_view home = environmentVariable("HOME");
  if (cache.empty() && home.empty()) {
    return "";
  }
  return fmt::format("{}/graphspec/failed-1/{:016x}", cache.empty() ? fmt::format("{}/.cache", home) : cache,
                     RandomStream(std::filesystem::current_path().native(), 0).bits(0));
}

} // namespace

FailureRecord::FailureRecord() : file_(failureRecordFile()), failed_(load()) {}

std::set<FailureRecord::Key> FailureRecord::load() const {
  std::set<Key> keys;
  try {
    const std::string text = isFile(file_) ? readFile(file_) : "";
    const std::vector<std::string_view> fields = split(text, '\0');
    for (size_t index = 0; index + 2 < fields.size(); index += 2) {
      keys.emplace(fields[index], fields[index + 1]);
    }
  } catch (const Error&) {
    keys.clear();
  }
  return keys;
}

std::vector<std::string> FailureRecord::paths() const {
  std::vector<std::string> paths;
  for (const auto& [path, label] : failed_) {
    if ((paths.empty() || paths.back() != path) && (isFile(path) || isFolder(path))) {
      paths.push_back(path);
    }
  }
  return paths;
}

bool FailureRecord::hasFailed(const std::string& path, std::optional<std::string_view> label) const {
  const std::string target = fromWorkingFolder(path);
  if (!label) {
    const auto first = failed_.lower_bound({target, ""});
    return first != failed_.end() && first->first == target;
  }
  return failed_.contains(Key(target, *label)) || failed_.contains(Key(target, wholeSpecLabel));
}

void FailureRecord::note(const TargetResult& result) {
  const bool anyFails =
      result.invalid || std::ranges::contains(result.cases, Verdict::Failed, &CaseResult::verdict);
  if (!anyFails && failed_.empty()) {
    return;
  }
  const std::string target = fromWorkingFolder(result.path);
  const auto set = [&](std::string_view label, bool fails) {
    if (Key key(target, label); failed_.contains(key) != fails) {
      changes_[std::move(key)] = fails;
    }
  };
  if (result.invalid || !result.cases.empty()) {
    set(wholeSpecLabel, result.invalid.has_value());
  }
  for (const CaseResult& each : result.cases) {
    set(result.labelOf(each), each.verdict == Verdict::Failed);
  }
}

void FailureRecord::save() const {
  if (changes_.empty() || file_.empty()) {
    return;
  }
  try {
    updateFile(file_, [&] {
      std::set<Key> keys = load();
      for (const auto& [key, fails] : changes_) {
        if (fails) {
          keys.insert(key);
        } else {
          keys.erase(key);
        }
      }
      std::string text;
      for (const auto& [path, label] : keys) {
        text.append(path).append(1, '\0').append(label).append(1, '\0');
      }
      return keys.empty() ? std::nullopt : std::optional(text);
    });
  } catch (const Error&) {
    // A home that cannot be written is usual in CI, and no reason to fail.
    return;
  }
}

} // namespace graphspec::runner
