#include "engine/passes/patterns/patterns.hpp"

#include "engine/passes/passes.hpp"
#include "engine/passes/registry.hpp"
#include "engine/support/suggest.hpp"

namespace graphspec::passes {

std::vector<Pattern> builtinPatterns() {
  return {
      {"remove_identity",
       "Drop an op that provably returns its input.",
       removeIdentity,
       {{"remove_identity/view", "Drop Identity, or another view that moves nothing."},
        {"remove_identity/add_zero", "x + 0 is x; for floats the zero must be -0."},
        {"remove_identity/sub_zero", "x - 0 is x."},
        {"remove_identity/mul_one", "x * 1 is x."},
        {"remove_identity/div_one", "x / 1 is x."},
        {"remove_identity/pow_one", "x to the power of 1 is x."},
        {"remove_identity/and_true", "x and true is x."},
        {"remove_identity/or_false", "x or false is x."},
        {"remove_identity/xor_false", "x xor false is x."},
        {"remove_identity/scale_one", "Drop a Scale by 1."},
        {"remove_identity/dropout", "Drop a Dropout that drops nothing."},
        {"remove_identity/cast", "Drop a Cast to the type that its input has."},
        {"remove_identity/clip", "Drop a Clip without bounds."},
        {"remove_identity/one_operand", "Drop a Sum, Mean, Max or Min of one tensor."},
        {"remove_identity/reduction", "Drop a reduction that keeps the shape."}}},
      {"merge_views",
       "Collapse a chain of views into one Reshape, Transpose, Slice or Expand.",
       mergeViews,
       {{"merge_views/reshape", "The chain keeps every element, in order."},
        {"merge_views/expand", "The chain only broadcasts."},
        {"merge_views/transpose", "The chain only permutes axes."},
        {"merge_views/slice", "The chain takes evenly spaced elements along each axis."}}},
      {"merge_casts",
       "Skip a Cast that loses nothing and feeds another Cast.",
       mergeCasts,
       {{"merge_casts/lossless", "Cast straight from the input of a lossless Cast."}}},
      {"fold_pad",
       "Turn a Pad of zeros ahead of a Conv into the Conv's own padding.",
       foldPad,
       {{"fold_pad/conv", "Add a Pad's amounts to the pads of a Conv."}}},
      {"fold_batch_norm",
       "Fold a constant BatchNormalization into the Conv before it.",
       foldBatchNorm,
       {{"fold_batch_norm/conv", "Scale the filters of a Conv and shift its bias."}}},
      {"layer_norm",
       "Recognise LayerNormalization written out in small ops.",
       fuseLayerNorm,
       {{"layer_norm/quotient", "The norm divides by the deviation."},
        {"layer_norm/reciprocal", "The norm multiplies by the deviation's reciprocal."}}},
      {"rms_norm",
       "Recognise RMSNormalization written out in small ops.",
       fuseRmsNorm,
       {{"rms_norm/quotient", "The norm divides by the root mean square."},
        {"rms_norm/reciprocal", "The norm multiplies by the root mean square's reciprocal."}}},
      {"gelu",
       "Recognise Gelu written out with Erf or with Tanh.",
       fuseGelu,
       {{"gelu/erf", "The exact formula."}, {"gelu/tanh", "The approximation with Tanh."}}},
      {"matmul_rank3",
       "In training, put a MatMul between reshapes that give its operands rank 3.",
       groupMatMul,
       {{"matmul_rank3/group", "Fold the batch axes of a MatMul into one axis of groups."}}},
      {"pad_sum",
       "Turn a sum of disjoint Pads of zeros into a Concat.",
       concatPadSum,
       {{"pad_sum/concat", "Concatenate what was padded, with zeros in the gaps."}}},
      {"softmax_nll_grad",
       "Fuse the gradients of a Softmax and the Nll that reads it, so that no probability is divided by.",
       fuseSoftmaxNllGrad,
       {{"softmax_nll_grad/fuse", "Replace NllGrad and SoftmaxGrad with one SoftmaxNllGrad."}}},
  };
}

void applyPatterns(PassContext& context) {
  const PatternSelection& selection = context.options().patterns;
  std::vector<std::string_view> names;
  std::vector<Rewriter> rewriters;
  for (const Pattern& pattern : context.settings.registry.patterns()) {
    names.push_back(pattern.name);
    if (const bool isOn = selection.enables(pattern.name); isOn || context.gate.wantsRemarks()) {
      rewriters.emplace_back(context, pattern, isOn);
    }
  }
  for (const auto& [name, on] : selection.changes) {
    if (!std::ranges::contains(names, name)) {
      fail("unknown pattern '{}'{}", name, suggestion(name, names));
    }
  }
  Graph& graph = context.graph;
  for (const OpId id : graph.ops()) {
    for (Rewriter& rewriter : rewriters) {
      if (graph.contains(id)) {
        rewriter.tryOn(graph[id]);
      }
    }
  }
}

void applySemanticPatterns(PassContext& context) {
  const Pattern& pattern =
      *std::ranges::find(context.settings.registry.patterns(), &fuseSoftmaxNllGrad, &Pattern::rewrite);
  if (!context.options().patterns.enables(pattern.name)) {
    return;
  }
  Rewriter rewriter(context, pattern, /*isOn=*/true);
  for (const OpId id : context.graph.ops()) {
    if (context.graph.contains(id)) {
      rewriter.tryOn(context.graph[id]);
    }
  }
}

} // namespace graphspec::passes
