#pragma once

#include <cstddef>
#include <utility>
#include <vector>

namespace graphspec {

/// A sequence whose elements stay where they are as it grows. Unlike `std::deque`, it keeps large
/// elements side by side, which a walk over a large graph depends on for its speed.
template <typename T> class StableVector {
public:
  StableVector() = default;
  StableVector(const StableVector& other) {
    for (size_t index = 0; index < other.size(); ++index) {
      append(other[index]);
    }
  }
  StableVector(StableVector&&) noexcept = default;
  StableVector& operator=(const StableVector& other) {
    *this = StableVector(other);
    return *this;
  }
  StableVector& operator=(StableVector&&) noexcept = default;
  ~StableVector() = default;

  [[nodiscard]] size_t size() const {
    return chunks_.empty() ? 0 : (chunks_.size() - 1) * chunkSize + chunks_.back().size();
  }
  auto& operator[](this auto& self, size_t index) {
    return self.chunks_[index / chunkSize][index % chunkSize];
  }

  void append(T element) {
    if (size() % chunkSize == 0) {
      std::vector<T> chunk;
      chunk.reserve(chunkSize);
      chunks_.push_back(std::move(chunk));
    }
    chunks_.back().push_back(std::move(element));
  }

private:
  static constexpr size_t chunkSize = 64;

  std::vector<std::vector<T>> chunks_;
};

} // namespace graphspec
