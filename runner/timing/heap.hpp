#pragma once

#include <atomic>
#include <cstdint>

namespace graphspec::runner {

/// Follows the size of the heap while it lives, one meter at a time. It sees what the program's
/// `operator new` and `operator delete` tell it.
class HeapMeter {
public:
  HeapMeter();
  HeapMeter(const HeapMeter&) = delete;
  HeapMeter& operator=(const HeapMeter&) = delete;
  ~HeapMeter();

  /// The most that the heap has stood above its size at the last call, or at the start.
  int64_t takePeak();
  /// The same since the start.
  [[nodiscard]] int64_t overallPeak() const;

  /// Null if there is none.
  [[nodiscard]] static HeapMeter* current() { return running.load(std::memory_order_acquire); }
  /// Negative for a release.
  void note(int64_t bytes);

private:
  static inline std::atomic<HeapMeter*> running = nullptr;

  std::atomic<int64_t> size_ = 0;
  std::atomic<int64_t> peak_ = 0;
  int64_t start_ = 0;
  int64_t earlierPeak_ = 0;
};

} // namespace graphspec::runner
