#include "runner/document/print_toml.hpp"

#include <fmt/ranges.h>

#include <algorithm>

namespace graphspec::runner {
namespace {

constexpr size_t maxListWidth = 100;

bool isControl(unsigned char letter) { return letter < ' ' || letter == '\x7f'; }

std::string basicString(std::string_view text) {
  std::string literal = "\"";
  for (const char letter : withoutTemplates(text)) {
    literal += isControl(letter) ? fmt::format("\\u{:04x}", static_cast<int>(letter))
                                 : std::string(letter == '"' || letter == '\\' ? 1 : 0, '\\') + letter;
  }
  return literal + '"';
}

std::string stringText(const std::string& text) {
  const bool asLines =
      text.contains('\n') && !text.contains("''") && !text.ends_with('\'') &&
      std::ranges::none_of(text, [](char letter) { return letter != '\n' && isControl(letter); });
  return asLines ? fmt::format("'''\n{}'''", withoutTemplates(text)) : basicString(text);
}

std::string keyText(const std::string& key) {
  const auto isBare = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' || letter == '-';
  };
  return !key.empty() && std::ranges::all_of(key, isBare) ? key : basicString(key);
}

std::string valueText(const Value& value);

std::string listText(const List& items) {
  std::string text = "[";
  for (size_t lineStart = 0; const Value& item : items) {
    const std::string next = valueText(item);
    const bool breaks = text.size() > 1 && text.size() - lineStart + next.size() > maxListWidth;
    text += text.size() == 1 ? "" : breaks ? ",\n  " : ", ";
    lineStart = breaks ? text.size() : lineStart;
    text += next;
  }
  return text + ']';
}

std::string valueText(const Value& value) {
  if (value.isList()) {
    return listText(value.list());
  }
  if (value.isTable()) {
    std::vector<std::string> entries;
    for (const Entry& entry : value.table()) {
      entries.push_back(fmt::format("{} = {}", keyText(entry.key), valueText(entry.value)));
    }
    return entries.empty() ? "{}" : fmt::format("{{ {} }}", fmt::join(entries, ", "));
  }
  return value.isString() ? stringText(value.string()) : value.json();
}

/// A table with one entry gets a dotted key, and so does one of lists, such as the values of tensors.
std::string entryLines(const Entry& entry, const std::string& prefix = "") {
  const std::string key = prefix + keyText(entry.key);
  const auto isList = [](const Entry& inner) { return inner.value.isList(); };
  if (!entry.value.isTable() ||
      (entry.value.table().size() != 1 && std::ranges::none_of(entry.value.table(), isList))) {
    return fmt::format("{} = {}\n", key, valueText(entry.value));
  }
  std::string lines;
  for (const Entry& inner : entry.value.table()) {
    lines += entryLines(inner, key + '.');
  }
  return lines;
}

std::string sectionText(const std::string& heading, const Value& table) {
  std::string text = fmt::format("\n[{}]\n", heading);
  for (const Entry& entry : table.table()) {
    text += entryLines(entry);
  }
  return text;
}

} // namespace

std::string withoutTemplates(std::string_view text) {
  std::string escaped;
  for (size_t at = 0; at < text.size(); ++at) {
    const bool opens = text.substr(at).starts_with("{{") || text.substr(at).starts_with("{%");
    escaped += opens ? R"({{ "{" }})" : text.substr(at, 1);
  }
  return escaped;
}

std::string printToml(const Value& document) {
  std::string head;
  std::string sections;
  for (const Entry& entry : document.table()) {
    const Value& value = entry.value;
    if (value.isTable()) {
      sections += sectionText(keyText(entry.key), value);
    } else if (value.isList() && !value.list().empty() &&
               std::ranges::all_of(value.list(), &Value::isTable)) {
      for (const Value& block : value.list()) {
        sections += sectionText(fmt::format("[{}]", keyText(entry.key)), block);
      }
    } else {
      head += entryLines(entry);
    }
  }
  return head.empty() && !sections.empty() ? sections.substr(1) : head + sections;
}

} // namespace graphspec::runner
