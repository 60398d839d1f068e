// Col2Im and MaxUnpool put what a sliding window took out of an image back into one.

#include "engine/ops/doubles.hpp"
#include "engine/ops/families.hpp"
#include "engine/ops/layer.hpp"
#include "engine/ops/scalar_math.hpp"
#include "engine/ops/window.hpp"

#include <cstring>

namespace graphspec::ops {
namespace {

Window blockWindow(const OpContext& op) {
  Attributes attributes = op.attributes();
  attributes.set("kernel_shape", op.attributes().ints("block_shape"));
  return slideWindow(attributes, imageShape(1, 1, attributes.ints("image_shape")));
}

std::vector<TensorType> inferCol2Im(const OpContext& op) {
  const DType dtype = requireSameTypes(op, Types::Numbers);
  requireRank(op, 0, 3, 3);
  const Window window = blockWindow(op);
  const Shape& columns = op.inputShape(0);
  const int64_t taps = elementCount(window.kernel);
  if (columns[1] % taps != 0) {
    fail("axis 1 of the input has {} elements, which is no multiple of a block's {}", columns[1], taps);
  }
  requireShape(op, 0, {columns[0], columns[1], elementCount(window.output)});
  return {{dtype, imageShape(columns[0], columns[1] / taps, window.input)}};
}

std::vector<TensorType> inferCol2ImGrad(const OpContext& op) {
  requireRank(op, 0, 3, maxRank);
  const Window window = blockWindow(op);
  const Shape& image = op.inputShape(0);
  requireShape(op, 0, imageShape(image[0], image[1], window.input));
  return {
      {requireSameTypes(op, Types::Floats),
       {image[0], elementCount(Ints{image[1], elementCount(window.kernel)}), elementCount(window.output)}}};
}

/// Calls `visit(pixel, entry)` for each entry of the columns that is not padding.
template <typename T, typename Visit>
void pairColumns(const OpContext& op, const Array& image, const Array& columns, const Visit& visit) {
  const Window window = blockWindow(op);
  const std::vector<TapRun> runs = tapRuns(window);
  const AxisSplit planes(image.shape(), 0, 2);
  const int64_t taps = elementCount(window.kernel);
  const int64_t blocks = columns.shape()[2];
  for (int64_t plane = 0; plane < planes.length; ++plane) {
    T* pixels = elementsOf<T>(image) + plane * planes.inner;
    T* entries = elementsOf<T>(columns) + plane * taps * blocks;
    for (const TapRun& run : runs) {
      for (int64_t i = 0; i < run.length; ++i) {
        visit(pixels[run.input + i * window.strides.back()], entries[run.tap * blocks + run.output + i]);
      }
    }
  }
}

void col2ImKernel(const KernelContext& call) {
  compute<Types::Numbers>(call, call.output().dtype(), []<typename T>(const KernelContext& wide) {
    zeroed<T>(wide.output());
    pairColumns<T>(wide, wide.output(), wide.input(0), [](T& pixel, T entry) { pixel = plus(pixel, entry); });
  });
}

void col2ImGradKernel(const KernelContext& call) {
  compute<Types::Floats>(call, call.output().dtype(), []<typename T>(const KernelContext& wide) {
    zeroed<T>(wide.output());
    pairColumns<T>(wide, wide.input(0), wide.output(), [](T pixel, T& entry) { entry = pixel; });
  });
}

/// The shape of MaxUnpool's output: `output_shape` if given, and otherwise the inverse of the pooling.
Shape computeUnpooledShape(const OpContext& op) {
  const Shape& pooled = op.inputShape(1);
  Attributes attributes = op.attributes();
  if (!attributes.has("output_shape")) {
    const Shape spatial = transposedWindow(attributes, pooled).input;
    return imageShape(pooled[0], pooled[1], spatial);
  }
  // `output_shape` overrides `pads`. The window is computed only to validate `kernel_shape` and `strides`.
  attributes.erase("pads");
  static_cast<void>(transposedWindow(attributes, Shape(pooled.size(), 1)));
  const Shape& output = op.attributes().ints("output_shape");
  if (output.size() != pooled.size() || output[0] != pooled[0] || output[1] != pooled[1]) {
    fail("'output_shape' is {}, but must have the rank, batch and channels of {}", toString(output),
         toString(pooled));
  }
  return output;
}

std::vector<TensorType> inferMaxUnpool(const OpContext& op) {
  requireType(op, 0, Types::Floats);
  requireType(op, 1, Types::Integers);
  requireShape(op, 1, op.inputShape(0));
  return {{op.inputType(0).dtype, computeUnpooledShape(op)}};
}

std::vector<TensorType> inferMaxUnpoolGrad(const OpContext& op) {
  requireType(op, 0, Types::Floats);
  requireType(op, 1, Types::Integers);
  requireShape(op, 0, computeUnpooledShape(op));
  return {{op.inputType(0).dtype, op.inputShape(1)}};
}

/// Returns input 1, after checking that each element is a row-major index into the unpooled tensor.
Ints readUnpoolIndices(const KernelContext& call) {
  const Shape shape = computeUnpooledShape(call);
  const int64_t count = elementCount(shape);
  Ints indices = call.input(1).toInts();
  for (const int64_t index : indices) {
    if (index < 0 || index >= count) {
      fail("index {} is out of range for the unpooled shape {}", index, toString(shape));
    }
  }
  return indices;
}

void maxUnpoolKernel(const KernelContext& call) {
  const size_t width = byteWidth(call.output().dtype());
  std::memset(call.output().data(), 0, call.output().bytes());
  for (size_t index = 0; const size_t position : readUnpoolIndices(call)) {
    std::memcpy(call.output().data() + position * width, call.input(0).data() + index++ * width, width);
  }
}

/// Of the elements that share an index, only the last reaches the output.
void maxUnpoolGradKernel(const KernelContext& call) {
  const Ints positions = readUnpoolIndices(call);
  Reals dy = call.input(0).toDoubles();
  Reals dx(positions.size());
  for (size_t index = dx.size(); index-- > 0;) {
    dx[index] = std::exchange(dy[positions[index]], 0);
  }
  store(dx, call.output());
}

} // namespace

void addUnwindowOps(OpRegistry& registry) {
  const auto list = [](std::string_view name) { return attribute(name, AttributeKind::Ints); };
  const std::vector blocks{operand(1, list("image_shape")), operand(2, list("block_shape")),
                           list("dilations"), list("pads"), list("strides")};
  registry.add({.name = "Col2Im",
                .since = 18,
                .attributes = blocks,
                .infer = inferCol2Im,
                .kernel = col2ImKernel,
                .gradient = [](GradientBuilder& g) {
                  g.set(0, g.add("Col2ImGrad", {g.outputGradient()}, g.attributes()));
                }});
  registry.add({.name = "Col2ImGrad",
                .domain = graphspecDomain,
                .attributes = blocks,
                .infer = inferCol2ImGrad,
                .kernel = col2ImGradKernel});

  const std::vector pooling{operand(2, list("output_shape")), list("kernel_shape"), list("pads"),
                            list("strides")};
  registry.add({.name = "MaxUnpool",
                .since = 9,
                .inputs = {2},
                .attributes = pooling,
                .rounding = Rounding::Exact,
                .infer = inferMaxUnpool,
                .kernel = maxUnpoolKernel,
                .gradient = [](GradientBuilder& g) {
                  g.set(0, g.add("MaxUnpoolGrad", {g.outputGradient(), g.input(1)}, g.attributes()));
                }});
  registry.add({.name = "MaxUnpoolGrad",
                .domain = graphspecDomain,
                .inputs = {2},
                .attributes = pooling,
                .rounding = Rounding::Exact,
                .infer = inferMaxUnpoolGrad,
                .kernel = maxUnpoolGradKernel});
}

} // namespace graphspec::ops
