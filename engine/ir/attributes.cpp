#include "engine/ir/attributes.hpp"

#include <fmt/ranges.h>

#include <array>

namespace graphspec {
namespace {

template <typename T> const T& get(const Attributes& attributes, std::string_view name) {
  const Attribute* value = attributes.find(name);
  if (value == nullptr) {
    fail("attribute '{}' is missing", name);
  }
  if (!std::holds_alternative<T>(*value)) {
    fail("attribute '{}' must be {}", name, describe(kindOf(Attribute(std::in_place_type<T>))));
  }
  return std::get<T>(*value);
}

/// ONNX's attributes are floats, which would print with noise as doubles.
std::string show(double value) {
  const auto narrow = static_cast<float>(value);
  return narrow == value ? fmt::format("{}", narrow) : fmt::format("{}", value);
}

std::string show(int64_t value) { return std::to_string(value); }
std::string show(const std::string& value) { return fmt::format("{:?}", value); }

std::string show(const Subgraph& /*body*/) { return "graph"; }

std::string show(const Array& value) {
  const std::string type = toString(value.type());
  return value.elements() == 1 ? fmt::format("{}{{{}}}", type, elementToString(value, 0)) : type;
}

template <typename T> std::string show(const std::vector<T>& values) {
  Strings items;
  for (const T& value : values) {
    items.push_back(show(value));
  }
  return fmt::format("[{}]", fmt::join(items, ","));
}

} // namespace

std::string_view describe(AttributeKind kind) {
  constexpr auto names =
      std::to_array<std::string_view>({"an integer", "a float", "a string", "a list of integers",
                                       "a list of floats", "a list of strings", "a tensor", "a graph"});
  return names[std::to_underlying(kind)];
}

std::string attributeToString(const Attribute& value) {
  return std::visit([](const auto& held) { return show(held); }, value);
}

Attributes::Attributes(std::initializer_list<Entry> entries) {
  for (const Entry& entry : entries) {
    set(entry.name, entry.value);
  }
}

const Attribute* Attributes::find(std::string_view name) const {
  const auto found = std::ranges::find(entries_, name, &Entry::name);
  return found == entries_.end() ? nullptr : &found->value;
}

void Attributes::set(std::string_view name, Attribute value) {
  const auto place = std::ranges::lower_bound(entries_, name, std::less{}, &Entry::name);
  if (place != entries_.end() && place->name == name) {
    place->value = std::move(value);
  } else {
    entries_.insert(place, {std::string(name), std::move(value)});
  }
}

void Attributes::erase(std::string_view name) {
  std::erase_if(entries_, [&](const Entry& entry) { return entry.name == name; });
}

int64_t Attributes::integer(std::string_view name) const { return get<int64_t>(*this, name); }
double Attributes::real(std::string_view name) const { return get<double>(*this, name); }
const std::string& Attributes::string(std::string_view name) const { return get<std::string>(*this, name); }
const Ints& Attributes::ints(std::string_view name) const { return get<Ints>(*this, name); }
const Reals& Attributes::reals(std::string_view name) const { return get<Reals>(*this, name); }
const Strings& Attributes::strings(std::string_view name) const { return get<Strings>(*this, name); }
const Array& Attributes::tensor(std::string_view name) const { return get<Array>(*this, name); }
const Subgraph& Attributes::graph(std::string_view name) const { return get<Subgraph>(*this, name); }

Ints Attributes::intsOr(std::string_view name, Ints fallback) const {
  if (has(name)) {
    return ints(name);
  }
  return fallback;
}

} // namespace graphspec
