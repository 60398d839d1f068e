#pragma once

#include <cmath>
#include <cstdint>
#include <functional>
#include <type_traits>

// Arithmetic on single elements of the compute types. Integers wrap, and NaN propagates.
namespace graphspec::ops {

/// What a long sum or product of T is kept in.
template <typename T> using Total = std::conditional_t<std::is_integral_v<T>, T, double>;

template <typename Operation> struct Wrapping {
  template <typename T> T operator()(T a, T b) const {
    using Wrapped = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;
    return static_cast<T>(Operation{}(static_cast<Wrapped>(a), static_cast<Wrapped>(b)));
  }
};

inline constexpr Wrapping<std::plus<>> plus;
inline constexpr Wrapping<std::minus<>> minus;
inline constexpr Wrapping<std::multiplies<>> times;

template <typename T> bool isNegative(T x) { return std::less{}(x, T{0}); }

inline constexpr auto negated = []<typename T>(T x) { return times(x, static_cast<T>(-1)); };

inline constexpr auto magnitude = []<typename T>(T x) {
  if constexpr (std::is_integral_v<T>) {
    return isNegative(x) ? negated(x) : x;
  } else {
    return std::abs(x);
  }
};

inline constexpr auto larger = []<typename T>(T a, T b) { return a < b || std::isnan(b) ? b : a; };
inline constexpr auto smaller = []<typename T>(T a, T b) { return b < a || std::isnan(b) ? b : a; };

} // namespace graphspec::ops
