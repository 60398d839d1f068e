#include "engine/onnx/text_outline.hpp"

#include <algorithm>

namespace graphspec {
namespace {

/// Moves `position` over `passed`.
void advance(TextPosition& position, std::string_view passed) {
  for (const char letter : passed) {
    position.line += letter == '\n' ? 1 : 0;
    position.column = letter == '\n' ? 1 : position.column + 1;
  }
}

size_t closingQuote(std::string_view source, size_t opening) {
  size_t at = opening + 1;
  while (at < source.size() && source[at] != '"') {
    at += source[at] == '\\' ? 2 : 1;
  }
  return at;
}

} // namespace

std::vector<TextPosition> outlineNodes(std::string_view source) {
  std::vector<TextPosition> nodes;
  std::string openBrackets;
  TextPosition position;
  size_t positioned = 0;
  for (size_t at = 0; at < source.size(); ++at) {
    const char letter = source[at];
    if (letter == '#') {
      at = std::min(source.find('\n', at), source.size());
    } else if (letter == '"') {
      at = closingQuote(source, at);
    } else if (source.substr(at).starts_with("=>")) {
      ++at;
    } else if (letter == '=' && openBrackets == "{") {
      const size_t type = std::min(source.find_first_not_of(" \t", at + 1), source.size());
      advance(position, source.substr(positioned, type - positioned));
      positioned = type;
      nodes.push_back(position);
    } else if (std::string_view("([{<").contains(letter)) {
      openBrackets.push_back(letter);
      if (openBrackets.size() > maxTextNesting) {
        throw Error(fmt::format("brackets are nested past the limit of {}", maxTextNesting),
                    positionAt(source, at));
      }
    } else if (std::string_view(")]}>").contains(letter) && !openBrackets.empty()) {
      openBrackets.pop_back();
    }
  }
  return nodes;
}

TextPosition positionAt(std::string_view source, size_t offset) {
  TextPosition position;
  advance(position, source.substr(0, offset));
  return position;
}

} // namespace graphspec
