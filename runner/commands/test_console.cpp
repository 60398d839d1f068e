#include "runner/commands/test_console.hpp"

#include "runner/commands/output.hpp"
#include "runner/diagnostics/diff.hpp"
#include "runner/diagnostics/text.hpp"
#include "runner/workers/interrupt.hpp"

namespace graphspec::runner {
namespace {

Note noteFor(const GoldenNotice& notice) {
  const std::string section = notice.section.empty() ? "the whole file, whose spec is gone" : notice.section;
  switch (notice.kind) {
  case GoldenNotice::Kind::Added: return {"added  ", section};
  case GoldenNotice::Kind::Changed:
    return {"changed", fmt::format("{} (+{} -{} lines)", section, notice.linesAdded, notice.linesRemoved)};
  case GoldenNotice::Kind::Removed: return {"removed", section};
  case GoldenNotice::Kind::Unowned: return {"unowned", section};
  }
  std::unreachable();
}

/// Nothing at the end of the input, or after Ctrl-C.
std::optional<std::string> readAnswer() {
  std::string line;
  for (int letter = 0; !isInterrupted() && (letter = std::getchar()) != EOF;) {
    if (letter == '\n') {
      return std::string(trim(line));
    }
    line += static_cast<char>(std::tolower(letter));
  }
  return line.empty() || isInterrupted() ? std::nullopt : std::optional(line);
}

} // namespace

std::string rerunCommand(const SuiteSettings& settings, const std::string& path, const CaseResult& failed) {
  std::string command = "graphspec test " + shellQuoted(path.starts_with('-') ? "./" + path : path);
  if (!failed.filter.empty()) {
    command += " --filter " + shellQuoted(failed.filter);
  }
  static const WorkerLimits defaults;
  if (settings.limits.seconds != defaults.seconds) {
    command += fmt::format(" --timeout {}", settings.limits.seconds);
  }
  if (settings.limits.bytes != defaults.bytes) {
    command += fmt::format(" --max-memory {}", settings.limits.bytes >> 20);
  }
  return command + settings.spec.asFlags();
}

TestConsole::TestConsole(const SuiteSettings& settings, size_t slowestShown)
    : settings_(settings), slowestShown_(slowestShown), style_(stdout) {}

void TestConsole::print(std::string_view text) {
  if (!text.empty()) {
    bar_.erase();
    printOut(text);
  }
}

std::string TestConsole::heading(Colour colour, std::string_view word, std::string_view name) const {
  return fmt::format("{} {}\n", style_.paint(colour, word), printableName(name));
}

void TestConsole::showInvalid(const TargetResult& result) {
  if (result.invalid) {
    ++invalid_;
    print(heading(Colour::Red, "INVALID", result.path) + render(*result.invalid, style_) + '\n');
  }
}

void TestConsole::showNames(const TargetResult& result) {
  showInvalid(result);
  std::string text;
  for (const CaseResult& each : result.cases) {
    ++counts_[each.verdict];
    text += printableName(each.name) + '\n';
  }
  print(text);
}

void TestConsole::showResult(const TargetResult& result) {
  showInvalid(result);
  showGoldens(result.goldens);
  std::string text;
  for (const CaseResult& each : result.cases) {
    ++counts_[each.verdict];
    if (slowestShown_ > 0) {
      slowest_.emplace(each.seconds, each.name);
      if (slowest_.size() > slowestShown_) {
        slowest_.erase(std::prev(slowest_.end()));
      }
    }
    if (each.verdict == Verdict::Failed) {
      text += heading(Colour::Red, "FAIL", each.name);
      for (const Diagnostic& failure : each.failures) {
        text += render(failure, style_);
      }
      text += render(Note{"rerun", rerunCommand(settings_, result.path, each)}, style_) + '\n';
    }
  }
  print(text);
}

void TestConsole::showGoldens(const std::vector<GoldenNotice>& notices) {
  std::string text;
  std::string lastHeading;
  for (const GoldenNotice& notice : notices) {
    const bool unowned = notice.kind == GoldenNotice::Kind::Unowned;
    sawUnowned_ = sawUnowned_ || unowned;
    if (std::string next = heading(Colour::Yellow, unowned ? "STALE" : "UPDATED", notice.path);
        next != lastHeading) {
      text += lastHeading = std::move(next);
    }
    text += render(noteFor(notice), style_);
  }
  print(text);
}

void TestConsole::showProgress(const Tally& tally) {
  if (bar_.isDue()) {
    bar_.draw(tally.done / static_cast<double>(tally.targets),
              counted(tally.cases, "case") +
                  (tally.failures == 0 ? "" : fmt::format(", {} failed", tally.failures)));
  }
}

void TestConsole::showNote(std::string_view text) {
  print(fmt::format("{} {}\n", style_.paint(Colour::Cyan, "note:"), text));
}

bool TestConsole::ask(const std::string& section, const std::string& diff) {
  if (standingAnswer_) {
    return *standingAnswer_;
  }
  print(heading(Colour::Yellow, "REVIEW", section) + paintDiff(diff, style_, "  "));
  while (true) {
    print("Record this? [y]es, [n]o, [a]ll the rest, [q]uit reviewing: ");
    const std::optional<std::string> answer = readAnswer();
    if (!answer || !isTerminal(stdin)) {
      print("\n");
    }
    const auto is = [&](std::string_view word) {
      return answer && !answer->empty() && word.starts_with(*answer);
    };
    if (is("yes") || is("no")) {
      return is("yes");
    }
    if (!answer || is("all") || is("quit")) {
      return *(standingAnswer_ = is("all"));
    }
  }
}

void TestConsole::showSummary(bool isSuccess) {
  if (sawUnowned_) {
    showNote("--prune removes the goldens that no case owns");
  }
  for (const auto& [seconds, name] : slowest_) {
    print(heading(Colour::Cyan, fmt::format("SLOW {:9.4f} s", seconds), name));
  }
  const auto countOf = [&](Verdict verdict) { return counts_.contains(verdict) ? counts_.at(verdict) : 0; };
  const size_t skipped = countOf(Verdict::Skipped);
  const std::string summary =
      fmt::format("{} passed, {} failed{}", countOf(Verdict::Passed), countOf(Verdict::Failed) + invalid_,
                  skipped == 0 ? "" : fmt::format(", {} skipped", skipped));
  print(style_.paint(isSuccess ? Colour::Green : Colour::Red, summary) + '\n');
}

ExitStatus TestConsole::status() const {
  return invalid_ > 0                        ? ExitStatus::Invalid
         : counts_.contains(Verdict::Failed) ? ExitStatus::Failure
                                             : ExitStatus::Success;
}

} // namespace graphspec::runner
