#include "engine/ops/window.hpp"
#include "engine/passes/patterns/patterns.hpp"

namespace graphspec::passes {
namespace {

/// The Pad that makes `id` for `reader`, if it only adds zeros.
const Op* zeroPad(const Rewriter& rewriter, const Op& reader, TensorId id) {
  const Op* pad = rewriter.producer(id);
  if (pad == nullptr || !pad->is("Pad")) {
    return nullptr;
  }
  const Attributes& attributes = pad->attributes;
  const bool zeros =
      attributes.string("mode") == "constant" &&
      (!attributes.has("constant_value") || attributes.tensor("constant_value").toDoubles() == Reals{0});
  if (zeros && std::ranges::all_of(attributes.ints("pads"), [](int64_t amount) { return amount >= 0; })) {
    return pad;
  }
  rewriter.refuse(reader, "{} cannot take in {}, which {}", reader.name, pad->name,
                  zeros ? "crops" : "does not pad with zeros");
  return nullptr;
}

/// A tensor, and where it lies along the axis that it was padded on.
struct PaddedPiece {
  TensorId tensor;
  int64_t start;
  int64_t end;
};

void concatenatePieces(Rewriter& rewriter, const Op& op, std::span<const PaddedPiece> pieces, size_t axis) {
  const Shape& shape = rewriter.typeOf(op.outputs[0]).shape;
  Builder builder(rewriter.graph(), op);
  std::vector<TensorId> parts;
  int64_t covered = 0;
  const auto fillUpTo = [&](int64_t position) {
    if (position > covered) {
      Shape gap = shape;
      gap[axis] = position - covered;
      parts.push_back(builder.addAs("Gap", "Expand", {builder.scalar(0, op.outputs[0])}, {{"shape", gap}}));
    }
  };
  for (const PaddedPiece& piece : pieces) {
    fillUpTo(piece.start);
    parts.push_back(piece.tensor);
    covered = piece.end;
  }
  fillUpTo(shape[axis]);
  rewriter.replace(op, builder.add("Concat", std::move(parts), {{"axis", static_cast<int64_t>(axis)}}));
}

} // namespace

void foldPad(Rewriter& rewriter, const Op& op) {
  const Op* pad = op.is("Conv") ? zeroPad(rewriter, op, op.inputs[0]) : nullptr;
  if (pad == nullptr) {
    return;
  }
  const Ints& added = pad->attributes.ints("pads");
  const size_t rank = added.size() / 2;
  if (added[0] != 0 || added[1] != 0 || added[rank] != 0 || added[rank + 1] != 0) {
    rewriter.refuse(op, "{} cannot take in {}, which pads the batch or the channels", op.name, pad->name);
    return;
  }
  Ints pads = op.attributes.ints("pads");
  for (size_t axis = 2; axis < rank; ++axis) {
    pads[axis - 2] += added[axis];
    pads[rank + axis - 4] += added[rank + axis];
  }
  if (std::ranges::max(pads) > ops::maxWindowAttribute) {
    rewriter.refuse(op, "{} cannot take in {}, which pads more than a window can", op.name, pad->name);
    return;
  }
  Attributes attributes = op.attributes;
  attributes.set("pads", std::move(pads));
  std::vector<TensorId> inputs = op.inputs;
  inputs[0] = pad->inputs[0];
  rewriter.apply("fold_pad/conv", op,
                 [&] { rewriter.redefine(op, "Conv", std::move(inputs), std::move(attributes)); });
}

void concatPadSum(Rewriter& rewriter, const Op& op) {
  if ((!op.is("Sum") && !op.is("Add")) || op.inputs.size() < 2 ||
      zeroPad(rewriter, op, op.inputs[0]) == nullptr) {
    return;
  }
  const Shape& shape = rewriter.typeOf(op.outputs[0]).shape;
  const Shape& firstPiece = rewriter.typeOf(rewriter.producer(op.inputs[0])->inputs[0]).shape;
  const auto axis = static_cast<size_t>(std::ranges::mismatch(shape, firstPiece).in1 - shape.begin());
  std::vector<PaddedPiece> pieces;
  for (const TensorId input : op.inputs) {
    const Op* pad = zeroPad(rewriter, op, input);
    if (pad == nullptr || axis == shape.size() || rewriter.typeOf(input).shape != shape) {
      rewriter.refuse(op, "{} is no Concat: {} is not a smaller tensor padded with zeros to its shape",
                      op.name, rewriter.graph()[input].name);
      return;
    }
    Shape stretched = rewriter.typeOf(pad->inputs[0]).shape;
    const int64_t length = std::exchange(stretched[axis], shape[axis]);
    if (stretched != shape) {
      rewriter.refuse(op, "{} is no Concat: {} pads an axis other than {}", op.name, pad->name, axis);
      return;
    }
    const int64_t start = pad->attributes.ints("pads")[axis];
    pieces.push_back({.tensor = pad->inputs[0], .start = start, .end = start + length});
  }
  std::ranges::stable_sort(pieces, {}, &PaddedPiece::start);
  const auto overlap = std::ranges::adjacent_find(
      pieces, [](const PaddedPiece& a, const PaddedPiece& b) { return a.end > b.start; });
  if (overlap != pieces.end()) {
    rewriter.refuse(op, "{} is no Concat: {} and {} overlap once they are padded", op.name,
                    rewriter.graph()[overlap[0].tensor].name, rewriter.graph()[overlap[1].tensor].name);
    return;
  }

  rewriter.apply("pad_sum/concat", op, [&] { concatenatePieces(rewriter, op, pieces, axis); });
}

} // namespace graphspec::passes
