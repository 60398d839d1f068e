#pragma once

#include "runner/diagnostics/diagnostic.hpp"

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace graphspec::runner {

class Value;
struct Entry;
using List = std::vector<Value>;
/// In the order of the file.
using Table = std::vector<Entry>;

/// A piece of a spec, and where it was written. Copies share their lists and tables.
class Value {
public:
  /// A template's `null`.
  Value() = default;
  explicit Value(bool value, Span where = {}) : span(where), data_(value) {}
  explicit Value(int64_t value, Span where = {}) : span(where), data_(value) {}
  explicit Value(double value, Span where = {}) : span(where), data_(value) {}
  explicit Value(std::string value, Span where = {}) : span(where), data_(std::move(value)) {}
  explicit Value(List items, Span where = {});
  explicit Value(Table entries, Span where = {});

  [[nodiscard]] bool isNull() const { return std::holds_alternative<std::monostate>(data_); }
  [[nodiscard]] bool isBoolean() const { return std::holds_alternative<bool>(data_); }
  [[nodiscard]] bool isInteger() const { return std::holds_alternative<int64_t>(data_); }
  [[nodiscard]] bool isReal() const { return std::holds_alternative<double>(data_); }
  [[nodiscard]] bool isNumber() const { return isInteger() || isReal(); }
  [[nodiscard]] bool isString() const { return std::holds_alternative<std::string>(data_); }
  [[nodiscard]] bool isList() const { return std::holds_alternative<std::shared_ptr<const List>>(data_); }
  [[nodiscard]] bool isTable() const { return std::holds_alternative<std::shared_ptr<const Table>>(data_); }

  /// Each of these refuses a value of another kind.
  [[nodiscard]] bool boolean() const;
  [[nodiscard]] int64_t integer() const;
  [[nodiscard]] int64_t integerFrom(int64_t least) const;
  [[nodiscard]] double number() const;
  [[nodiscard]] double finiteNumber() const;
  [[nodiscard]] const std::string& string() const;
  [[nodiscard]] const List& list() const;
  [[nodiscard]] const Table& table() const;

  /// Null if this table has no such key.
  [[nodiscard]] const Value* find(std::string_view key) const;

  /// "expected `wanted`, found ..."
  [[noreturn]] void refuse(std::string_view wanted) const;

  /// As JSON, except that nan and inf keep their names. It loses no digits.
  [[nodiscard]] std::string json() const;
  /// As a template prints it: like `json`, but a string is bare.
  [[nodiscard]] std::string text() const;

  /// Places do not matter, and 1 equals 1.0.
  bool operator==(const Value& other) const;

  Span span;
  /// It is a template's result or a file's name, so any braces in it are plain text.
  bool rendered = false;

private:
  std::variant<std::monostate, bool, int64_t, double, std::string, std::shared_ptr<const List>,
               std::shared_ptr<const Table>>
      data_;
};

struct Entry {
  std::string key;
  Span keySpan;
  Value value;

  /// `key = value`
  [[nodiscard]] Span span() const { return keySpan.through(value.span); }
};

} // namespace graphspec::runner
