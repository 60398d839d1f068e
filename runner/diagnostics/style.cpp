#include "runner/diagnostics/style.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>

namespace graphspec::runner {

std::string_view environmentVariable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

bool obeysEscapes(std::FILE* stream) { return isTerminal(stream) && environmentVariable("TERM") != "dumb"; }

bool isTerminal(std::FILE* stream) { return isatty(fileno(stream)) != 0; }

Style::Style(std::FILE* stream)
    : coloured_(obeysEscapes(stream) && environmentVariable("NO_COLOR").empty()) {}

std::string Style::paint(Colour colour, std::string_view text) const {
  return coloured_ ? fmt::format("\x1b[{}m{}\x1b[0m", static_cast<int>(colour), text) : std::string(text);
}

} // namespace graphspec::runner
