// RoiAlign and MaxRoiPool cut regions of an image into bins, and pool each bin.

#include "engine/ops/doubles.hpp"
#include "engine/ops/families.hpp"
#include "engine/ops/interpolation.hpp"

#include <cmath>

namespace graphspec::ops {
namespace {

/// These bound the work for one bin.
constexpr int64_t maxSamplingRatio = 1024;
constexpr double maxRegionEdge = 0x1p24;

/// One axis of a region, in the image's coordinates.
struct RegionAxis {
  double start = 0;
  double end = 0;
  int64_t bins = 0;
  /// Of the image.
  int64_t length = 0;
};

/// How one of the two ops reads its regions. Input 0 is the image, and input 1 has a row for each
/// region, which ends in x1, y1, x2, y2.
struct RegionPooling {
  std::string_view gradient;
  /// Checks all but the image, and gives the bins along the height and the width.
  Shape (*bins)(const OpContext& op);
  /// The input with a row for each region that starts with its image's number.
  size_t imageNumbers;
  /// A bin's taps along one axis.
  Taps (*taps)(const OpContext& op, const RegionAxis& axis, int64_t bin);
  /// Whether a bin is its largest weighted tap, and not their sum.
  bool (*takesLargest)(const OpContext& op);
};

bool shiftsHalfPixel(const OpContext& op) {
  return choice(op, "coordinate_transformation_mode", {"half_pixel", "output_half_pixel"}) == 0;
}

bool alignTakesLargest(const OpContext& op) { return choice(op, "mode", {"avg", "max"}) == 1; }

Shape alignedBins(const OpContext& op) {
  shiftsHalfPixel(op);
  alignTakesLargest(op);
  requireShape(op, 1, {op.inputShape(1)[0], 4});
  requireType(op, 2, Types::Integers);
  requireShape(op, 2, {op.inputShape(1)[0]});
  if (const int64_t ratio = op.attributes().integer("sampling_ratio");
      ratio < 0 || ratio > maxSamplingRatio) {
    fail("attribute 'sampling_ratio' is {}, but must be from 0 to {}", ratio, maxSamplingRatio);
  }
  return {op.attributes().integer("output_height"), op.attributes().integer("output_width")};
}

/// Evenly spaced samples, each interpolated linearly. One more than an element outside reads zero.
Taps alignedTaps(const OpContext& op, const RegionAxis& axis, int64_t bin) {
  const bool shifts = shiftsHalfPixel(op);
  const double extent = toSingle(axis.end - axis.start);
  const double size = (shifts ? extent : std::max(extent, 1.0)) / static_cast<double>(axis.bins);
  const int64_t ratio = op.attributes().integer("sampling_ratio");
  const int64_t samples = ratio > 0 ? ratio : std::llrint(std::ceil(toSingle(size)));
  const double share = alignTakesLargest(op) ? 1 : 1 / static_cast<double>(samples);
  const auto last = static_cast<double>(axis.length - 1);
  Taps taps;
  bool readsZero = false;
  for (int64_t sample = 0; sample < samples && axis.length > 0; ++sample) {
    const double within = (static_cast<double>(sample) + 0.5) / static_cast<double>(samples);
    const double position = axis.start - (shifts ? 0.5 : 0) + (static_cast<double>(bin) + within) * size;
    if (position < -1 || position > last + 1) {
      readsZero = true;
      continue;
    }
    const double inside = std::clamp(position, 0.0, last);
    const auto below = static_cast<int64_t>(inside);
    const double fraction = inside - static_cast<double>(below);
    taps.push_back({below, share * (1 - fraction)});
    taps.push_back({std::min(below + 1, axis.length - 1), share * fraction});
  }
  if (readsZero) {
    taps.push_back({.weight = 0});
  }
  return taps;
}

Shape snappedBins(const OpContext& op) {
  requireShape(op, 1, {op.inputShape(1)[0], 5});
  return op.attributes().ints("pooled_shape");
}

/// The region is rounded to whole elements, and a bin has all that it touches.
Taps snappedTaps(const OpContext& /*op*/, const RegionAxis& axis, int64_t bin) {
  const int64_t start = std::llround(axis.start);
  const int64_t extent = std::max<int64_t>(std::llround(axis.end) - start + 1, 1);
  const int64_t end = std::min(start + ((bin + 1) * extent + axis.bins - 1) / axis.bins, axis.length);
  Taps taps;
  for (int64_t index = std::max<int64_t>(start + bin * extent / axis.bins, 0); index < end; ++index) {
    taps.push_back({index});
  }
  return taps;
}

constexpr RegionPooling aligned{"RoiAlignGrad", alignedBins, 2, alignedTaps, alignTakesLargest};
constexpr RegionPooling snapped{"MaxRoiPoolGrad", snappedBins, 1, snappedTaps,
                                [](const OpContext&) { return true; }};

template <const RegionPooling& Pooling> std::vector<TensorType> inferRegions(const OpContext& op) {
  requireType(op, 0, Types::Floats);
  requireType(op, 1, Types::Floats);
  requireRank(op, 0, 4, 4);
  requireRank(op, 1, 2, 2);
  const Shape bins = Pooling.bins(op);
  if (bins.size() != 2 || std::ranges::min(bins) < 1) {
    fail("cannot pool to {} bins: it takes a positive height and width", toString(bins));
  }
  return {{op.inputType(0).dtype, {op.inputShape(1)[0], op.inputShape(0)[1], bins[0], bins[1]}}};
}

template <const RegionPooling& Pooling> std::vector<TensorType> inferRegionsGrad(const OpContext& op) {
  requireShape(op, op.inputCount() - 1, inferRegions<Pooling>(op)[0].shape);
  return {op.inputType(0)};
}

/// The taps of each bin along axis 0 (the height) or 1 of the region with these four edges.
std::vector<Taps> binTaps(const OpContext& op, const RegionPooling& pooling, const double* edges,
                          size_t axis) {
  const double scale = op.attributes().real("spatial_scale");
  const RegionAxis region{.start = toSingle(edges[1 - axis] * scale),
                          .end = toSingle(edges[3 - axis] * scale),
                          .bins = pooling.bins(op)[axis],
                          .length = op.inputShape(0)[2 + axis]};
  for (const double edge : {region.start, region.end}) {
    if (std::isnan(edge) || std::abs(edge) > maxRegionEdge) {
      fail("a region has an edge at {}, but the limit is {}", edge, maxRegionEdge);
    }
  }
  std::vector<Taps> taps(region.bins);
  for (int64_t bin = 0; bin < region.bins; ++bin) {
    taps[bin] = pooling.taps(op, region, bin);
  }
  return taps;
}

/// Calls `visit(taps, plane, at)` for each element of the pooled tensor, with its channel's start in `x`.
template <typename Visit>
void forEachBin(const KernelContext& call, const RegionPooling& pooling, const Reals& x, const Visit& visit) {
  const AxisSplit image(call.inputShape(0), 1);
  const AxisSplit rows(call.inputShape(1), 1);
  const Reals edges = call.input(1).toDoubles();
  const Reals numbers = call.input(pooling.imageNumbers).toDoubles();
  const bool takesLargest = pooling.takesLargest(call);
  Taps taps;
  Taps largest(1);
  for (int64_t region = 0; region < rows.outer; ++region) {
    const double number = numbers[region * (std::ssize(numbers) / rows.outer)];
    if (std::isnan(number) || number < 0 || number >= static_cast<double>(image.outer)) {
      fail("region {} is in image {}, but the batch has {}", region, number, image.outer);
    }
    const double* corners = &edges[(region + 1) * rows.length - 4];
    const std::vector<Taps> down = binTaps(call, pooling, corners, 0);
    const std::vector<Taps> across = binTaps(call, pooling, corners, 1);
    const int64_t bins = std::ssize(down) * std::ssize(across);
    for (int64_t bin = 0; bin < bins; ++bin) {
      taps = down[bin / std::ssize(across)];
      joinAxis(taps, across[bin % std::ssize(across)], call.inputShape(0)[3]);
      const bool picks = takesLargest && !taps.empty();
      for (int64_t channel = 0; channel < image.length; ++channel) {
        const int64_t plane = (static_cast<int64_t>(number) * image.length + channel) * image.inner;
        if (picks) {
          largest[0] =
              std::ranges::max(taps, {}, [&](const Tap& tap) { return tap.weight * x[plane + tap.index]; });
        }
        visit(picks ? largest : taps, plane, (region * image.length + channel) * bins + bin);
      }
    }
  }
}

template <const RegionPooling& Pooling> void regionsKernel(const KernelContext& call) {
  const Reals x = call.input(0).toDoubles();
  Reals y(call.output().elements());
  forEachBin(call, Pooling, x, [&](const Taps& taps, int64_t plane, int64_t at) {
    y[at] = weightedSum(taps, x.data() + plane);
  });
  store(y, call.output());
}

template <const RegionPooling& Pooling> void regionsGradKernel(const KernelContext& call) {
  const Reals dy = call.inputs().back().toDoubles();
  Reals dx(call.output().elements());
  forEachBin(call, Pooling, call.input(0).toDoubles(), [&](const Taps& taps, int64_t plane, int64_t at) {
    distribute(taps, dy[at], dx.data() + plane);
  });
  store(dx, call.output());
}

/// ONNX declares the regions not differentiable.
template <const RegionPooling& Pooling> void regionsGradient(GradientBuilder& builder) {
  if (builder.needs(0)) {
    std::vector<TensorId> inputs = builder.op().inputs;
    inputs.push_back(builder.outputGradient());
    builder.set(0, builder.add(Pooling.gradient, std::move(inputs), builder.attributes()));
  }
  if (builder.needs(1)) {
    builder.setNone(1);
  }
}

template <const RegionPooling& Pooling> void addRegionPooling(OpRegistry& registry, OpDef def) {
  def.attributes.push_back(attribute("spatial_scale", 1.0));
  registry.add({.name = Pooling.gradient,
                .domain = graphspecDomain,
                .inputs = {def.inputs.least + 1},
                .attributes = def.attributes,
                .infer = inferRegionsGrad<Pooling>,
                .kernel = regionsGradKernel<Pooling>});
  def.infer = inferRegions<Pooling>;
  def.kernel = regionsKernel<Pooling>;
  def.gradient = regionsGradient<Pooling>;
  registry.add(std::move(def));
}

void roiAlignFromOnnx(OnnxNode& node) {
  if (node.opset < 16 && !node.attributes.has("coordinate_transformation_mode")) {
    node.attributes.set("coordinate_transformation_mode", "output_half_pixel");
  }
}

} // namespace

void addRegionPoolingOps(OpRegistry& registry) {
  addRegionPooling<aligned>(registry,
                            {.name = "RoiAlign",
                             .since = 10,
                             .inputs = {3},
                             .attributes = {attribute("coordinate_transformation_mode", "half_pixel"),
                                            attribute("mode", "avg"), attribute("output_height", 1),
                                            attribute("output_width", 1), attribute("sampling_ratio", 0)},
                             .rounding = Rounding::Interpolated,
                             .fromOnnx = roiAlignFromOnnx});
  addRegionPooling<snapped>(registry, {.name = "MaxRoiPool",
                                       .inputs = {2},
                                       .attributes = {attribute("pooled_shape", AttributeKind::Ints)},
                                       .rounding = Rounding::Exact});
}

} // namespace graphspec::ops
