#pragma once

#include "engine/tensor/array.hpp"

namespace graphspec {

/// An element of a string tensor: a handle to text that is interned for the life of the process.
/// So it may be copied as bytes and dropped without ado, equal texts have equal bits, and zero
/// bits are the empty string. The bits mean nothing outside the process, and have no order.
class Text {
public:
  Text() = default;
  explicit Text(std::string_view text);

  [[nodiscard]] std::string_view view() const;
  bool operator==(const Text&) const = default;

private:
  uint64_t index_ = 0;
};

template <> inline constexpr DType dtypeOf<Text> = DType::String;
template <> inline constexpr DType dtypeOf<const Text> = DType::String;

[[nodiscard]] Array textArray(const Shape& shape, std::span<const std::string> texts);

/// Writes each number in the fewest digits that read back as the same value.
void formatNumbers(const Array& numbers, const Array& texts);
/// Refuses a text that is not a number.
void parseNumbers(const Array& texts, const Array& numbers);

} // namespace graphspec
