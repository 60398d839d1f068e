#include "engine/support/glob.hpp"

#include <cctype>

namespace graphspec {
namespace {

constexpr std::string_view specials = "*?\\";

/// If the glob at `at` matches the text at `read`, moves both past what matched.
bool consume(std::string_view glob, size_t& at, std::string_view text, size_t& read) {
  if (at == glob.size()) {
    return false;
  }
  if (glob[at] == '?') {
    ++read;
    // The later bytes of a character in UTF-8 are 10xxxxxx.
    while (read < text.size() && (static_cast<unsigned char>(text[read]) & 0xC0U) == 0x80U) {
      ++read;
    }
    ++at;
    return true;
  }
  const bool escapes =
      glob[at] == '\\' && at + 1 < glob.size() && std::ispunct(static_cast<unsigned char>(glob[at + 1])) != 0;
  const size_t literal = escapes ? at + 1 : at;
  if (glob[literal] != text[read]) {
    return false;
  }
  at = literal + 1;
  ++read;
  return true;
}

} // namespace

bool matchesGlob(std::string_view glob, std::string_view text) {
  // On a mismatch only the latest star need take more: what an earlier one could take, it can.
  size_t afterStar = std::string_view::npos;
  size_t starTakesUpTo = 0;
  size_t at = 0;
  for (size_t read = 0; read < text.size();) {
    if (at < glob.size() && glob[at] == '*') {
      afterStar = ++at;
      starTakesUpTo = read;
    } else if (!consume(glob, at, text, read)) {
      if (afterStar == std::string_view::npos) {
        return false;
      }
      at = afterStar;
      read = ++starTakesUpTo;
    }
  }
  return glob.find_first_not_of('*', at) == std::string_view::npos;
}

bool globCanStartWith(std::string_view glob, std::string_view prefix) {
  for (size_t at = 0, read = 0; read < prefix.size() && !glob.substr(at).starts_with('*');) {
    if (!consume(glob, at, prefix, read)) {
      return false;
    }
  }
  return true;
}

bool isLiteralGlob(std::string_view glob) { return glob.find_first_of(specials) == std::string_view::npos; }

std::string escapeGlob(std::string_view text) {
  std::string glob;
  for (const char letter : text) {
    if (specials.contains(letter)) {
      glob += '\\';
    }
    glob += letter;
  }
  return glob;
}

} // namespace graphspec
