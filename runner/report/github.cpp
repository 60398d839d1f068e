#include "runner/report/github.hpp"

#include "runner/diagnostics/printable.hpp"
#include "runner/diagnostics/text.hpp"
#include "runner/suite/discovery.hpp"

#include <filesystem>
#include <random>

namespace graphspec::runner {
namespace {

constexpr std::string_view specialInMessage = "%\n";
constexpr std::string_view specialInProperty = "%\n:,";

std::string percentEncoded(std::string_view text, std::string_view special) {
  std::string encoded;
  for (const char letter : printable(text)) {
    encoded += special.contains(letter) ? fmt::format("%{:02X}", letter) : std::string(1, letter);
  }
  return encoded;
}

/// Actions finds files from the top of the checkout, wherever the step runs.
std::string pathInCheckout(const std::string& path) {
  const char* const checkout = std::getenv("GITHUB_WORKSPACE");
  std::error_code error;
  const std::string relative = std::filesystem::proximate(path, checkout != nullptr ? checkout : ".", error);
  return error ? path : relative;
}

std::string errorCommand(const ReportEntry& entry, const Diagnostic& failure) {
  // A fault may have no place, or have it in a `--set` flag.
  const bool placed = isFile(failure.path);
  const std::string file = pathInCheckout(placed ? failure.path : std::string(entry.spec));
  std::string message = failure.message;
  for (const Note& note : failure.notes) {
    message += fmt::format("\n{:5}  {}", note.label, note.text);
  }
  if (!failure.diff.empty()) {
    message += fmt::format("\n{}", trim(failure.diff));
  }
  return fmt::format("::error file={},line={},col={},title={}::{}", percentEncoded(file, specialInProperty),
                     placed ? failure.line : 1, placed ? failure.column : 1,
                     percentEncoded(entry.name, specialInProperty),
                     percentEncoded(message, specialInMessage));
}

/// Ignores a fault in writing, which the summary that follows will raise.
void printCommands(const std::string& lines) {
  std::fputs(lines.c_str(), stdout);
  std::fflush(stdout);
}

} // namespace

GithubAnnotations::GithubAnnotations() {
  std::random_device random;
  token_ = fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
  printCommands(fmt::format("::stop-commands::{}\n", token_));
}

GithubAnnotations::~GithubAnnotations() {
  printCommands("::" + token_ + "::\n");
  for (const Annotation& annotation : annotations_) {
    const size_t others = annotation.otherCases;
    printCommands(annotation.command +
                  (others == 0 ? "\n" : "%0Aand " + counted(others, "more case") + " here\n"));
  }
}

void GithubAnnotations::add(const ReportEntry& entry) {
  for (const Diagnostic& failure : entry.failures) {
    const std::string file(failure.path.empty() ? entry.spec : failure.path);
    const auto [place, isNew] =
        byPlace_.try_emplace({file, failure.line, failure.column}, annotations_.size());
    if (isNew) {
      annotations_.push_back({.command = errorCommand(entry, failure), .lastCase = std::string(entry.name)});
    } else if (Annotation& shared = annotations_[place->second]; shared.lastCase != entry.name) {
      shared.lastCase = entry.name;
      ++shared.otherCases;
    }
  }
}

} // namespace graphspec::runner
