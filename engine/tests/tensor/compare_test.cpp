#include "engine/tensor/compare.hpp"

#include <catch2/catch_test_macros.hpp>

#include <limits>

namespace graphspec {

TEST_CASE("comparison is exact for integers, infinities and NaN") {
  const auto differ = []<typename T>(const std::vector<T>& a, const std::vector<T>& b,
                                     Magnitude magnitude = Magnitude::OfElement) {
    return findMismatch(Array::of({2}, a), Array::of({2}, b), {.rtol = 0.1, .atol = 0}, magnitude)
        .has_value();
  };
  using Floats = std::vector<float>;
  constexpr float inf = std::numeric_limits<float>::infinity();
  constexpr float nan = std::numeric_limits<float>::quiet_NaN();
  CHECK(differ(Ints{0, (1LL << 60) + 1}, Ints{0, 1LL << 60}));
  CHECK_FALSE(differ(Floats{nan, 1.05}, Floats{-nan, 1}));
  CHECK(differ(Floats{nan, 1}, Floats{1, 1}));
  CHECK(differ(Floats{1, 1}, Floats{inf, 1}));
  CHECK(differ(Floats{inf, 2}, Floats{inf, 1}, Magnitude::OfTensor));
  CHECK(differ(Floats{100, 2}, Floats{100, 1}));
  CHECK_FALSE(differ(Floats{100, 2}, Floats{100, 1}, Magnitude::OfTensor));
}

} // namespace graphspec
