#include "runner/timing/heap.hpp"

#include <mimalloc.h>

#include <new>

// The compiler makes many small allocations, and mimalloc serves them faster than glibc. The
// standard library's other forms of these operators call those that are here.
namespace {

void* metered(void* block, int64_t sign) {
  if (auto* meter = graphspec::runner::HeapMeter::current()) [[unlikely]] {
    meter->note(sign * static_cast<int64_t>(mi_usable_size(block)));
  }
  return block;
}

/// mimalloc's own `mi_new` would abort.
void* granted(void* block) { return block == nullptr ? throw std::bad_alloc() : metered(block, +1); }

} // namespace

void* operator new(size_t size) { return granted(mi_malloc(size)); }
void* operator new(size_t size, std::align_val_t alignment) {
  return granted(mi_malloc_aligned(size, static_cast<size_t>(alignment)));
}

void operator delete(void* block) noexcept { mi_free(metered(block, -1)); }
void operator delete(void* block, size_t) noexcept { mi_free(metered(block, -1)); }
void operator delete(void* block, std::align_val_t) noexcept { mi_free(metered(block, -1)); }
void operator delete(void* block, size_t, std::align_val_t) noexcept { mi_free(metered(block, -1)); }
