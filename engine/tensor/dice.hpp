#pragma once

#include "engine/tensor/random.hpp"
#include "engine/tensor/shape.hpp"

#include <numeric>

namespace graphspec {

/// Seeded choices, which are the same on every machine.
class Dice {
public:
  explicit Dice(uint64_t seed, std::string_view name = "dice") : stream_(name, seed) {}

  /// From `low` through `high`.
  int64_t between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(stream_.bits(position_++) % static_cast<uint64_t>(high - low + 1));
  }
  /// In [0, 1).
  double unit() { return stream_.unit(position_++); }
  bool chance(double probability) { return unit() < probability; }

  template <typename T> T pick(const std::vector<T>& items) {
    return items[between(0, std::ssize(items) - 1)];
  }
  template <typename T> T pick(std::initializer_list<T> items) {
    return items.begin()[between(0, std::ssize(items) - 1)];
  }

  /// That many numbers from `low` through `high`.
  Ints several(size_t count, int64_t low, int64_t high) {
    Ints items(count);
    for (int64_t& item : items) {
      item = between(low, high);
    }
    return items;
  }

  Ints permutation(size_t size) {
    Ints items(size);
    std::ranges::iota(items, 0);
    for (int64_t last = std::ssize(items) - 1; last > 0; --last) {
      std::swap(items[last], items[between(0, last)]);
    }
    return items;
  }

  /// A shape with that many elements, of a rank above 0.
  Shape shapeOf(int64_t elements, int64_t rank) {
    Shape shape;
    for (; rank > 1; --rank) {
      shape.push_back(std::gcd(elements, between(1, 6)));
      elements /= shape.back();
    }
    shape.push_back(elements);
    return shape;
  }
  Shape shapeOf(int64_t elements) { return shapeOf(elements, between(1, 3)); }

private:
  RandomStream stream_;
  uint64_t position_ = 0;
};

} // namespace graphspec
