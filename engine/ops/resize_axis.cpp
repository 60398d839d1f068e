#include "engine/ops/resize_axis.hpp"

#include <cmath>

namespace graphspec::ops {
namespace {

enum class Coordinates : uint8_t { HalfPixel, Symmetric, PyTorch, Corners, Asymmetric, Crop, Shifted };
enum class NearestMode : uint8_t { HalfDown, HalfUp, Floor, Ceil };
enum class AspectPolicy : uint8_t { Stretch, NotLarger, NotSmaller };

Coordinates coordinatesOf(const OpContext& op) {
  return static_cast<Coordinates>(
      choice(op, "coordinate_transformation_mode",
             {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric",
              "tf_crop_and_resize", "tf_half_pixel_for_nn"}));
}

NearestMode nearestModeOf(const OpContext& op) {
  return static_cast<NearestMode>(
      choice(op, "nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}));
}

double scaleOf(const ResizedAxis& axis) { return axis.stretched / axis.original; }

/// The output's length before it is rounded.
double scaledLength(const ResizedAxis& axis) {
  return toSingle(static_cast<double>(axis.input) * axis.stretched / axis.original);
}

int64_t wholeLength(double length) {
  if (length > static_cast<double>(maxTensorBytes)) {
    fail("an axis of {} elements is too long", length);
  }
  return static_cast<int64_t>(length);
}

void requireValuesPerAxis(std::string_view name, size_t given, size_t each, size_t axes) {
  if (given != each * axes) {
    fail("'{}' has {} values, but must have {} for each of {} axes", name, given, each, axes);
  }
}

void applyScales(const Reals& scales, std::span<ResizedAxis> axes) {
  requireValuesPerAxis("scales", scales.size(), 1, axes.size());
  for (size_t index = 0; ResizedAxis& axis : axes) {
    axis.stretched = scales[index++];
    if (!std::isfinite(axis.stretched) || axis.stretched <= 0) {
      fail("'scales' is {}, but must be positive and finite", attributeToString(scales));
    }
    axis.output = wholeLength(scaledLength(axis));
  }
}

void applySizes(const Ints& sizes, AspectPolicy policy, std::span<ResizedAxis> axes) {
  requireValuesPerAxis("sizes", sizes.size(), 1, axes.size());
  for (size_t index = 0; ResizedAxis& axis : axes) {
    axis.output = sizes[index++];
    if (axis.output < 0 || (axis.input == 0 && axis.output > 0)) {
      fail("cannot resize axis {} from {} to {} elements", axis.axis, axis.input, axis.output);
    }
    if (axis.input > 0) {
      axis.stretched = static_cast<double>(axis.output);
      axis.original = static_cast<double>(axis.input);
    }
  }
  if (policy == AspectPolicy::Stretch || axes.empty()) {
    return;
  }
  const auto [least, most] = std::ranges::minmax(axes, {}, scaleOf);
  const ResizedAxis& leader = policy == AspectPolicy::NotLarger ? least : most;
  for (ResizedAxis& axis : axes) {
    axis.stretched = leader.stretched;
    axis.original = leader.original;
    axis.output = wholeLength(scaledLength(axis) + 0.5);
  }
}

void applyCrop(const Reals& roi, std::span<ResizedAxis> axes) {
  requireValuesPerAxis("roi", roi.size(), 2, axes.size());
  if (!std::ranges::all_of(roi, [](double edge) { return std::isfinite(edge); })) {
    fail("'roi' is {}, but must be finite", attributeToString(roi));
  }
  for (size_t index = 0; index < axes.size(); ++index) {
    axes[index].start = roi[index];
    axes[index].end = roi[axes.size() + index];
  }
}

/// Where in the input the output at `x` lies.
double sourcePosition(Coordinates mode, const ResizedAxis& axis, double x) {
  const auto last = static_cast<double>(axis.input - 1);
  const auto outputs = static_cast<double>(axis.output);
  const double centre = (x + 0.5) * axis.original / axis.stretched;
  switch (mode) {
  case Coordinates::HalfPixel: return centre - 0.5;
  case Coordinates::Symmetric: return (last + 1) / 2 * (1 - outputs / scaledLength(axis)) + centre - 0.5;
  case Coordinates::PyTorch: return axis.output > 1 ? centre - 0.5 : 0;
  case Coordinates::Corners: return axis.output > 1 ? x * last / (outputs - 1) : 0;
  case Coordinates::Asymmetric: return x * axis.original / axis.stretched;
  case Coordinates::Crop:
    return std::lerp(axis.start, axis.end, axis.output > 1 ? x / (outputs - 1) : 0.5) * last;
  case Coordinates::Shifted: break;
  }
  return centre;
}

int64_t nearestIndex(NearestMode mode, double position) {
  switch (mode) {
  case NearestMode::HalfDown: return std::llrint(std::ceil(position - 0.5));
  case NearestMode::HalfUp: return std::llrint(std::floor(position + 0.5));
  case NearestMode::Floor: return std::llrint(std::floor(position));
  case NearestMode::Ceil: break;
  }
  return std::llrint(std::ceil(position));
}

/// The filter is made `width` times wider. Past its ends the input repeats them, unless `insideOnly`.
Taps filterTaps(const Filter& filter, double position, double width, int64_t length, bool insideOnly) {
  const double reach = static_cast<double>(filter.radius()) * width;
  Taps taps;
  double total = 0;
  for (int64_t index = std::llrint(position - reach); index <= std::llrint(position + reach); ++index) {
    const int64_t inside = std::clamp<int64_t>(index, 0, length - 1);
    const double weight = filter.weight((static_cast<double>(index) - position) / width);
    if (weight != 0 && (index == inside || !insideOnly)) {
      taps.push_back({inside, weight});
      total += weight;
    }
  }
  for (Tap& tap : taps) {
    tap.weight /= total;
  }
  return taps;
}

} // namespace

std::vector<ResizedAxis> resizedAxes(const OpContext& op, const Shape& shape) {
  const Attributes& attributes = op.attributes();
  nearestModeOf(op);
  if (Filter::of(op).kind == Filter::Kind::Nearest && attributes.flag("antialias")) {
    fail("attribute 'antialias' needs mode 'linear' or 'cubic'");
  }
  if (attributes.has("scales") == attributes.has("sizes")) {
    fail("needs exactly one of 'scales' and 'sizes'");
  }
  std::vector<ResizedAxis> axes;
  for (const size_t axis : resolveAxes(attributes.intsOr("axes", axisRange(0, shape.size())), shape.size())) {
    axes.push_back({.axis = axis, .input = shape[axis]});
  }
  const auto policy = static_cast<AspectPolicy>(
      choice(op, "keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"}));
  if (attributes.has("scales")) {
    applyScales(attributes.reals("scales"), axes);
  } else {
    applySizes(attributes.ints("sizes"), policy, axes);
  }
  if (coordinatesOf(op) == Coordinates::Crop) {
    applyCrop(attributes.has("roi") ? attributes.reals("roi") : Reals{}, axes);
  }
  std::erase_if(
      axes, [](const ResizedAxis& axis) { return scaleOf(axis) == 1 && axis.start == 0 && axis.end == 1; });
  std::ranges::sort(axes, {},
                    [](const ResizedAxis& axis) { return std::pair(scaleOf(axis), maxRank - axis.axis); });
  return axes;
}

std::vector<Taps> resizeTaps(const OpContext& op, const ResizedAxis& axis) {
  const Attributes& attributes = op.attributes();
  const Coordinates coordinates = coordinatesOf(op);
  const NearestMode nearest = nearestModeOf(op);
  const Filter filter{Filter::of(op).kind, attributes.real("cubic_coeff_a")};
  const double width = attributes.flag("antialias") ? std::max(1 / scaleOf(axis), 1.0) : 1;
  const bool insideOnly = attributes.flag("exclude_outside");

  std::vector<Taps> taps(axis.output);
  for (int64_t x = 0; x < axis.output; ++x) {
    const double position = sourcePosition(coordinates, axis, static_cast<double>(x));
    if (coordinates == Coordinates::Crop &&
        (position < 0 || toSingle(position) > static_cast<double>(axis.input - 1))) {
      continue;
    }
    taps[x] = filter.kind == Filter::Kind::Nearest
                  ? Taps{{std::clamp<int64_t>(nearestIndex(nearest, toSingle(position + 0.5) - 0.5), 0,
                                              axis.input - 1)}}
                  : filterTaps(filter, position, width, axis.input, insideOnly);
  }
  return taps;
}

} // namespace graphspec::ops
