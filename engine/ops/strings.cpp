// Ops that join, split and clean strings.

#include "engine/ops/element_types.hpp"
#include "engine/ops/elementwise.hpp"
#include "engine/ops/families.hpp"
#include "engine/ops/layer.hpp"
#include "engine/ops/unicode.hpp"
#include "engine/tensor/text.hpp"

#include <set>

namespace graphspec::ops {
namespace {

std::vector<TensorType> inferStringConcat(const OpContext& op) {
  requireOneOf(op, 0, {DType::String});
  return inferBroadcast<Types::All>(op);
}

void stringConcatKernel(const KernelContext& call) {
  const Text* left = elementsOf<Text>(call.input(0));
  const Text* right = elementsOf<Text>(call.input(1));
  Text* joined = elementsOf<Text>(call.output());
  forEachBroadcast(call.outputShape(), call.inputShape(0), call.inputShape(1),
                   [&](int64_t i, int64_t a, int64_t b) {
                     joined[i] = Text(std::string(left[a].view()).append(right[b].view()));
                   });
}

std::vector<std::string_view> splitAtSpaces(std::string_view text, size_t mostSplits) {
  constexpr std::string_view spaces = " \t\n\v\f\r";
  text = text.substr(0, text.find_last_not_of(spaces) + 1);
  std::vector<std::string_view> parts;
  while (!text.empty()) {
    text.remove_prefix(text.find_first_not_of(spaces));
    parts.push_back(parts.size() < mostSplits ? text.substr(0, text.find_first_of(spaces)) : text);
    text.remove_prefix(parts.back().size());
  }
  return parts;
}

std::vector<std::string_view> splitAt(std::string_view delimiter, std::string_view text, size_t mostSplits) {
  std::vector<std::string_view> parts;
  for (size_t at = 0; parts.size() < mostSplits && (at = text.find(delimiter)) != std::string_view::npos;) {
    parts.push_back(text.substr(0, at));
    text.remove_prefix(at + delimiter.size());
  }
  parts.push_back(text);
  return parts;
}

std::vector<TensorType> inferStringSplit(const OpContext& op) {
  requireOneOf(op, 0, {DType::String});
  return {TensorType::dynamic(), {.dtype = DType::Int64, .shape = op.inputShape(0)}};
}

void stringSplitKernel(const KernelContext& call) {
  const std::string& delimiter = call.attributes().string("delimiter");
  // A negative limit is none.
  const auto mostSplits = static_cast<size_t>(call.attributes().integer("maxsplit"));
  std::vector<std::vector<std::string_view>> rows;
  int64_t longest = 0;
  for (const Text text : call.input(0).span<const Text>()) {
    rows.push_back(delimiter.empty() ? splitAtSpaces(text.view(), mostSplits)
                                     : splitAt(delimiter, text.view(), mostSplits));
    longest = std::max(longest, std::ssize(rows.back()));
  }
  Shape shape = call.inputShape(0);
  shape.push_back(longest);
  const Array parts = Array::zeros({.dtype = DType::String, .shape = shape});
  for (int64_t row = 0; row < std::ssize(rows); ++row) {
    std::ranges::transform(rows[row], elementsOf<Text>(parts) + row * longest,
                           [](std::string_view part) { return Text(part); });
    elementsOf<int64_t>(call.output(1))[row] = std::ssize(rows[row]);
  }
  call.output().assign(parts);
}

std::optional<LetterCase> caseChangeOf(const OpContext& op) {
  constexpr std::array<std::optional<LetterCase>, 3> changes{std::nullopt, LetterCase::Lower,
                                                             LetterCase::Upper};
  return changes.at(choice(op, "case_change_action", {"NONE", "LOWER", "UPPER"}));
}

std::vector<TensorType> inferStringNormalizer(const OpContext& op) {
  requireOneOf(op, 0, {DType::String});
  requireRank(op, 0, 1, 2);
  if (op.inputType(0).rank() == 2) {
    requireShape(op, 0, {1, op.inputShape(0)[1]});
  }
  caseChangeOf(op);
  const std::string& locale = op.attributes().string("locale");
  if (locale.starts_with("tr") || locale.starts_with("az")) {
    fail("locale '{}' is not supported: it has its own cases of the letter I", locale);
  }
  return {op.attributes().has("stopwords") || op.inputType(0).elements() == 0 ? TensorType::dynamic()
                                                                              : op.inputType(0)};
}

void stringNormalizerKernel(const KernelContext& call) {
  const auto comparable = [exact = call.attributes().flag("is_case_sensitive")](std::string_view word) {
    return exact ? std::string(word) : withCase(word, LetterCase::Lower);
  };
  std::set<std::string> stopwords;
  if (call.attributes().has("stopwords")) {
    std::ranges::transform(call.attributes().strings("stopwords"), std::inserter(stopwords, stopwords.end()),
                           comparable);
  }
  const std::optional<LetterCase> change = caseChangeOf(call);
  std::vector<Text> kept;
  for (const Text word : call.input(0).span<const Text>()) {
    if (!stopwords.contains(comparable(word.view()))) {
      kept.push_back(change ? Text(withCase(word.view(), *change)) : word);
    }
  }
  // If no word is left, the result is one empty string.
  kept.resize(std::max<size_t>(kept.size(), 1));
  Shape shape = call.inputShape(0);
  shape.back() = std::ssize(kept);
  call.output().assign(Array::of(shape, kept));
}

} // namespace

void addStringOps(OpRegistry& registry) {
  registry.add({.name = "StringConcat",
                .since = 20,
                .inputs = {2},
                .anyElementType = true,
                .infer = inferStringConcat,
                .kernel = stringConcatKernel});
  registry.add({.name = "StringSplit",
                .since = 20,
                .outputs = {2},
                .attributes = {attribute("delimiter", ""), attribute("maxsplit", -1)},
                .anyElementType = true,
                .infer = inferStringSplit,
                .kernel = stringSplitKernel});
  registry.add({.name = "StringNormalizer",
                .since = 10,
                .attributes = {attribute("case_change_action", "NONE"), attribute("is_case_sensitive", 0),
                               attribute("locale", "en_US"), attribute("stopwords", AttributeKind::Strings)},
                .anyElementType = true,
                .infer = inferStringNormalizer,
                .kernel = stringNormalizerKernel});
}

} // namespace graphspec::ops
