#include "engine/runtime/onednn/byte_product.hpp"

#include "engine/runtime/kernels/copy.hpp"
#include "engine/runtime/onednn/primitive.hpp"
#include "engine/runtime/plan/stack.hpp"
#include "engine/runtime/simd/targets.hpp"
#include "engine/runtime/threads.hpp"

#include <atomic>

namespace graphspec::runtime {
namespace {

dnnl::matmul::primitive_desc describeByteProduct(const View& lhs, const View& rhs, const View& result,
                                                 bool packs) {
  return {onednn::cpu(),
          onednn::formatOf(lhs.layout, lhs.dtype),
          packs ? onednn::anyFormat(rhs.shape(), rhs.dtype) : onednn::formatOf(rhs.layout, rhs.dtype),
          onednn::formatOf(result.layout, result.dtype),
          onednn::plannedScratch(),
          /*allow_empty=*/true};
}

/// oneDNN's matmul primitives convert their sums to float and back, except for BRGEMM with VNNI. Up to this
/// depth, a sum of products of uint8 and int8 is at most 2^24, which a float holds exactly.
constexpr int64_t maxDepthExactInFloat = (1 << 24) / (255 * 128);

/// Uses oneDNN's GEMM function, which accumulates and stores in int32.
void emitInt32Gemm(StepBuilder& steps, const View& lhs, const View& rhs, const View& result) {
  const int64_t depth = lhs.shape().back();
  const simd::Extent extent = extentOf(result);
  const int64_t matrixCount = result.elements() / (extent.rows * extent.columns);
  steps.emit({lhs, rhs, result}, [=](const Call& call) {
    std::atomic<bool> hasFailed = false;
    parallelForEach(matrixCount, (extent.rows + extent.columns) * depth, [&](int64_t matrix) {
      constexpr int32_t resultOffset = 0;
      if (dnnl_gemm_u8s8s32('N', 'T', 'F', extent.rows, extent.columns, depth, 1,
                            call.at<uint8_t>(0) + matrix * extent.rows * depth, depth, 0,
                            call.at<int8_t>(1) + matrix * extent.columns * depth, depth, 0, 0,
                            call.at<int32_t>(2) + matrix * extent.rows * extent.columns, extent.columns,
                            &resultOffset) != dnnl_success) {
        hasFailed = true;
      }
    });
    ensure(!hasFailed, "dnnl_gemm_u8s8s32 returns dnnl_success");
  });
}

} // namespace

bool hasVnni() { return simd::mayUse(dnnl_cpu_isa_avx512_core_vnni) || simd::mayUse(dnnl_cpu_isa_avx2_vnni); }

void emitByteProduct(StepBuilder& steps, View lhs, View rhs, View result) {
  const int64_t depth = lhs.shape().back();
  const bool fitsFloat = depth <= maxDepthExactInFloat;
  if (!fitsFloat && !hasVnni()) {
    emitInt32Gemm(steps, lhs, rhs, result);
    return;
  }
  const View transposedRhs = rhs;
  const auto makeRowMajor = [&] { rhs = *dense(steps, rhs).reshaped(rhs.shape()); };
  if (const simd::Extent extent = extentOf(rhs); std::min(extent.rows, extent.columns) == 1) {
    makeRowMajor();
  }
  if (result.shape()[0] == 1) {
    for (View* operand : {&lhs, &rhs, &result}) {
      *operand = firstMatrix(*operand);
    }
  }
  const auto packs = [&] { return steps.constantData(rhs) != nullptr; };
  dnnl::matmul::primitive_desc description = describeByteProduct(lhs, rhs, result, packs());
  if (!onednn::isFast(description)) {
    makeRowMajor();
    description = describeByteProduct(lhs, rhs, result, packs());
  }
  ensure(!!description, "oneDNN multiplies row-major matrices");
  if (!fitsFloat && !std::string_view(description.impl_info_str()).starts_with("brg")) {
    emitInt32Gemm(steps, lhs, transposedRhs, result);
    return;
  }
  onednn::emitPrimitive(
      steps, description,
      {{DNNL_ARG_SRC, lhs},
       {DNNL_ARG_WEIGHTS, packs() ? onednn::packWeights(steps, rhs, description.weights_desc()) : rhs},
       {DNNL_ARG_DST, result}});
}

} // namespace graphspec::runtime
