#include "engine/ops/equation.hpp"

namespace graphspec::ops {
namespace {

constexpr std::string_view einsumLetters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
constexpr std::string_view ellipsis = "...";

Strings splitTerms(std::string_view text) {
  Strings terms(1);
  for (const char symbol : text) {
    if (symbol == ',') {
      terms.emplace_back();
    } else {
      terms.back() += symbol;
    }
  }
  return terms;
}

std::string replaceEllipsis(std::string term, std::string_view letters) {
  const size_t at = term.find(ellipsis);
  return at == std::string::npos ? term : term.replace(at, ellipsis.size(), letters);
}

std::string namedLetters(const std::string& term) {
  std::string letters = replaceEllipsis(term, "");
  if (letters.find_first_not_of(einsumLetters) != std::string::npos) {
    fail("the equation's term '{}' may hold only letters and one '...'", term);
  }
  return letters;
}

/// How many axes the term's ellipsis stands for.
size_t ellipsisRank(const std::string& term, const Shape& shape) {
  const size_t named = namedLetters(term).size();
  if (named > shape.size() || (named < shape.size() && !term.contains(ellipsis))) {
    fail("the equation's term '{}' does not fit an input of shape {}", term, toString(shape));
  }
  return shape.size() - named;
}

void bindLengths(const std::string& term, const Shape& shape, std::map<char, int64_t>& lengths) {
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    int64_t& length = lengths[term[axis]];
    const bool diagonalFits = shape[term.find(term[axis])] == shape[axis];
    if (!diagonalFits || (length != 1 && shape[axis] != 1 && length != shape[axis])) {
      fail("axis {} of the input of shape {} does not match the others that the equation joins it to", axis,
           toString(shape));
    }
    length = length == 1 ? shape[axis] : length;
  }
}

} // namespace

Equation::Equation(const OpContext& op) {
  std::string text = op.attributes().string("equation");
  std::erase(text, ' ');
  const size_t arrow = text.find("->");
  const std::string left = text.substr(0, arrow);
  inputs = splitTerms(left);
  if (inputs.size() != op.inputCount()) {
    fail("the equation '{}' has {} input terms, but the op has {} inputs", text, inputs.size(),
         op.inputCount());
  }
  std::vector<size_t> ranks;
  for (size_t index = 0; index < inputs.size(); ++index) {
    ranks.push_back(ellipsisRank(inputs[index], op.inputShape(index)));
    for (const char letter : namedLetters(inputs[index])) {
      lengths[letter] = 1;
    }
  }

  output = arrow == std::string::npos ? ellipsis : std::string_view(text).substr(arrow + 2);
  for (const char letter : einsumLetters) {
    if (arrow == std::string::npos && std::ranges::count(left, letter) == 1) {
      output += letter;
    }
  }
  for (const char letter : namedLetters(output)) {
    if (!lengths.contains(letter) || std::ranges::count(output, letter) > 1) {
      fail("the equation's output has '{}', which must be there once and also in an input", letter);
    }
  }

  std::string shared(std::ranges::max(ranks), ' ');
  std::ranges::generate(shared, [&] { return addLetter(1); });
  output = replaceEllipsis(output, shared);
  for (size_t index = 0; index < inputs.size(); ++index) {
    inputs[index] = replaceEllipsis(inputs[index], shared.substr(shared.size() - ranks[index]));
    bindLengths(inputs[index], op.inputShape(index), lengths);
  }
}

Shape Equation::shapeOf(std::string_view letters) const {
  Shape shape;
  for (const char letter : letters) {
    shape.push_back(lengths.at(letter));
  }
  return shape;
}

char Equation::addLetter(int64_t length) {
  for (const char letter : einsumLetters) {
    if (lengths.try_emplace(letter, length).second) {
      return letter;
    }
  }
  fail("the equation needs more than {} different axes", einsumLetters.size());
}

} // namespace graphspec::ops
