#pragma once

#include "runner/document/value.hpp"

#include <optional>

namespace graphspec::runner {

struct Field;

/// The values that a key may have once templates are rendered: any that one of the members admits.
/// The schema, `list` and shell completion follow it. A key's reader may refuse more.
struct Form {
  bool anything = false;
  bool booleans = false;
  bool integers = false;
  bool reals = false;
  /// No number may be below this.
  std::optional<int64_t> least;
  bool strings = false;
  /// Particular strings.
  std::vector<std::string_view> words;
  /// Lists of these.
  std::shared_ptr<const Form> items;
  /// Tables with these keys.
  std::vector<Field> fields;
  /// Tables whose other keys are the user's to name, and have such values.
  std::shared_ptr<const Form> entries;

  [[nodiscard]] bool admitsTables() const;
  /// It must have one of this name.
  [[nodiscard]] Field& field(std::string_view name);

  /// What either admits. They must not both admit lists, or both tables.
  [[nodiscard]] Form operator|(const Form& other) const;
};

struct Field {
  std::string_view name;
  Form form;
  std::string_view help;
  /// Null if there is none to show.
  Value byDefault;
};

/// Keys name their forms by function, so that a run which only reads specs builds none.
using MakeForm = Form (*)();

namespace form {

[[nodiscard]] Form anything();
[[nodiscard]] Form boolean();
[[nodiscard]] Form integer();
/// An integer from 0.
[[nodiscard]] Form natural();
/// An integer from 1.
[[nodiscard]] Form positive();
[[nodiscard]] Form number();
[[nodiscard]] Form string();
[[nodiscard]] Form oneOf(std::vector<std::string_view> words);
[[nodiscard]] Form listOf(Form item);
[[nodiscard]] Form tableOf(Form entry);

template <MakeForm Item> [[nodiscard]] Form list() { return listOf(Item()); }
template <MakeForm Entry> [[nodiscard]] Form table() { return tableOf(Entry()); }
template <MakeForm... Choices> [[nodiscard]] Form either() { return (Choices() | ...); }
/// A table with the given `Keys`.
template <const auto& TableKeys> [[nodiscard]] Form of() { return TableKeys.form(); }

} // namespace form

/// A key, with the keys that lead to it: `model.text`. A `*` stands for one that the user names.
struct KeyPath {
  std::string path;
  Field field;
};

/// Every declared key in a table, each before those inside it.
[[nodiscard]] std::vector<KeyPath> keyPathsOf(const Form& table);

} // namespace graphspec::runner
