#pragma once

#include "runner/document/form.hpp"

namespace graphspec::runner {

/// A condition on a count or a size: `2`, `">= 1"`, `"2..5"`, `"<= 4 KiB"`.
class Bound {
public:
  explicit Bound(const Value& value);

  [[nodiscard]] bool admits(int64_t amount) const;
  /// Whether it admits 0 and nothing more.
  [[nodiscard]] bool isZero() const { return !negated_ && most_ < 1; }
  /// Returns whether it accepts every integer from 0 to `maxValue`.
  [[nodiscard]] bool acceptsAllUpTo(int64_t maxValue) const;
  /// Returns whether it accepts no integer from 0.
  [[nodiscard]] bool acceptsNothing() const;
  /// As it was written.
  [[nodiscard]] const std::string& text() const { return text_; }

private:
  std::string text_;
  /// Both ends are included.
  double least_ = 0;
  double most_ = 0;
  bool negated_ = false;
};

/// Of a bound, or of a number of bytes.
[[nodiscard]] inline Form amountForm() { return form::number() | form::string(); }

/// A positive number of bytes: `4096` or `"624 KiB"`.
[[nodiscard]] int64_t readBytes(const Value& value);

} // namespace graphspec::runner
