#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace graphspec {

/// The tail of a message about an unknown name: "; did you mean 'x'?" if a candidate is close,
/// otherwise "; choose from a, b, c" if there are few, otherwise the nearest one.
[[nodiscard]] std::string suggestion(std::string_view unknown, std::span<const std::string_view> candidates);

template <typename Names>
[[nodiscard]] std::string suggest(std::string_view unknown, const Names& candidates) {
  std::vector<std::string_view> views;
  views.reserve(std::size(candidates));
  for (const auto& candidate : candidates) {
    views.emplace_back(candidate);
  }
  return suggestion(unknown, views);
}

} // namespace graphspec
