#include "runner/document/form.hpp"

#include <algorithm>

namespace graphspec::runner {
namespace {

void collectKeyPaths(const Form& table, const std::string& prefix, std::vector<KeyPath>& paths) {
  for (const Field& field : table.fields) {
    const std::string path = prefix + std::string(field.name);
    paths.push_back({path, field});
    collectKeyPaths(field.form, path + '.', paths);
  }
  // An entry that need not be a table, such as a value or an axis, is described as a whole.
  if (const auto& entry = table.entries; entry && !entry->items && entry->words.empty()) {
    collectKeyPaths(*entry, prefix + "*.", paths);
  }
}

} // namespace

bool Form::admitsTables() const { return entries || !fields.empty(); }

Field& Form::field(std::string_view name) { return *std::ranges::find(fields, name, &Field::name); }

Form Form::operator|(const Form& other) const {
  const Form& tables = admitsTables() ? *this : other;
  Form both{.anything = anything || other.anything,
            .booleans = booleans || other.booleans,
            .integers = integers || other.integers,
            .reals = reals || other.reals,
            .least = least ? least : other.least,
            .strings = strings || other.strings,
            .words = words,
            .items = items ? items : other.items,
            .fields = tables.fields,
            .entries = tables.entries};
  both.words.append_range(other.words);
  return both;
}

namespace form {

Form anything() { return {.anything = true}; }
Form boolean() { return {.booleans = true}; }
Form integer() { return {.integers = true}; }
Form natural() { return {.integers = true, .least = 0}; }
Form positive() { return {.integers = true, .least = 1}; }
Form number() { return {.integers = true, .reals = true}; }
Form string() { return {.strings = true}; }
Form oneOf(std::vector<std::string_view> words) { return {.words = std::move(words)}; }
Form listOf(Form item) { return {.items = std::make_shared<const Form>(std::move(item))}; }
Form tableOf(Form entry) { return {.entries = std::make_shared<const Form>(std::move(entry))}; }

} // namespace form

std::vector<KeyPath> keyPathsOf(const Form& table) {
  std::vector<KeyPath> paths;
  collectKeyPaths(table, "", paths);
  return paths;
}

} // namespace graphspec::runner
