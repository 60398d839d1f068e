#include "runner/spec/foreign_ops.hpp"

#include "engine/onnx/spelled.hpp"

namespace graphspec::runner {
namespace {

/// No call lists these. One that is missing here is still accepted where the graph has it.
std::vector<OpDef> onnxRuntimeOps() {
  using enum AttributeKind;
  constexpr std::string_view contrib = "com.microsoft";
  constexpr std::string_view blocked = "com.microsoft.nchwc";
  std::vector<OpDef> defs{
      {.name = "FusedConv", .domain = contrib, .attributes = {{"activation", String}, {"group", Int}}},
      {.name = "FusedGemm",
       .domain = contrib,
       .attributes =
           {{"activation", String}, {"alpha", Real}, {"beta", Real}, {"transA", Int}, {"transB", Int}}},
      {.name = "FusedMatMul",
       .domain = contrib,
       .attributes = {{"alpha", Real}, {"transA", Int}, {"transB", Int}}},
      {.name = "QuickGelu", .domain = contrib, .attributes = {{"alpha", Real}}},
      {.name = "SimplifiedLayerNormalization", .attributes = {{"axis", Int}, {"epsilon", Real}}},
      {.name = "ReorderInput", .domain = blocked},
      {.name = "ReorderOutput", .domain = blocked},
  };
  for (const std::string_view name : {"BiasDropout",
                                      "BiasGelu",
                                      "BiasSoftmax",
                                      "DynamicQuantizeMatMul",
                                      "EmbedLayerNormalization",
                                      "FastGelu",
                                      "FusedMatMulActivation",
                                      "GroupQueryAttention",
                                      "MatMulIntegerToFloat",
                                      "MatMulNBits",
                                      "NhwcMaxPool",
                                      "QGemm",
                                      "QLinearAdd",
                                      "QLinearAveragePool",
                                      "QLinearConcat",
                                      "QLinearGlobalAveragePool",
                                      "QLinearLeakyRelu",
                                      "QLinearMul",
                                      "QLinearSigmoid",
                                      "QLinearSoftmax",
                                      "QLinearWhere",
                                      "SkipLayerNormalization",
                                      "SkipSimplifiedLayerNormalization"}) {
    defs.push_back({.name = name, .domain = contrib});
  }
  return defs;
}

} // namespace

std::vector<const OpDef*> foreignOps() {
  static const std::vector<OpDef> fused = onnxRuntimeOps();
  std::vector<const OpDef*> defs = standardOps().all();
  for (const OpDef& def : fused) {
    defs.push_back(&def);
  }
  return defs;
}

} // namespace graphspec::runner
