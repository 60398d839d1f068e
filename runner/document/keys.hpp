#pragma once

#include "runner/diagnostics/vocabulary.hpp"
#include "runner/document/form.hpp"

#include <vector>

namespace graphspec::runner {

/// The one declaration of a key: its name, form and meaning, and how it is read into a `Target`.
template <typename Target> struct Key {
  std::string_view name;
  MakeForm form;
  std::string_view help;
  void (*read)(const Entry& entry, Target& target);
};

/// The keys that one sort of table may have.
template <typename Target> struct Keys {
  /// What messages call one of them: "model key".
  std::string_view noun;
  std::vector<Key<Target>> keys;

  [[nodiscard]] Form form() const {
    Form table;
    for (const Key<Target>& key : keys) {
      table.fields.push_back({.name = key.name, .form = key.form(), .help = key.help});
    }
    return table;
  }

  void refuseUnknownIn(const Value& table) const {
    for (const Entry& entry : table.table()) {
      lookUp(keys, entry.keySpan, noun, entry.key);
    }
  }

  /// Reads the keys in the order of their declarations, so a later one may rely on an earlier.
  void read(const Value& table, Target& target) const {
    refuseUnknownIn(table);
    for (const Key<Target>& key : keys) {
      for (const Entry& entry : table.table()) {
        if (entry.key == key.name) {
          readWithHelp(key, entry, target);
        }
      }
    }
  }

private:
  /// A value of the wrong form gets the meaning of the innermost key as a note.
  static void readWithHelp(const Key<Target>& key, const Entry& entry, Target& target) {
    try {
      key.read(entry, target);
    } catch (SpecError& error) {
      if (error.diagnostic.notes.empty() && error.diagnostic.message.starts_with("expected")) {
        error.diagnostic.notes.push_back({"help", fmt::format("{}: {}", key.name, key.help)});
      }
      throw;
    }
  }
};

} // namespace graphspec::runner
