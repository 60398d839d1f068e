#pragma once

#include "engine/runtime/simd/product.hpp"
#include "engine/runtime/threads.hpp"

#include <array>

namespace graphspec::runtime {

/// How many threads to use for a product with so many results, each a sum of `depth` terms.
[[nodiscard]] inline int64_t sharesOf(int64_t results, int64_t depth, int64_t threads) {
  // Fewer multiplications are done before another thread would have started.
  constexpr int64_t leastSharedWork = 1 << 18;
  return results < leastSharedWork / depth ? 1 : threads;
}

/// Cuts the result of a product into parts for threads: by rows, which the kernels before and
/// after mostly share out alike, or if those are few, by panels of columns.
class Partition {
public:
  Partition(simd::Extent whole, int64_t parts)
      : whole_(whole), parts_(parts),
        byRows_(parts == 1 || whole.rows >= std::min(parts * leastRows, whole.columns) ||
                whole.columns <= panelColumns_) {}

  [[nodiscard]] int64_t parts() const { return parts_; }
  [[nodiscard]] int64_t mostRows() const {
    return byRows_ ? simd::divideUp(whole_.rows, parts_) : whole_.rows;
  }

  /// The part's first corner, and the one past its last. An empty part has no rows.
  [[nodiscard]] std::array<simd::Extent, 2> cornersOf(int64_t part) const {
    if (byRows_) {
      return {{{whole_.rows * part / parts_, 0}, {whole_.rows * (part + 1) / parts_, whole_.columns}}};
    }
    const auto edge = [&, panels = simd::divideUp(whole_.columns, panelColumns_)](int64_t index) {
      return std::min(panels * index / parts_ * panelColumns_, whole_.columns);
    };
    return {{{0, edge(part)}, {edge(part) < edge(part + 1) ? whole_.rows : 0, edge(part + 1)}}};
  }

  /// Calls `work(part, begin, end)` with the corners of each part, side by side.
  template <typename Work> void forEachPart(const Work& work) const {
    forEachShare(parts_, parts_, [&](int64_t part, int64_t /*begin*/, int64_t /*end*/) {
      const auto [begin, end] = cornersOf(part);
      work(part, begin, end);
    });
  }

private:
  static constexpr int64_t leastRows = 32;

  int64_t panelColumns_ = simd::productKernel().panelColumns;
  simd::Extent whole_;
  int64_t parts_;
  bool byRows_;
};

} // namespace graphspec::runtime
