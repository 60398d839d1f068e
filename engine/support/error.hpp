#pragma once

#include <fmt/format.h>

#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

namespace graphspec {

/// A place in a model's text. Lines and columns count from 1, columns in bytes.
struct TextPosition {
  int line = 1;
  int column = 1;
};

/// A fault in what the user gave us. The message names the place and the cause.
class Error : public std::runtime_error {
public:
  explicit Error(const std::string& message, std::optional<TextPosition> position = std::nullopt)
      : std::runtime_error(message), position_(position) {}

  /// Where the fault lies, if the model came from text.
  [[nodiscard]] std::optional<TextPosition> position() const { return position_; }

private:
  std::optional<TextPosition> position_;
};

/// A fault in the compiler itself. No spec can expect it with `error`.
class InternalError : public std::logic_error {
public:
  using std::logic_error::logic_error;
};

template <typename... Args> [[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... arguments) {
  throw Error(fmt::format(format, std::forward<Args>(arguments)...));
}

template <typename... Args>
[[noreturn]] void failInternally(fmt::format_string<Args...> format, Args&&... arguments) {
  throw InternalError(fmt::format(format, std::forward<Args>(arguments)...));
}

/// An assertion that stays on in optimised builds.
inline void ensure(bool holds, std::string_view invariant) {
  if (!holds) [[unlikely]] {
    failInternally("broken invariant: {}", invariant);
  }
}

} // namespace graphspec
