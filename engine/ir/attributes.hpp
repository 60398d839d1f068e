#pragma once

#include "engine/tensor/array.hpp"

#include <initializer_list>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace graphspec {

class Graph;

/// Immutable, so ops may share one. See subgraph.hpp.
using Subgraph = std::shared_ptr<const Graph>;
using Reals = std::vector<double>;
using Strings = std::vector<std::string>;
using Attribute = std::variant<int64_t, double, std::string, Ints, Reals, Strings, Array, Subgraph>;

/// In the order of `Attribute`'s alternatives.
enum class AttributeKind : uint8_t { Int, Real, String, Ints, Reals, Strings, Tensor, Graph };

[[nodiscard]] inline AttributeKind kindOf(const Attribute& value) {
  return static_cast<AttributeKind>(value.index());
}
/// "an integer", "a list of floats", ...
[[nodiscard]] std::string_view describe(AttributeKind kind);
[[nodiscard]] std::string attributeToString(const Attribute& value);

/// An op's attributes, sorted by name. The typed getters refuse a missing attribute.
class Attributes {
public:
  struct Entry {
    std::string name;
    Attribute value;
    bool operator==(const Entry&) const = default;
  };

  Attributes() = default;
  Attributes(std::initializer_list<Entry> entries);

  [[nodiscard]] const Attribute* find(std::string_view name) const;
  [[nodiscard]] bool has(std::string_view name) const { return find(name) != nullptr; }
  void set(std::string_view name, Attribute value);
  void erase(std::string_view name);

  [[nodiscard]] int64_t integer(std::string_view name) const;
  [[nodiscard]] bool flag(std::string_view name) const { return integer(name) != 0; }
  [[nodiscard]] double real(std::string_view name) const;
  [[nodiscard]] const std::string& string(std::string_view name) const;
  [[nodiscard]] const Ints& ints(std::string_view name) const;
  [[nodiscard]] const Reals& reals(std::string_view name) const;
  [[nodiscard]] const Strings& strings(std::string_view name) const;
  [[nodiscard]] const Array& tensor(std::string_view name) const;
  [[nodiscard]] const Subgraph& graph(std::string_view name) const;
  [[nodiscard]] Ints intsOr(std::string_view name, Ints fallback) const;

  [[nodiscard]] auto begin() const { return entries_.begin(); }
  [[nodiscard]] auto end() const { return entries_.end(); }
  [[nodiscard]] bool empty() const { return entries_.empty(); }
  bool operator==(const Attributes&) const = default;

private:
  std::vector<Entry> entries_;
};

} // namespace graphspec
