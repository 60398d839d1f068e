#include "runner/document/override.hpp"

#include "runner/document/toml.hpp"

#include <algorithm>

namespace graphspec::runner {
namespace {

/// A quoted key may hold an equals sign of its own, as a selector does.
size_t findEqualsSign(std::string_view text) {
  size_t at = text.find_first_of("='\"");
  while (at != std::string_view::npos && text[at] != '=') {
    const size_t close = text.find(text[at], at + 1);
    at = close == std::string_view::npos ? close : text.find_first_of("='\"", close + 1);
  }
  return at;
}

std::optional<Value> parseValue(const SourceFile& source, size_t keyParts) {
  try {
    Value value = parseToml(source);
    for (size_t part = 0; part < keyParts; ++part) {
      if (value.table().size() != 1) {
        return std::nullopt;
      }
      value = Value(value.table().front().value);
    }
    return value;
  } catch (const SpecError&) {
    return std::nullopt;
  }
}

} // namespace

Override::Override(const std::string& assignment)
    : source_(std::make_shared<const SourceFile>("--set", assignment)) {
  const size_t equals = findEqualsSign(assignment);
  if (equals == std::string::npos) {
    invalid({.file = source_.get()}, "expected KEY=VALUE, such as options.inplace=false");
  }
  const SourceFile key{.path = source_->path, .text = assignment.substr(0, equals) + "=0"};
  const Value parts = parseToml(key);
  for (const Value* rest = &parts; rest->isTable() && !rest->table().empty();
       rest = &rest->table().front().value) {
    path_.push_back({.key = rest->table().front().key, .keySpan = rest->table().front().keySpan});
    path_.back().keySpan.file = source_.get();
  }
  if (path_.empty()) {
    invalid({.file = source_.get()}, "expected KEY=VALUE, such as options.inplace=false");
  }
  Span span = spanAt(*source_, equals + 1);
  span.endColumn = 0;
  value_ = parseValue(*source_, path_.size()).value_or(Value(assignment.substr(equals + 1), span));
}

Value Override::assign(const Value& old, size_t depth) const {
  if (depth == path_.size()) {
    return value_;
  }
  const Entry& part = path_[depth];
  if (old.isList() && depth == 1) {
    // A key under a repeated section, such as [[expect]], goes in one more block.
    List blocks = old.list();
    blocks.push_back(assign(Value(), depth));
    return Value(std::move(blocks), old.span);
  }
  if (!old.isTable() && !old.isNull()) {
    invalid(part.keySpan, "cannot set '{}': the spec's '{}' is not a table, so set all of it", part.key,
            path_[depth - 1].key);
  }
  Table entries = old.isTable() ? old.table() : Table();
  auto entry = std::ranges::find(entries, part.key, &Entry::key);
  if (entry == entries.end()) {
    entry = entries.insert(entry, part);
  }
  entry->value = assign(entry->value, depth + 1);
  if (depth + 1 == path_.size()) {
    entry->keySpan = part.keySpan;
  }
  return Value(std::move(entries), old.isTable() ? old.span : part.keySpan);
}

} // namespace graphspec::runner
