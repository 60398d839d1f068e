#include "runner/spec/bound.hpp"

#include "runner/diagnostics/text.hpp"
#include "runner/diagnostics/vocabulary.hpp"

#include <array>
#include <cmath>
#include <limits>

namespace graphspec::runner {
namespace {

constexpr std::string_view forms = R"(a bound, such as 2, ">= 1", "2..5" or "<= 4 KiB")";

struct Unit {
  std::string_view name;
  double size;
};

constexpr std::array units = std::to_array<Unit>({{"B", 1},
                                                  {"KiB", 0x1p10},
                                                  {"MiB", 0x1p20},
                                                  {"GiB", 0x1p30},
                                                  {"kB", 1e3},
                                                  {"KB", 1e3},
                                                  {"MB", 1e6},
                                                  {"GB", 1e9}});

double readAmount(std::string_view text, const Value& bound, std::string_view wanted = forms) {
  text = trim(text);
  const size_t digits = text.find_last_of("0123456789") + 1;
  const std::optional<double> number = parseNumber<double>(text.substr(0, digits));
  if (!number || *number < 0) {
    bound.refuse(wanted);
  }
  const std::string_view unit = trim(text.substr(digits));
  return *number * (unit.empty() ? 1 : lookUp(units, bound.span, "unit", unit)->size);
}

} // namespace

Bound::Bound(const Value& value) : text_(trim(value.text())), most_(std::numeric_limits<double>::infinity()) {
  if (!value.isNumber() && !value.isString()) {
    value.refuse(forms);
  }
  const std::string_view text = text_;
  if (const size_t dots = text.find(".."); dots != std::string_view::npos) {
    least_ = readAmount(text.substr(0, dots), value);
    most_ = readAmount(text.substr(dots + 2), value);
    if (least_ > most_) {
      invalid(value.span, "the range {} is empty", text);
    }
    return;
  }
  const std::string_view relation = text.substr(0, text.find_first_not_of("<>=!"));
  const double amount = readAmount(text.substr(relation.size()), value);
  if (relation == ">=" || relation == ">") {
    least_ = relation == ">" ? std::floor(amount) + 1 : amount;
  } else if (relation == "<=" || relation == "<") {
    most_ = relation == "<" ? std::ceil(amount) - 1 : amount;
  } else if (relation.empty() || relation == "==" || relation == "=" || relation == "!=") {
    least_ = most_ = amount;
    negated_ = relation == "!=";
  } else {
    value.refuse(forms);
  }
}

int64_t readBytes(const Value& value) {
  constexpr std::string_view wanted = R"(a positive whole number of bytes, such as 4096 or "624 KiB")";
  constexpr double most = 0x1p62;
  const double bytes = value.isNumber() || value.isString() ? readAmount(value.text(), value, wanted) : 0;
  if (bytes < 1 || bytes > most || (value.isNumber() && bytes != std::floor(bytes))) {
    value.refuse(wanted);
  }
  return static_cast<int64_t>(bytes);
}

bool Bound::acceptsAllUpTo(int64_t maxValue) const {
  return negated_ ? least_ != std::floor(least_) || least_ > static_cast<double>(maxValue)
                  : admits(0) && admits(maxValue);
}

bool Bound::acceptsNothing() const { return !negated_ && std::ceil(least_) > most_; }

bool Bound::admits(int64_t amount) const {
  return (least_ <= static_cast<double>(amount) && static_cast<double>(amount) <= most_) != negated_;
}

} // namespace graphspec::runner
