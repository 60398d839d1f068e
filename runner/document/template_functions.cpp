#include "runner/document/template_functions.hpp"

#include "runner/diagnostics/text.hpp"
#include "runner/document/limits.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <utility>

namespace graphspec::runner {
namespace {

using Arguments = std::span<const Value>;

bool bothIntegers(Arguments a) { return a[0].isInteger() && a[1].isInteger(); }

Value integerOf(double number) {
  if (!(std::abs(number) < 0x1p63)) {
    invalid({}, "{} does not fit an integer", number);
  }
  return Value(static_cast<int64_t>(number));
}

/// Integers give an integer, which must fit in 64 bits.
template <typename Operator> Value arithmetic(Arguments a) {
  if (!bothIntegers(a)) {
    return Value(Operator()(a[0].number(), a[1].number()));
  }
  __extension__ using Wide = __int128;
  const Wide exact = Operator()(Wide{a[0].integer()}, Wide{a[1].integer()});
  if (exact != static_cast<int64_t>(exact)) {
    invalid({}, "the result does not fit an integer");
  }
  return Value(static_cast<int64_t>(exact));
}

Value add(Arguments a) {
  if (!a[0].isString()) {
    return arithmetic<std::plus<>>(a);
  }
  checkOutputSize(a[0].string().size() + a[1].string().size());
  return Value(a[0].string() + a[1].string());
}

void refuseZero(const Value& divisor) {
  if (divisor.number() == 0) {
    invalid({}, "division by zero");
  }
}

int64_t remainder(const Value& dividend, const Value& divisor) {
  refuseZero(divisor);
  return divisor.integer() == -1 ? 0 : dividend.integer() % divisor.integer();
}

/// An exact quotient of integers is an integer, so that it can be a dimension.
Value divide(Arguments a) {
  refuseZero(a[1]);
  return bothIntegers(a) && remainder(a[0], a[1]) == 0 ? arithmetic<std::divides<>>(a)
                                                       : Value(a[0].number() / a[1].number());
}

Value power(Arguments a) {
  const long double result = std::pow(static_cast<long double>(a[0].number()), a[1].number());
  const bool fits = bothIntegers(a) && a[1].integer() >= 0 && std::abs(result) < 0x1p63L;
  return fits ? Value(static_cast<int64_t>(std::llround(result))) : Value(static_cast<double>(result));
}

bool less(const Value& a, const Value& b) {
  if (a.isString()) {
    return a.string() < b.string();
  }
  if (a.isList()) {
    return std::ranges::lexicographical_compare(a.list(), b.list(), less);
  }
  return a.isInteger() && b.isInteger() ? a.integer() < b.integer() : a.number() < b.number();
}

Value contains(Arguments a) {
  return Value(a[1].isString() ? a[1].string().contains(a[0].string())
                               : std::ranges::contains(a[1].list(), a[0]));
}

const List& nonEmpty(const Value& value) {
  if (value.list().empty()) {
    invalid({}, "the list is empty");
  }
  return value.list();
}

Value at(Arguments a) {
  if (a[0].isTable()) {
    const Value* found = a[0].find(a[1].string());
    if (found == nullptr) {
      invalid({}, "the table has no key '{}'", a[1].string());
    }
    return *found;
  }
  if (a[1].integer() < 0 || std::cmp_greater_equal(a[1].integer(), a[0].list().size())) {
    invalid({}, "index {} is outside a list of {}", a[1].integer(), counted(a[0].list().size(), "item"));
  }
  return a[0].list()[static_cast<size_t>(a[1].integer())];
}

size_t lengthOf(const Value& value) {
  return value.isString()  ? value.string().size()
         : value.isTable() ? value.table().size()
                           : value.list().size();
}

Value range(Arguments a) {
  const int64_t count = a[0].integerFrom(0);
  if (std::cmp_greater(count, limits::templateRange)) {
    invalid({}, "a range may have at most {} items", limits::templateRange);
  }
  List items;
  items.reserve(static_cast<size_t>(count));
  for (int64_t index = 0; index < count; ++index) {
    items.emplace_back(index);
  }
  return Value(std::move(items));
}

Value sorted(Arguments a) {
  List items = a[0].list();
  std::ranges::stable_sort(items, less);
  return Value(std::move(items));
}

Value join(Arguments a) {
  std::string text;
  for (const Value& item : a[0].list()) {
    text += &item == a[0].list().data() ? "" : a[1].string();
    text += item.text();
    checkOutputSize(text.size());
  }
  return Value(std::move(text));
}

Value replace(Arguments a) {
  const std::string& old = a[1].string();
  std::string_view rest = a[0].string();
  std::string text;
  for (size_t found = 0; !old.empty() && (found = rest.find(old)) != std::string_view::npos;) {
    text.append(rest.substr(0, found)).append(a[2].string());
    rest.remove_prefix(found + old.size());
    checkOutputSize(text.size());
  }
  return Value(text.append(rest));
}

/// The first `capitals` letters go to upper case, and the rest to lower.
Value recased(const Value& value, size_t capitals) {
  std::string text = value.string();
  for (size_t index = 0; index < text.size(); ++index) {
    const auto letter = static_cast<unsigned char>(text[index]);
    text[index] = static_cast<char>(index < capitals ? std::toupper(letter) : std::tolower(letter));
  }
  return Value(std::move(text));
}

double toReal(const Value& value) {
  const std::optional<double> number =
      value.isString() ? parseNumber<double>(trim(value.string())) : value.number();
  if (!number) {
    value.refuse("a number");
  }
  return *number;
}

Value rounded(Arguments a) {
  const double scale = std::pow(10.0, a[1].integer());
  const double result = std::round(a[0].number() * scale) / scale;
  return a[1].integer() == 0 ? integerOf(result) : Value(result);
}

template <bool (Value::*Is)() const> Value isKind(Arguments a) { return Value((a[0].*Is)()); }

} // namespace

std::span<const TemplateFunction> templateFunctions() {
  constexpr bool linear = true;
  static const std::vector<TemplateFunction> functions{
      {"not", [](Arguments a) { return Value(!isTruthy(a[0])); }},
      {"in", contains, linear},
      {"==", [](Arguments a) { return Value(a[0] == a[1]); }, linear},
      {"!=", [](Arguments a) { return Value(a[0] != a[1]); }, linear},
      {"<", [](Arguments a) { return Value(less(a[0], a[1])); }, linear},
      {">", [](Arguments a) { return Value(less(a[1], a[0])); }, linear},
      {"<=", [](Arguments a) { return Value(less(a[0], a[1]) || a[0] == a[1]); }, linear},
      {">=", [](Arguments a) { return Value(less(a[1], a[0]) || a[0] == a[1]); }, linear},
      {"+", add, linear},
      {"-", arithmetic<std::minus<>>},
      {"*", arithmetic<std::multiplies<>>},
      {"/", divide},
      {"%", [](Arguments a) { return Value(remainder(a[0], a[1])); }},
      {"^", power},
      {"at", at},
      {"capitalize", [](Arguments a) { return recased(a[0], 1); }, linear},
      {"divisibleBy", [](Arguments a) { return Value(a[1].integer() != 0 && remainder(a[0], a[1]) == 0); }},
      {"even", [](Arguments a) { return Value(a[0].integer() % 2 == 0); }},
      {"existsIn", [](Arguments a) { return Value(a[0].find(a[1].string()) != nullptr); }},
      {"first", [](Arguments a) { return nonEmpty(a[0]).front(); }},
      {"float", [](Arguments a) { return Value(toReal(a[0])); }},
      {"int", [](Arguments a) { return a[0].isInteger() ? a[0] : integerOf(toReal(a[0])); }},
      {"isArray", isKind<&Value::isList>},
      {"isBoolean", isKind<&Value::isBoolean>},
      {"isFloat", isKind<&Value::isReal>},
      {"isInteger", isKind<&Value::isInteger>},
      {"isNumber", isKind<&Value::isNumber>},
      {"isObject", isKind<&Value::isTable>},
      {"isString", isKind<&Value::isString>},
      {"join", join, linear},
      {"last", [](Arguments a) { return nonEmpty(a[0]).back(); }},
      {"length", [](Arguments a) { return Value(static_cast<int64_t>(lengthOf(a[0]))); }},
      {"lower", [](Arguments a) { return recased(a[0], 0); }, linear},
      {"max", [](Arguments a) { return *std::ranges::max_element(nonEmpty(a[0]), less); }, linear},
      {"min", [](Arguments a) { return *std::ranges::min_element(nonEmpty(a[0]), less); }, linear},
      {"odd", [](Arguments a) { return Value(a[0].integer() % 2 != 0); }},
      {"range", range, linear},
      {"replace", replace, linear},
      {"round", rounded},
      {"sort", sorted, linear},
      {"upper", [](Arguments a) { return recased(a[0], std::string::npos); }, linear},
  };
  return functions;
}

bool isTruthy(const Value& value) {
  if (value.isBoolean()) {
    return value.boolean();
  }
  return value.isNumber() ? value.number() != 0 : !value.isNull() && lengthOf(value) > 0;
}

void checkOutputSize(size_t bytes) {
  if (bytes > limits::templateOutputBytes) {
    invalid({}, "it gives more than {} MiB of text", limits::templateOutputBytes >> 20U);
  }
}

} // namespace graphspec::runner
