#include "runner/document/value.hpp"

#include <algorithm>
#include <cmath>

namespace graphspec::runner {
namespace {

constexpr size_t maxQuotedBytes = 40;

template <typename Items, typename Print> std::string commaSeparated(const Items& items, const Print& print) {
  std::string text;
  for (const auto& item : items) {
    text += text.empty() ? "" : ",";
    text += print(item);
  }
  return text;
}

} // namespace

Value::Value(List items, Span where) : span(where), data_(std::make_shared<const List>(std::move(items))) {}

Value::Value(Table entries, Span where)
    : span(where), data_(std::make_shared<const Table>(std::move(entries))) {}

bool Value::boolean() const {
  if (!isBoolean()) {
    refuse("true or false");
  }
  return std::get<bool>(data_);
}

int64_t Value::integer() const {
  if (!isInteger()) {
    refuse("an integer");
  }
  return std::get<int64_t>(data_);
}

int64_t Value::integerFrom(int64_t least) const {
  if (!isInteger() || integer() < least) {
    refuse(fmt::format("an integer of at least {}", least));
  }
  return integer();
}

double Value::number() const {
  if (!isNumber()) {
    refuse("a number");
  }
  return isReal() ? std::get<double>(data_) : static_cast<double>(integer());
}

double Value::finiteNumber() const {
  if (!std::isfinite(number())) {
    refuse("a finite number");
  }
  return number();
}

const std::string& Value::string() const {
  if (!isString()) {
    refuse("a string");
  }
  return std::get<std::string>(data_);
}

const List& Value::list() const {
  if (!isList()) {
    refuse("a list");
  }
  return *std::get<std::shared_ptr<const List>>(data_);
}

const Table& Value::table() const {
  if (!isTable()) {
    refuse("a table");
  }
  return *std::get<std::shared_ptr<const Table>>(data_);
}

const Value* Value::find(std::string_view key) const {
  const auto found = std::ranges::find(table(), key, &Entry::key);
  return found == table().end() ? nullptr : &found->value;
}

void Value::refuse(std::string_view wanted) const {
  std::string found = isTable() ? "a table" : json();
  if (found.size() > maxQuotedBytes) {
    found = isList() ? "a list" : "a long string";
  }
  invalid(span, "expected {}, found {}", wanted, found);
}

std::string Value::json() const {
  if (isList()) {
    return "[" + commaSeparated(list(), [](const Value& item) { return item.json(); }) + "]";
  }
  if (isTable()) {
    const auto print = [](const Entry& entry) {
      return fmt::format("{:?}:{}", entry.key, entry.value.json());
    };
    return "{" + commaSeparated(table(), print) + "}";
  }
  if (isReal()) {
    const std::string digits = fmt::to_string(number());
    return digits.find_first_not_of("-0123456789") == std::string::npos ? digits + ".0" : digits;
  }
  if (isString()) {
    return fmt::format("{:?}", string());
  }
  return isInteger() ? fmt::to_string(integer()) : isBoolean() ? fmt::to_string(boolean()) : "null";
}

std::string Value::text() const { return isString() ? string() : isNull() ? "" : json(); }

bool Value::operator==(const Value& other) const {
  if (data_.index() != other.data_.index()) {
    return isNumber() && other.isNumber() && number() == other.number();
  }
  if (isList()) {
    return list() == other.list();
  }
  if (isTable()) {
    return table().size() == other.table().size() && std::ranges::all_of(table(), [&](const Entry& entry) {
             const Value* match = other.find(entry.key);
             return match != nullptr && *match == entry.value;
           });
  }
  return data_ == other.data_;
}

} // namespace graphspec::runner
