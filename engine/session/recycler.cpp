#include "engine/session/recycler.hpp"

#include <atomic>

namespace graphspec {

Array Recycler::allocate(const TensorType& type) {
  if (blocks_[0].use_count() != 1) {
    std::swap(blocks_[0], blocks_[1]);
  }
  if (blocks_[0].use_count() != 1) {
    blocks_[0] = std::make_shared<Array>(Array::allocate(type));
  }
  // Another thread may have been the last to read it.
  std::atomic_thread_fence(std::memory_order_acquire);
  return Array::borrow(type, blocks_[0]->data(), blocks_[0]);
}

} // namespace graphspec
