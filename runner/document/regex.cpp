#include "runner/document/regex.hpp"

#include "runner/document/limits.hpp"

#include <regex>

namespace graphspec::runner {

struct Regex::Compiled {
  std::regex regex;
};

Regex::Regex(const Value& pattern) : pattern_(pattern) {
  const std::string& text = pattern.string();
  if (text.empty() || text.size() > limits::regexBytes) {
    pattern.refuse(fmt::format("a regular expression of 1 to {} bytes", limits::regexBytes));
  }
  try {
    // libstdc++'s default matcher backtracks, which can take for ever or overflow the stack.
    constexpr auto syntax = std::regex::ECMAScript | std::regex_constants::__polynomial;
    std::ignore = std::regex(text, syntax); // Or else a stray bracket could pair with one of ours.
    // A search would start afresh at each character, in quadratic time.
    compiled_ = std::make_shared<const Compiled>(std::regex(R"([\s\S]*(?:)" + text + R"()[\s\S]*)", syntax));
  } catch (const std::regex_error& error) {
    invalid(pattern.span, "invalid regular expression: {}", error.what());
  }
}

bool Regex::isFoundIn(std::string_view text) const {
  return std::regex_match(text.begin(), text.end(), compiled_->regex);
}

} // namespace graphspec::runner
