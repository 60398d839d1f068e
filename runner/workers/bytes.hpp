#pragma once

#include "runner/diagnostics/diagnostic.hpp"

#include <expected>
#include <optional>
#include <ranges>
#include <tuple>
#include <utility>

// `encode` and `decode` carry values between processes of one program, and are no format to store.
// They take numbers, enums, strings, vectors, sets, optionals, expecteds, and plain structs of those.
namespace graphspec::runner {
namespace wire {

struct AnyField {
  template <typename T> operator T() const;
};

template <typename T, typename... Fields> consteval size_t countFields() {
  if constexpr (requires { T{Fields()..., AnyField()}; }) {
    return countFields<T, Fields..., AnyField>();
  } else {
    return sizeof...(Fields);
  }
}

/// A struct with a constructor must state its count. A wrong one does not compile.
template <typename T> inline constexpr size_t fieldCount = countFields<T>();
template <> inline constexpr size_t fieldCount<Diagnostic> = 8;

template <typename T> auto fieldsOf(T& value) {
  constexpr size_t count = fieldCount<std::remove_const_t<T>>;
  static_assert(0 < count && count <= 12, "group the fields into smaller structs");
#define GRAPHSPEC_TIE(number, ...)                                                                           \
  if constexpr (count == (number)) {                                                                         \
    auto& [__VA_ARGS__] = value;                                                                             \
    return std::tie(__VA_ARGS__);                                                                            \
  }
  GRAPHSPEC_TIE(1, a)
  GRAPHSPEC_TIE(2, a, b)
  GRAPHSPEC_TIE(3, a, b, c)
  GRAPHSPEC_TIE(4, a, b, c, d)
  GRAPHSPEC_TIE(5, a, b, c, d, e)
  GRAPHSPEC_TIE(6, a, b, c, d, e, f)
  GRAPHSPEC_TIE(7, a, b, c, d, e, f, g)
  GRAPHSPEC_TIE(8, a, b, c, d, e, f, g, h)
  GRAPHSPEC_TIE(9, a, b, c, d, e, f, g, h, i)
  GRAPHSPEC_TIE(10, a, b, c, d, e, f, g, h, i, j)
  GRAPHSPEC_TIE(11, a, b, c, d, e, f, g, h, i, j, k)
  GRAPHSPEC_TIE(12, a, b, c, d, e, f, g, h, i, j, k, l)
#undef GRAPHSPEC_TIE
}

template <typename T>
concept Scalar = std::is_arithmetic_v<T> || std::is_enum_v<T>;
template <typename T>
concept Optional = std::same_as<T, std::optional<typename T::value_type>>;
template <typename T>
concept Expected = std::same_as<T, std::expected<typename T::value_type, typename T::error_type>>;

/// Most sizes are small, and take one byte. This one says that a whole size follows.
inline constexpr uint8_t longSize = 255;

template <typename T> void write(std::string& bytes, const T& value) {
  if constexpr (std::same_as<T, size_t>) {
    wire::write(bytes, static_cast<uint8_t>(std::min<size_t>(value, longSize)));
    if (value >= longSize) {
      wire::write(bytes, static_cast<int64_t>(value));
    }
  } else if constexpr (Scalar<T>) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  } else if constexpr (std::same_as<T, std::string>) {
    wire::write(bytes, value.size());
    bytes += value;
  } else if constexpr (Optional<T> || Expected<T>) {
    wire::write(bytes, value.has_value());
    if (value) {
      wire::write(bytes, *value);
    } else if constexpr (Expected<T>) {
      wire::write(bytes, value.error());
    }
  } else if constexpr (std::ranges::range<T>) {
    wire::write(bytes, value.size());
    for (const auto& item : value) {
      wire::write(bytes, item);
    }
  } else {
    std::apply([&](const auto&... fields) { (wire::write(bytes, fields), ...); }, fieldsOf(value));
  }
}

inline std::string_view take(std::string_view& bytes, size_t count) {
  ensure(count <= bytes.size(), "a message between processes is whole");
  return std::exchange(bytes, bytes.substr(count)).substr(0, count);
}

template <typename T> T read(std::string_view& bytes) {
  T value{};
  if constexpr (std::same_as<T, size_t>) {
    const auto first = read<uint8_t>(bytes);
    value = first == longSize ? static_cast<size_t>(read<int64_t>(bytes)) : first;
  } else if constexpr (Scalar<T>) {
    take(bytes, sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
  } else if constexpr (std::same_as<T, std::string>) {
    value = take(bytes, read<size_t>(bytes));
  } else if constexpr (Optional<T> || Expected<T>) {
    if (read<bool>(bytes)) {
      value = read<typename T::value_type>(bytes);
    } else if constexpr (Expected<T>) {
      value = std::unexpected(read<typename T::error_type>(bytes));
    }
  } else if constexpr (std::ranges::range<T>) {
    for (auto left = read<size_t>(bytes); left > 0; --left) {
      value.insert(value.end(), read<typename T::value_type>(bytes));
    }
  } else {
    std::apply([&]<typename... Fields>(Fields&... fields) { ((fields = read<Fields>(bytes)), ...); },
               fieldsOf(value));
  }
  return value;
}

} // namespace wire

template <typename T> [[nodiscard]] std::string encode(const T& value) {
  std::string bytes;
  wire::write(bytes, value);
  return bytes;
}

template <typename T> [[nodiscard]] T decode(std::string_view bytes) { return wire::read<T>(bytes); }

} // namespace graphspec::runner
