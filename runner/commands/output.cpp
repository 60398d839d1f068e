#include "runner/commands/output.hpp"

#include "runner/diagnostics/printable.hpp"
#include "runner/diagnostics/text.hpp"

#include <cerrno>
#include <system_error>

namespace graphspec::runner {

void printOut(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    fail("cannot write to standard output: {}", std::generic_category().message(errno));
  }
}

std::string printableName(std::string_view name) { return onOneLine(printable(name)); }

void printError(const Diagnostic& diagnostic) {
  const Style style(stderr);
  const std::string text = render(diagnostic, style);
  fmt::print(stderr, "{}{}{}", style.paint(Colour::Red, "error:"), diagnostic.path.empty() ? "" : "\n ",
             text.substr(1));
}

} // namespace graphspec::runner
