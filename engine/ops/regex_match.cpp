#include "engine/ops/element_types.hpp"
#include "engine/ops/families.hpp"
#include "engine/tensor/text.hpp"

#include <re2/re2.h>

namespace graphspec::ops {
namespace {

std::unique_ptr<const RE2> patternOf(const OpContext& op) {
  auto pattern = std::make_unique<const RE2>(op.attributes().string("pattern"), RE2::Quiet);
  if (!pattern->ok()) {
    fail("the pattern is invalid: {}", pattern->error());
  }
  return pattern;
}

std::vector<TensorType> inferRegexMatch(const OpContext& op) {
  requireOneOf(op, 0, {DType::String});
  patternOf(op);
  return {{.dtype = DType::Bool, .shape = op.inputShape(0)}};
}

void regexMatchKernel(const KernelContext& call) {
  const auto pattern = patternOf(call);
  std::ranges::transform(call.input(0).span<const Text>(), call.output().span<bool>().begin(),
                         [&](Text text) { return RE2::FullMatch(text.view(), *pattern); });
}

} // namespace

void addRegexMatchOp(OpRegistry& registry) {
  registry.add({.name = "RegexFullMatch",
                .since = 20,
                .attributes = {attribute("pattern", AttributeKind::String)},
                .anyElementType = true,
                .infer = inferRegexMatch,
                .kernel = regexMatchKernel});
}

} // namespace graphspec::ops
