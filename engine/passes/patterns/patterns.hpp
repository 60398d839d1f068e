#pragma once

#include "engine/passes/patterns/rewriter.hpp"

namespace graphspec::passes {

// Each pattern looks at one op, and rewrites it or leaves it. patterns.cpp lists them.
void removeIdentity(Rewriter& rewriter, const Op& op);
void mergeViews(Rewriter& rewriter, const Op& op);
void mergeCasts(Rewriter& rewriter, const Op& op);
void foldPad(Rewriter& rewriter, const Op& op);
void foldBatchNorm(Rewriter& rewriter, const Op& op);
void fuseLayerNorm(Rewriter& rewriter, const Op& op);
void fuseRmsNorm(Rewriter& rewriter, const Op& op);
void fuseGelu(Rewriter& rewriter, const Op& op);
void groupMatMul(Rewriter& rewriter, const Op& op);
void concatPadSum(Rewriter& rewriter, const Op& op);
void fuseSoftmaxNllGrad(Rewriter& rewriter, const Op& op);

/// Applies the enabled patterns that change a result by more than rounding, which the reference must share.
void applySemanticPatterns(PassContext& context);

} // namespace graphspec::passes
