#include "runner/diagnostics/diff.hpp"

#include "runner/diagnostics/printable.hpp"
#include "runner/diagnostics/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <span>
#include <unordered_map>

namespace graphspec::runner {
namespace {

using Lines = std::span<const std::string_view>;

constexpr size_t contextLines = 3;
/// A larger changed region is cut at lines that stay. A larger piece is shown as replaced outright.
constexpr size_t maxTableCells = size_t{1} << 24;

struct Edit {
  /// ' ', '-' or '+'.
  char mark;
  std::string_view line;
};

void append(std::vector<Edit>& edits, char mark, Lines lines) {
  for (const std::string_view line : lines) {
    edits.push_back({.mark = mark, .line = line});
  }
}

/// Keeps a longest common subsequence.
void appendShortestEdit(std::vector<Edit>& edits, Lines before, Lines after) {
  size_t i = 0;
  size_t j = 0;
  const size_t width = after.size() + 1;
  if ((before.size() + 1) * width <= maxTableCells) {
    std::vector<uint16_t> table((before.size() + 1) * width);
    const auto common = [&](size_t row, size_t column) -> uint16_t& { return table[row * width + column]; };
    for (size_t row = before.size(); row-- > 0;) {
      for (size_t column = after.size(); column-- > 0;) {
        common(row, column) = before[row] == after[column]
                                  ? common(row + 1, column + 1) + 1
                                  : std::max(common(row + 1, column), common(row, column + 1));
      }
    }
    while (i < before.size() && j < after.size()) {
      const char mark = before[i] == after[j] ? ' ' : common(i + 1, j) >= common(i, j + 1) ? '-' : '+';
      edits.push_back({.mark = mark, .line = mark == '+' ? after[j] : before[i]});
      i += mark != '+' ? 1 : 0;
      j += mark != '-' ? 1 : 0;
    }
  }
  append(edits, '-', before.subspan(i));
  append(edits, '+', after.subspan(j));
}

/// Pairs of positions of equal lines, in rising order on both sides: the longest such chain among
/// the first occurrences in `before`.
std::vector<std::pair<size_t, size_t>> findSteadyLines(Lines before, Lines after) {
  std::unordered_map<std::string_view, size_t> positions;
  for (size_t index = 0; index < before.size(); ++index) {
    positions.try_emplace(before[index], index);
  }
  struct Link {
    std::pair<size_t, size_t> pair;
    std::optional<size_t> previous;
  };
  std::vector<Link> links;
  // By length, the chain that ends earliest.
  std::vector<size_t> ends;
  for (size_t index = 0; index < after.size(); ++index) {
    if (const auto found = positions.find(after[index]); found != positions.end()) {
      const auto end = std::ranges::lower_bound(ends, found->second, {},
                                                [&](size_t link) { return links[link].pair.first; });
      links.push_back({.pair = {found->second, index},
                       .previous = end == ends.begin() ? std::nullopt : std::optional(*std::prev(end))});
      (end == ends.end() ? ends.emplace_back() : *end) = links.size() - 1;
    }
  }
  std::vector<std::pair<size_t, size_t>> chain;
  for (auto link = ends.empty() ? std::nullopt : std::optional(ends.back()); link;
       link = links[*link].previous) {
    chain.push_back(links[*link].pair);
  }
  std::ranges::reverse(chain);
  return chain;
}

void appendEdit(std::vector<Edit>& edits, Lines before, Lines after) {
  size_t i = 0;
  size_t j = 0;
  if ((before.size() + 1) * (after.size() + 1) > maxTableCells) {
    for (const auto& [row, column] : findSteadyLines(before, after)) {
      appendShortestEdit(edits, before.subspan(i, row - i), after.subspan(j, column - j));
      edits.push_back({.mark = ' ', .line = before[row]});
      i = row + 1;
      j = column + 1;
    }
  }
  appendShortestEdit(edits, before.subspan(i), after.subspan(j));
}

std::vector<Edit> editScript(Lines before, Lines after) {
  const auto head = static_cast<size_t>(std::ranges::mismatch(before, after).in1 - before.begin());
  const auto tail = static_cast<size_t>(
      std::mismatch(before.rbegin(), before.rend() - head, after.rbegin(), after.rend() - head).first -
      before.rbegin());
  std::vector<Edit> edits;
  append(edits, ' ', before.first(head));
  appendEdit(edits, before.subspan(head, before.size() - head - tail),
             after.subspan(head, after.size() - head - tail));
  append(edits, ' ', before.last(tail));
  return edits;
}

bool isNearChange(const std::vector<Edit>& edits, size_t index) {
  const size_t first = index - std::min(index, contextLines);
  const size_t end = std::min(edits.size(), index + contextLines + 1);
  return std::ranges::any_of(std::span(edits).subspan(first, end - first),
                             [](const Edit& edit) { return edit.mark != ' '; });
}

std::string paintDiffLine(std::string_view line, const Style& style) {
  switch (line.empty() ? ' ' : line.front()) {
  case '-': return style.paint(Colour::Red, line);
  case '+': return style.paint(Colour::Green, line);
  case '@': return style.paint(Colour::Cyan, line);
  default: return std::string(line);
  }
}

} // namespace

std::string unifiedDiff(std::string_view before, std::string_view after, size_t firstLine) {
  const std::vector<Edit> edits = editScript(splitLines(before), splitLines(after));
  std::string diff;
  size_t oldLine = firstLine;
  size_t newLine = firstLine;
  for (size_t index = 0; index < edits.size(); ++index, ++oldLine, ++newLine) {
    std::string hunk;
    size_t oldCount = 0;
    size_t newCount = 0;
    for (; index < edits.size() && isNearChange(edits, index); ++index) {
      hunk += fmt::format("{}{}\n", edits[index].mark, edits[index].line);
      oldCount += edits[index].mark != '+' ? 1 : 0;
      newCount += edits[index].mark != '-' ? 1 : 0;
    }
    if (!hunk.empty()) {
      diff += fmt::format("@@ -{},{} +{},{} @@\n{}", oldLine, oldCount, newLine, newCount, hunk);
    }
    oldLine += oldCount;
    newLine += newCount;
  }
  return diff;
}

std::string paintDiff(std::string_view diff, const Style& style, std::string_view indent) {
  std::string text;
  for (const std::string_view line : splitLines(diff)) {
    text += fmt::format("{}{}\n", indent, paintDiffLine(printable(line), style));
  }
  return text;
}

} // namespace graphspec::runner
