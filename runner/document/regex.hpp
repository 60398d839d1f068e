#pragma once

#include "runner/document/value.hpp"

namespace graphspec::runner {

/// An ECMAScript regular expression from a spec, without back-references.
class Regex {
public:
  explicit Regex(const Value& pattern);

  [[nodiscard]] const Value& pattern() const { return pattern_; }
  /// Whether it matches some part of the text.
  [[nodiscard]] bool isFoundIn(std::string_view text) const;

private:
  struct Compiled;

  Value pattern_;
  std::shared_ptr<const Compiled> compiled_;
};

} // namespace graphspec::runner
