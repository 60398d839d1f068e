#include "engine/support/suggest.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <numeric>
#include <ranges>
#include <utility>

namespace graphspec {
namespace {

constexpr size_t maxListed = 12;
/// Longer names are compared by their start, which keeps the search linear.
constexpr size_t maxCompared = 128;

std::string comparedForm(std::string_view name) {
  std::string form(name.substr(0, maxCompared));
  std::ranges::transform(form, form.begin(), [](unsigned char letter) { return std::tolower(letter); });
  return form;
}

/// Edits between two compared forms. Swapping neighbours is one edit.
size_t editDistance(std::string_view a, std::string_view b) {
  using Row = std::array<uint8_t, maxCompared + 1>;
  Row older{};
  Row previous{};
  Row row{};
  std::ranges::iota(row, 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    older = std::exchange(previous, row);
    row[0] = static_cast<uint8_t>(i);
    for (size_t j = 1; j <= b.size(); ++j) {
      const bool swapped = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
      const uint8_t before =
          std::min({previous[j - 1], previous[j], row[j - 1], swapped ? older[j - 2] : row[j - 1]});
      row[j] = a[i - 1] == b[j - 1] ? previous[j - 1] : before + 1;
    }
  }
  return row[b.size()];
}

} // namespace

std::string suggestion(std::string_view unknown, std::span<const std::string_view> candidates) {
  if (candidates.empty()) {
    return {};
  }
  const std::string wanted = comparedForm(unknown);
  auto distances = candidates | std::views::transform([&](std::string_view candidate) {
                     return editDistance(comparedForm(candidate), wanted);
                   }) |
                   std::ranges::to<std::vector>();
  const auto least = std::ranges::min_element(distances);
  const std::string_view nearest = candidates[least - distances.begin()];
  if (*least <= (unknown.size() + 2) / 3) {
    return fmt::format("; did you mean '{}'?", nearest);
  }
  if (candidates.size() <= maxListed) {
    return fmt::format("; choose from {}", fmt::join(candidates, ", "));
  }
  return fmt::format("; the nearest is '{}'", nearest);
}

} // namespace graphspec
