#include "engine/ops/view.hpp"

namespace graphspec::ops {

void viewKernel(const KernelContext& call) {
  const size_t width = byteWidth(call.output().dtype());
  for (const Transfer& block : call.op().def->transfers(call)) {
    copyElements(call.input(block.input).data(), block.from, call.output(block.output).data(), block.to,
                 width);
  }
}

std::vector<Transfer> wholeOutput(Layout from) {
  Layout to = Layout::dense(from.shape);
  return {{.from = std::move(from), .to = std::move(to)}};
}

std::vector<TensorType> withShape(const OpContext& op, Shape shape) {
  return {{.dtype = op.inputType(0).dtype, .shape = std::move(shape)}};
}

TensorId sliceAxis(Builder& builder, TensorId input, size_t axis, int64_t start, int64_t count,
                   int64_t step) {
  // A negative end would count from the back.
  const int64_t end = start + count * step;
  return builder.add("Slice", {input},
                     {{"starts", Ints{start}},
                      {"ends", Ints{end < 0 ? std::numeric_limits<int64_t>::min() : end}},
                      {"axes", Ints{static_cast<int64_t>(axis)}},
                      {"steps", Ints{step}}});
}

TensorId padAxis(Builder& builder, TensorId input, size_t axis, int64_t before, int64_t after) {
  const size_t rank = builder.typeOf(input).rank();
  Ints pads(2 * rank);
  pads[axis] = before;
  pads[rank + axis] = after;
  return builder.add("Pad", {input}, {{"pads", pads}});
}

} // namespace graphspec::ops
