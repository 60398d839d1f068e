// GridSample reads an image at the points that a grid gives, and AffineGrid makes such a grid.

#include "engine/ops/doubles.hpp"
#include "engine/ops/families.hpp"
#include "engine/ops/interpolation.hpp"
#include "engine/ops/window.hpp"

#include <numeric>

namespace graphspec::ops {
namespace {

Surround surroundOf(const OpContext& op) {
  const auto surround = static_cast<Surround>(choice(op, "padding_mode", {"zeros", "border", "reflection"}));
  const bool corners = op.attributes().flag("align_corners");
  return surround == Surround::MirrorAtEdges && corners ? Surround::MirrorAtCentres : surround;
}

TensorType gridSampledType(const OpContext& op) {
  requireType(op, 0, op.inputType(0).dtype == DType::Bool ? Types::Bool : Types::Numbers);
  requireType(op, 1, Types::Floats);
  requireRank(op, 0, 3, maxRank);
  const Shape& image = op.inputShape(0);
  requireRank(op, 1, image.size(), image.size());
  Shape grid = op.inputShape(1);
  grid.front() = image[0];
  grid.back() = std::ssize(image) - 2;
  requireShape(op, 1, grid);
  static_cast<void>(Filter::of(op));
  const Shape points(grid.begin() + 1, grid.end() - 1);
  if (surroundOf(op) != Surround::Zeros && elementCount(spatialAxes(image)) == 0 &&
      elementCount(points) > 0) {
    fail("an image of shape {} has no border to pad with", toString(image));
  }
  return {op.inputType(0).dtype, imageShape(image[0], image[1], points)};
}

class GridSampler {
public:
  explicit GridSampler(const KernelContext& call)
      : x_(call.input(0).toDoubles()), grid_(call.input(1).toDoubles()),
        spatial_(spatialAxes(call.inputShape(0))), sampler_(spatial_, Filter::of(call), surroundOf(call)),
        corners_(call.attributes().flag("align_corners")), channels_(call.inputShape(0)[1]),
        pixels_(elementCount(spatial_)), points_(call.inputShape(1), 1, spatial_.size() + 1),
        point_(spatial_.size()) {}

  void computeOutput(const Array& output) {
    Reals y(output.elements());
    for (int64_t point = 0; point < points_.outer * points_.length; ++point) {
      const Taps& taps = sampler_.at(position(point));
      forEachChannel(point, [&](int64_t plane, int64_t at) { y[at] = weightedSum(taps, x_.data() + plane); });
    }
    store(y, output);
  }

  void computeGradients(const Reals& dy, std::span<const Array> outputs) {
    Reals dx(x_.size());
    Reals dGrid(grid_.size());
    for (int64_t point = 0; point < points_.outer * points_.length; ++point) {
      const Taps& taps = sampler_.at(position(point));
      forEachChannel(point, [&](int64_t plane, int64_t at) { distribute(taps, dy[at], dx.data() + plane); });
      for (size_t axis = 0; axis < spatial_.size(); ++axis) {
        const Taps& slopes = sampler_.at(point_, axis);
        forEachChannel(point, [&](int64_t plane, int64_t at) {
          dGrid[coordinate(point, axis)] += dy[at] * weightedSum(slopes, x_.data() + plane) * halfSpan(axis);
        });
      }
    }
    store(dx, outputs[0]);
    store(dGrid, outputs[1]);
  }

private:
  /// The grid lists a point's coordinates from the last axis to the first.
  [[nodiscard]] size_t coordinate(size_t point, size_t axis) const {
    return (point + 1) * spatial_.size() - 1 - axis;
  }

  /// How many elements one unit of the grid covers.
  [[nodiscard]] double halfSpan(size_t axis) const {
    return static_cast<double>(spatial_[axis] - (corners_ ? 1 : 0)) / 2;
  }

  const Reals& position(int64_t point) {
    for (size_t axis = 0; axis < spatial_.size(); ++axis) {
      point_[axis] =
          grid_[coordinate(point, axis)] * halfSpan(axis) + static_cast<double>(spatial_[axis] - 1) / 2;
    }
    return point_;
  }

  /// Calls `visit(plane, at)` with the start of each channel in the input, and the point's place in the
  /// output.
  template <typename Visit> void forEachChannel(int64_t point, const Visit& visit) const {
    const int64_t first = point / points_.length * channels_;
    const int64_t within = point % points_.length;
    for (int64_t plane = first; plane < first + channels_; ++plane) {
      visit(plane * pixels_, plane * points_.length + within);
    }
  }

  Reals x_;
  Reals grid_;
  Shape spatial_;
  PointSampler sampler_;
  bool corners_;
  int64_t channels_;
  int64_t pixels_;
  /// The grid, as images, points and coordinates.
  AxisSplit points_;
  Reals point_;
};

/// Opset 16 names the modes for two axes.
void gridSampleFromOnnx(OnnxNode& node) {
  const std::string mode = node.attributes.has("mode") ? node.attributes.string("mode") : "";
  if (node.opset < 20 && (mode == "bilinear" || mode == "bicubic")) {
    node.attributes.set("mode", mode.substr(2));
  }
}

std::vector<TensorType> inferGridSampleGrad(const OpContext& op) {
  requireShape(op, 2, gridSampledType(op).shape);
  return {op.inputType(0), op.inputType(1)};
}

void gridSampleGradient(GradientBuilder& builder) {
  setGradients(builder, builder.addMany("GridSampleGrad", "GridSampleGrad",
                                        {builder.input(0), builder.input(1), builder.outputGradient()},
                                        builder.attributes(), 2));
}

// AffineGrid is defined here because ONNX's function for it fails on a batch of one.

std::vector<TensorType> inferAffineGrid(const OpContext& op) {
  const DType dtype = requireSameTypes(op, Types::Floats);
  const Ints& size = op.attributes().ints("size");
  if (size.size() != 4 && size.size() != 5) {
    fail("its size {} must have 4 or 5 entries", toString(size));
  }
  const int64_t axes = std::ssize(size) - 2;
  requireShape(op, 0, {size[0], axes, axes + 1});
  Shape shape = size;
  shape.erase(shape.begin() + 1);
  shape.push_back(axes);
  return {{.dtype = dtype, .shape = std::move(shape)}};
}

/// A row for each pixel: its coordinates in [-1, 1], the last axis first, and then a 1.
Array homogeneousPixels(const OpContext& op) {
  const Shape image(op.outputShape().begin() + 1, op.outputShape().end() - 1);
  const bool aligned = op.attributes().flag("align_corners");
  const Array pixels = Array::filled({DType::Double, {elementCount(image), std::ssize(image) + 1}}, 1);
  double* row = pixels.span<double>().data();
  for (int64_t pixel = 0; pixel < pixels.shape()[0]; ++pixel, ++row) {
    int64_t rest = pixel;
    for (size_t axis = image.size(); axis-- > 0; rest /= image[axis]) {
      const auto index = static_cast<double>(rest % image[axis]);
      const auto length = static_cast<double>(image[axis]);
      *row++ = (aligned ? 2 * index / std::max(length - 1, 1.0) : (2 * index + 1) / length) - 1;
    }
  }
  return pixels;
}

void affineGridKernel(const KernelContext& call) {
  const Array pixels = homogeneousPixels(call);
  const Reals theta = call.input(0).toDoubles();
  const int64_t width = pixels.shape()[1];
  const Array grid = Array::allocate({DType::Double, call.outputShape()});
  double* next = grid.span<double>().data();
  for (int64_t sample = 0; sample < call.outputShape()[0]; ++sample) {
    for (int64_t pixel = 0; pixel < pixels.shape()[0]; ++pixel) {
      const double* point = pixels.span<const double>().data() + pixel * width;
      for (int64_t axis = 0; axis + 1 < width; ++axis) {
        *next++ = std::inner_product(point, point + width,
                                     theta.data() + (sample * (width - 1) + axis) * width, 0.0);
      }
    }
  }
  call.output().assign(grid);
}

void affineGridGradient(GradientBuilder& g) {
  const Array pixels = homogeneousPixels(g).cast(g.inputType(0).dtype);
  const TensorId rows =
      g.reshape(g.outputGradient(), {g.inputShape(0)[0], pixels.shape()[0], g.inputShape(0)[1]});
  g.set(0, g.add("MatMul", {rows, g.constant(pixels)}, {{"transA", 1}}));
}

} // namespace

void addGridSampleOps(OpRegistry& registry) {
  const std::vector<AttributeDef> attributes{attribute("align_corners", 0), attribute("mode", "linear"),
                                             attribute("padding_mode", "zeros")};
  registry.add(
      {.name = "AffineGrid",
       .since = 20,
       .attributes = {operand(1, attribute("size", AttributeKind::Ints)), attribute("align_corners", 0)},
       .infer = inferAffineGrid,
       .kernel = affineGridKernel,
       .gradient = affineGridGradient});
  registry.add({.name = "GridSample",
                .since = 16,
                .inputs = {2},
                .attributes = attributes,
                .rounding = Rounding::Interpolated,
                .fromOnnx = gridSampleFromOnnx,
                .infer = [](const OpContext& op) { return std::vector{gridSampledType(op)}; },
                .kernel = [](const KernelContext& call) { GridSampler(call).computeOutput(call.output()); },
                .gradient = gridSampleGradient});
  registry.add({.name = "GridSampleGrad",
                .domain = graphspecDomain,
                .inputs = {3},
                .outputs = {2},
                .attributes = attributes,
                .infer = inferGridSampleGrad,
                .kernel = [](const KernelContext& call) {
                  GridSampler(call).computeGradients(call.input(2).toDoubles(), call.outputs());
                }});
}

} // namespace graphspec::ops
