#include "engine/device/arena.hpp"

#include <catch2/catch_test_macros.hpp>
#include <random>

namespace graphspec {
namespace {

std::vector<Lifetime> randomLifetimes(size_t count, size_t longest, uint32_t seed) {
  std::mt19937 random(seed);
  std::vector<Lifetime> lifetimes;
  lifetimes.reserve(count);
  for (size_t first = 0; first < count; ++first) {
    lifetimes.push_back({static_cast<int64_t>(random() % 5000), first, first + random() % longest});
  }
  return lifetimes;
}

bool isSound(std::span<const Lifetime> lifetimes, const Arena& arena) {
  for (size_t a = 0; a < lifetimes.size(); ++a) {
    const int64_t end = arena.offsets[a] + lifetimes[a].bytes;
    for (size_t b = a + 1; b < lifetimes.size() && lifetimes[b].first <= lifetimes[a].last; ++b) {
      if (std::max(arena.offsets[a], arena.offsets[b]) <
          std::min(end, arena.offsets[b] + lifetimes[b].bytes)) {
        return false;
      }
    }
    if (arena.offsets[a] < 0 || arena.offsets[a] % 64 != 0 || end > arena.bytes) {
      return false;
    }
  }
  return true;
}

TEST_CASE("storage that is live together never overlaps") {
  for (uint32_t seed = 0; seed < 50; ++seed) {
    const std::vector<Lifetime> lifetimes = randomLifetimes(60, 1 + seed, seed);
    CHECK(isSound(lifetimes, packArena(lifetimes, 64)));
  }
  const std::vector<Lifetime> crowded = randomLifetimes(2500, 2000, 0);
  CHECK(isSound(crowded, packArena(crowded, 64)));
}

TEST_CASE("a small early tensor does not split the room of a later large one") {
  const std::vector<Lifetime> lifetimes{{128, 0, 1}, {64, 1, 2}, {192, 2, 3}};
  CHECK(packArena(lifetimes, 64).bytes == 256);
}

} // namespace
} // namespace graphspec
