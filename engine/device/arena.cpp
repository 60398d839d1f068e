#include "engine/device/arena.hpp"

#include <map>
#include <numeric>
#include <set>

namespace graphspec {
namespace {

/// Packing by size looks at every pair of lifetimes that meet, so it runs only when they are few.
constexpr size_t pairsAlwaysAllowed = size_t{1} << 20;
constexpr size_t pairsPerLifetime = 32;

template <typename Key> std::vector<size_t> sortedBy(std::span<const Lifetime> lifetimes, const Key& key) {
  std::vector<size_t> order(lifetimes.size());
  std::ranges::iota(order, size_t{0});
  std::ranges::stable_sort(order, {}, [&](size_t index) { return key(lifetimes[index]); });
  return order;
}

/// Calls `begin` and `end` for each lifetime that holds bytes, in the order of time.
template <typename Begin, typename End>
void sweep(std::span<const Lifetime> lifetimes, const Begin& begin, const End& end) {
  const std::vector<size_t> ends = sortedBy(lifetimes, [](const Lifetime& life) { return life.last; });
  auto ending = ends.begin();
  for (const size_t index :
       sortedBy(lifetimes, [](const Lifetime& life) { return std::pair(life.first, -life.bytes); })) {
    for (; lifetimes[*ending].last < lifetimes[index].first; ++ending) {
      if (lifetimes[*ending].bytes > 0) {
        end(*ending);
      }
    }
    if (lifetimes[index].bytes > 0) {
      begin(index);
    }
  }
}

/// A best-fit allocator that grows when no gap is large enough.
class Heap {
public:
  [[nodiscard]] int64_t size() const { return size_; }

  int64_t allocate(int64_t bytes) {
    if (const auto fit = bySize_.lower_bound({bytes, 0}); fit != bySize_.end()) {
      const auto [room, offset] = *fit;
      removeGap(offset);
      addGap(offset + bytes, room - bytes);
      return offset;
    }
    const int64_t offset = takeGapBefore(size_);
    size_ = offset + bytes;
    return offset;
  }

  void release(int64_t offset, int64_t bytes) {
    const int64_t start = takeGapBefore(offset);
    int64_t end = offset + bytes;
    if (byOffset_.contains(end)) {
      end += removeGap(end);
    }
    addGap(start, end - start);
  }

private:
  void addGap(int64_t offset, int64_t bytes) {
    if (bytes > 0) {
      byOffset_.emplace(offset, bytes);
      bySize_.emplace(bytes, offset);
    }
  }

  int64_t removeGap(int64_t offset) {
    const int64_t bytes = byOffset_.extract(offset).mapped();
    bySize_.erase({bytes, offset});
    return bytes;
  }

  /// Removes the gap that ends at `end`, if there is one, and gives its start.
  int64_t takeGapBefore(int64_t end) {
    const auto after = byOffset_.lower_bound(end);
    if (after == byOffset_.begin()) {
      return end;
    }
    const auto [offset, bytes] = *std::prev(after);
    return offset + bytes == end ? end - removeGap(offset) : end;
  }

  std::map<int64_t, int64_t> byOffset_;
  std::set<std::pair<int64_t, int64_t>> bySize_;
  int64_t size_ = 0;
};

/// The largest goes first, and each takes the lowest offset that is free throughout its life.
Arena packBySize(std::span<const Lifetime> lifetimes) {
  std::vector<std::vector<size_t>> neighbours(lifetimes.size());
  std::set<size_t> live;
  sweep(
      lifetimes,
      [&](size_t index) {
        for (const size_t other : live) {
          neighbours[index].push_back(other);
          neighbours[other].push_back(index);
        }
        live.insert(index);
      },
      [&](size_t index) { live.erase(index); });

  constexpr int64_t unplaced = -1;
  Arena arena{.offsets = Ints(lifetimes.size(), unplaced)};
  for (const size_t index : sortedBy(lifetimes, [](const Lifetime& life) { return -life.bytes; })) {
    std::vector<size_t>& placed = neighbours[index];
    std::erase_if(placed, [&](size_t other) { return arena.offsets[other] == unplaced; });
    std::ranges::sort(placed, {}, [&](size_t other) { return arena.offsets[other]; });
    int64_t offset = 0;
    for (const size_t other : placed) {
      if (offset + lifetimes[index].bytes <= arena.offsets[other]) {
        break;
      }
      offset = std::max(offset, arena.offsets[other] + lifetimes[other].bytes);
    }
    arena.offsets[index] = offset;
    arena.bytes = std::max(arena.bytes, offset + lifetimes[index].bytes);
  }
  return arena;
}

} // namespace

Arena packArena(std::span<const Lifetime> lifetimes, int64_t alignment) {
  std::vector<Lifetime> aligned(std::from_range, lifetimes);
  for (Lifetime& life : aligned) {
    life.bytes = (life.bytes + alignment - 1) / alignment * alignment;
  }

  Arena byTime{.offsets = Ints(aligned.size())};
  Heap heap;
  int64_t liveBytes = 0;
  int64_t peakBytes = 0;
  size_t liveCount = 0;
  size_t pairs = 0;
  sweep(
      aligned,
      [&](size_t index) {
        byTime.offsets[index] = heap.allocate(aligned[index].bytes);
        liveBytes += aligned[index].bytes;
        peakBytes = std::max(peakBytes, liveBytes);
        pairs += liveCount++;
      },
      [&](size_t index) {
        heap.release(byTime.offsets[index], aligned[index].bytes);
        liveBytes -= aligned[index].bytes;
        --liveCount;
      });
  byTime.bytes = heap.size();

  if (byTime.bytes == peakBytes || pairs > pairsAlwaysAllowed + pairsPerLifetime * aligned.size()) {
    return byTime;
  }
  Arena bySize = packBySize(aligned);
  return bySize.bytes < byTime.bytes ? std::move(bySize) : std::move(byTime);
}

} // namespace graphspec
