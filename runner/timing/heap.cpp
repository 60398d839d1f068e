#include "runner/timing/heap.hpp"

#include <algorithm>
#include <utility>

namespace graphspec::runner {

HeapMeter::HeapMeter() { running = this; }
HeapMeter::~HeapMeter() { running = nullptr; }

int64_t HeapMeter::takePeak() {
  earlierPeak_ = overallPeak();
  const int64_t size = size_;
  return peak_.exchange(size) - std::exchange(start_, size);
}

int64_t HeapMeter::overallPeak() const { return std::max(earlierPeak_, peak_.load()); }

void HeapMeter::note(int64_t bytes) {
  const int64_t size = size_ += bytes;
  for (int64_t peak = peak_; peak < size && !peak_.compare_exchange_weak(peak, size);) {
  }
}

} // namespace graphspec::runner
