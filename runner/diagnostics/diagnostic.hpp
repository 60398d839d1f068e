#pragma once

#include "runner/diagnostics/source.hpp"
#include "runner/diagnostics/style.hpp"

#include <exception>
#include <string>
#include <vector>

namespace graphspec::runner {

/// A labelled line under a message: "found  y = Relu(x) : float[4]".
struct Note {
  std::string label;
  std::string text;
  /// The name of the op that it is about, if there is one.
  std::string op;
};

/// A message about a place. It copies the line that it points at, so it may outlive the file.
struct Diagnostic {
  Diagnostic() = default;
  Diagnostic(const Span& span, std::string text, std::vector<Note> details = {});

  std::string message;
  std::vector<Note> notes;
  /// A unified diff, shown after the notes.
  std::string diff;

  /// Empty if there is no place.
  std::string path;
  int line = 0;
  int column = 0;
  std::string excerpt;
  std::string carets;
};

/// Indented lines, each with its newline.
[[nodiscard]] std::string render(const Diagnostic& diagnostic, const Style& style);
[[nodiscard]] std::string render(const Note& note, const Style& style);

/// An invalid spec or usage. It is no `Error`, so `error` and `xfail` can never be met by one.
class SpecError : public std::exception {
public:
  explicit SpecError(Diagnostic cause) : diagnostic(std::move(cause)) {}
  [[nodiscard]] const char* what() const noexcept override { return diagnostic.message.c_str(); }

  Diagnostic diagnostic;
};

[[noreturn]] void throwSpecError(const Span& span, std::string message);

template <typename... Args>
[[noreturn]] void invalid(const Span& span, fmt::format_string<Args...> format, Args&&... arguments) {
  throwSpecError(span, fmt::format(format, std::forward<Args>(arguments)...));
}

/// Runs `action`, and blames the spec at `span` for any `Error` that it raises.
template <typename Action> decltype(auto) blaming(const Span& span, const Action& action) {
  try {
    return action();
  } catch (const Error& error) {
    throwSpecError(span, error.what());
  }
}

} // namespace graphspec::runner
