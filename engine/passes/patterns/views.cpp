#include "engine/passes/patterns/views.hpp"

#include "engine/passes/patterns/patterns.hpp"

#include <numeric>

namespace graphspec::passes {
namespace {

/// How many views are tried together. Longer chains shrink step by step.
constexpr int maxChain = 4;

struct Spelling {
  std::string_view rule;
  std::string_view type;
  Attributes attributes;
};

std::optional<Spelling> asTranspose(const Layout& view, const Layout& source) {
  Ints permutation;
  for (size_t axis = 0; axis < view.shape.size(); ++axis) {
    for (int64_t from = 0; from < std::ssize(source.shape); ++from) {
      if (source.shape[from] == view.shape[axis] &&
          (view.shape[axis] == 1 || source.strides[from] == view.strides[axis]) &&
          !std::ranges::contains(permutation, from)) {
        permutation.push_back(from);
        break;
      }
    }
  }
  if (permutation.size() != source.shape.size() || !sameElements(source.permuted(permutation), view)) {
    return std::nullopt;
  }
  return Spelling{"merge_views/transpose", "Transpose", {{"perm", permutation}}};
}

std::optional<Spelling> asSlice(const Layout& view, const Layout& source) {
  if (view.shape.size() != source.shape.size()) {
    return std::nullopt;
  }
  Ints starts;
  Ints ends;
  Ints steps;
  for (size_t axis = 0; axis < view.shape.size(); ++axis) {
    const int64_t size = source.shape[axis];
    const int64_t start = view.offset / source.strides[axis] % size;
    const int64_t step = view.shape[axis] == 1 ? 1 : view.strides[axis] / source.strides[axis];
    const int64_t last = start + step * (view.shape[axis] - 1);
    if (step == 0 || last < 0 || last >= size ||
        (view.shape[axis] > 1 && step * source.strides[axis] != view.strides[axis])) {
      return std::nullopt;
    }
    starts.push_back(start);
    // An end of -1 would count from the back.
    ends.push_back(step > 0 ? last + 1 : last > 0 ? last - 1 : -size - 1);
    steps.push_back(step);
  }
  Ints axes(starts.size());
  std::ranges::iota(axes, 0);
  return Spelling{
      "merge_views/slice", "Slice", {{"starts", starts}, {"ends", ends}, {"axes", axes}, {"steps", steps}}};
}

/// One op that gives `view` of a tensor of shape `from`.
std::optional<Spelling> spell(const Layout& view, const Shape& from) {
  const Layout source = Layout::dense(from);
  if (view.isContiguous() && view.elements() == source.elements()) {
    return Spelling{"merge_views/reshape", "Reshape", {{"shape", view.shape}}};
  }
  const auto expands = [](int64_t size, int64_t target) { return size == 1 || size == target; };
  if (from.size() <= view.shape.size() &&
      std::equal(from.rbegin(), from.rend(), view.shape.rbegin(), expands) &&
      sameElements(source.broadcastTo(view.shape), view)) {
    return Spelling{"merge_views/expand", "Expand", {{"shape", view.shape}}};
  }
  return asTranspose(view, source).or_else([&] { return asSlice(view, source); });
}

} // namespace

std::optional<StridedView> asStridedView(const Rewriter& rewriter, const Op& op) {
  if (!op.def->isView() || op.inputs.size() != 1 || op.outputs.size() != 1 ||
      (op.is("Detach") && rewriter.needsGradients())) {
    return std::nullopt;
  }
  std::vector<Transfer> blocks = op.def->transfers({rewriter.graph(), op});
  const int64_t elements = rewriter.typeOf(op.outputs[0]).elements();
  if (blocks.size() != 1 || blocks[0].to.elements() != elements || elements == 0) {
    return std::nullopt;
  }
  return StridedView{.source = op.inputs[0], .layout = std::move(blocks[0].from)};
}

void mergeViews(Rewriter& rewriter, const Op& op) {
  std::optional<StridedView> chain = asStridedView(rewriter, op);
  const Op* unmerged = nullptr;
  for (int length = 1; chain && length < maxChain; ++length) {
    const Op* earlier = rewriter.graph().producerOf(chain->source);
    earlier = earlier != nullptr && earlier->def->isView() ? rewriter.producer(chain->source) : nullptr;
    const std::optional<StridedView> link =
        earlier == nullptr ? std::nullopt : asStridedView(rewriter, *earlier);
    std::optional<Layout> composed = link ? link->layout.compose(chain->layout) : std::nullopt;
    unmerged = unmerged == nullptr && link ? earlier : unmerged;
    if (!composed) {
      break;
    }
    chain = {.source = link->source, .layout = std::move(*composed)};
    const std::optional<Layout> view = chain->layout.reshaped(rewriter.typeOf(op.outputs[0]).shape);
    if (std::optional<Spelling> merged =
            view ? spell(*view, rewriter.typeOf(chain->source).shape) : std::nullopt) {
      rewriter.apply(merged->rule, op, [&] {
        rewriter.redefine(op, merged->type, {chain->source}, std::move(merged->attributes));
      });
      return;
    }
  }
  if (unmerged != nullptr) {
    rewriter.refuse(op, "no one Reshape, Transpose, Slice or Expand does what {} and then {} do",
                    unmerged->name, op.name);
  }
}

} // namespace graphspec::passes
