#include "engine/passes/patterns/patterns.hpp"

namespace graphspec::passes {
namespace {

bool isCast(const Op& op) { return op.is("Cast") || op.is("CastLike"); }

/// Whether every value of `from` is a value of `to`.
bool isLossless(DType from, DType to) {
  if (!isNative(from) || !isNative(to)) {
    return false;
  }
  if (from == to || from == DType::Bool) {
    return true;
  }
  // Each step up in width at least doubles an integer's digits, or a float's range and precision.
  return byteWidth(to) > byteWidth(from) &&
         (isFloat(to) || (isInteger(from) && (isUnsigned(from) || !isUnsigned(to))));
}

} // namespace

void mergeCasts(Rewriter& rewriter, const Op& op) {
  const Op* first = isCast(op) ? rewriter.producer(op.inputs[0]) : nullptr;
  if (first == nullptr || !isCast(*first)) {
    return;
  }
  const DType source = rewriter.typeOf(first->inputs[0]).dtype;
  const DType between = rewriter.typeOf(op.inputs[0]).dtype;
  if (rewriter.typeOf(op.outputs[0]).dtype == DType::String) {
    rewriter.refuse(op, "{} cannot skip {}: the text of a number depends on its type", op.name, first->name);
  } else if (!isLossless(source, between)) {
    rewriter.refuse(op, "{} cannot skip {}: a cast from {} to {} may lose a value", op.name, first->name,
                    toString(source), toString(between));
  } else if (rewriter.isTraining() && isFloat(source) && byteWidth(source) < byteWidth(between) &&
             rewriter.soleProducer(op.inputs[0], first->def->name) == nullptr) {
    rewriter.refuse(op, "{} cannot skip {}: its partial gradients would be rounded to {} before their sum",
                    op.name, first->name, toString(source));
  } else {
    rewriter.apply("merge_casts/lossless", op,
                   [&] { rewriter.redefine(op, op.def->name, first->inputs, op.attributes); });
  }
}

} // namespace graphspec::passes
