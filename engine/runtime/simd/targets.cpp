#include "engine/runtime/simd/targets.hpp"

#include <hwy/targets.h>
#include <mutex>
#include <oneapi/dnnl/dnnl.h>

namespace graphspec::runtime::simd {

bool mayUse(dnnl_cpu_isa_t instructions) {
  return (dnnl_get_effective_cpu_isa() & instructions) == instructions;
}

void limitTargets() {
  static std::once_flag once;
  std::call_once(once, [] {
    hwy::DisableTargets((mayUse(dnnl_cpu_isa_avx512_core) ? 0 : HWY_AVX3) |
                        (mayUse(dnnl_cpu_isa_avx2) ? 0 : HWY_AVX2));
  });
}

} // namespace graphspec::runtime::simd
