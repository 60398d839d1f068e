#pragma once

#include <oneapi/dnnl/dnnl_types.h>

// Include this ahead of Highway. Each target costs compile time, so only three are built: AVX-512,
// AVX2, and the SSE2 that every x86-64 CPU has.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4 | HWY_AVX3_DL | HWY_AVX3_ZEN4 | HWY_AVX3_SPR | HWY_AVX10_2)

namespace graphspec::runtime::simd {

/// Whether oneDNN finds these instructions, and `ONEDNN_MAX_CPU_ISA` allows them.
[[nodiscard]] bool mayUse(dnnl_cpu_isa_t instructions);

/// Keeps Highway to those too. Call it before a dispatch.
void limitTargets();

} // namespace graphspec::runtime::simd
