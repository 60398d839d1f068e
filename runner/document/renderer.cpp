#include "runner/document/renderer.hpp"

#include "runner/document/limits.hpp"
#include "runner/document/toml.hpp"

#include <algorithm>

namespace graphspec::runner {
namespace {

/// Values share their parts, so a few variables that repeat each other can describe a vast one.
class SizeCheck {
public:
  explicit SizeCheck(const Span& span) : span_(span) {}

  void add(const Value& value, size_t depth = 0) {
    constexpr size_t bytesPerItem = 16;
    items_ += 1 + (value.isString() ? value.string().size() / bytesPerItem : 0);
    if (items_ > limits::renderedItems || depth > limits::nesting) {
      invalid(span_, "templates fill this past the limit of {} items or {} levels", limits::renderedItems,
              limits::nesting);
    }
    if (value.isList()) {
      std::ranges::for_each(value.list(), [&](const Value& item) { add(item, depth + 1); });
    } else if (value.isTable()) {
      std::ranges::for_each(value.table(), [&](const Entry& entry) { add(entry.value, depth + 1); });
    }
  }

private:
  Span span_;
  size_t items_ = 0;
};

} // namespace

bool hasTemplates(const Value& value) {
  if (value.isList()) {
    return std::ranges::any_of(value.list(), hasTemplates);
  }
  if (value.isTable()) {
    return std::ranges::any_of(value.table(), [](const Entry& entry) {
      return Template::appearsIn(entry.key) || hasTemplates(entry.value);
    });
  }
  return value.isString() && !value.rendered && Template::appearsIn(value.string());
}

void Renderer::parse(const std::string& text, const Span& span) {
  if (Template::appearsIn(text)) {
    templates_.try_emplace(text, text, span);
  }
}

void Renderer::parseAllIn(const Value& value) {
  if (value.isList()) {
    for (const Value& item : value.list()) {
      parseAllIn(item);
    }
  } else if (value.isTable()) {
    for (const Entry& entry : value.table()) {
      parse(entry.key, entry.keySpan);
      parseAllIn(entry.value);
    }
  } else if (hasTemplates(value)) {
    parse(value.string(), value.span);
  }
}

Value Renderer::renderTable(const Value& table, const Scope& scope) const {
  SizeCheck size(table.span);
  Table entries;
  bool keysMayClash = false;
  for (const Entry& entry : table.table()) {
    Entry next{.key = entry.key, .keySpan = entry.keySpan, .value = render(entry.value, scope)};
    size.add(next.value);
    if (Template::appearsIn(entry.key)) {
      next.key = templates_.at(entry.key).render(scope, entry.keySpan).text();
      keysMayClash = true;
    }
    const auto earlier = keysMayClash ? std::ranges::find(entries, next.key, &Entry::key) : entries.end();
    if (earlier == entries.end()) {
      entries.push_back(std::move(next));
    } else if (earlier->value != next.value) {
      invalid(entry.keySpan, "the key '{}' is given twice, with different values", next.key);
    }
  }
  return Value(std::move(entries), table.span);
}

Value Renderer::render(const Value& value, const Scope& scope) const {
  if (!hasTemplates(value)) {
    return value;
  }
  if (value.isString()) {
    return templates_.at(value.string()).render(scope, value.span);
  }
  if (value.isTable()) {
    return renderTable(value, scope);
  }
  SizeCheck size(value.span);
  List items;
  items.reserve(value.list().size());
  for (const Value& item : value.list()) {
    size.add(items.emplace_back(render(item, scope)));
  }
  return Value(std::move(items), value.span);
}

bool Renderer::readsVariable(const Entry& entry, std::string_view name) const {
  return (Template::appearsIn(entry.key) && templates_.at(entry.key).readsVariable(name)) ||
         readsVariable(entry.value, name);
}

bool Renderer::readsVariable(const Value& value, std::string_view name) const {
  const auto partReadsVariable = [&](const auto& part) { return readsVariable(part, name); };
  if (value.isList()) {
    return std::ranges::any_of(value.list(), partReadsVariable);
  }
  if (value.isTable()) {
    return std::ranges::any_of(value.table(), partReadsVariable);
  }
  return hasTemplates(value) && templates_.at(value.string()).readsVariable(name);
}

Span Renderer::trace(const Value& string, const Scope& scope, size_t offset) const {
  return hasTemplates(string) ? templates_.at(string.string()).trace(scope, string.span, offset)
                              : spanInString(string.span, offset);
}

} // namespace graphspec::runner
