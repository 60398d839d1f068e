// Crops the inputs and initializers, and rounds their values.

#include "engine/ops/join.hpp"
#include "runner/triage/shrinker.hpp"

#include <cmath>
#include <ranges>
#include <set>

namespace graphspec::runner {
namespace {

/// More values than this are no pleasure to read, however round.
constexpr int64_t maxReadableElements = 48;

using ArrayChange = std::function<Array(const Array&)>;

/// Changes the data of one input or initializer, and declares the result.
bool changeData(Reproducer& draft, SourceValue& value, const ArrayChange& change) {
  std::vector<Array*> arrays;
  if (value.initializer) {
    arrays.push_back(&value.initializer);
  }
  if (const auto fed = draft.inputs.find(value.name); fed != draft.inputs.end()) {
    arrays.append_range(fed->second | std::views::transform([](Array& batch) { return &batch; }));
  }
  bool changed = false;
  for (Array* array : arrays) {
    if (!array->type().isTensor()) {
      return false;
    }
    const Array old = std::exchange(*array, change(*array));
    changed = changed || old != *array;
    if (old.shape() != array->shape()) {
      value.dims = dimsOf(array->shape());
      draft.model.declaredOutputs.assign(draft.model.outputs.size(), {});
    }
  }
  return changed;
}

bool changeSomeData(Reproducer& draft, size_t first, size_t end, const ArrayChange& change) {
  bool changed = false;
  for (SourceValue& value : std::span(draft.model.values).subspan(first, end - first)) {
    changed = changeData(draft, value, change) || changed;
  }
  return changed;
}

size_t valueCount(const Reproducer& draft) { return draft.model.values.size(); }

/// Axes that have one size often have it because they must, so they shrink together.
struct Crop {
  int64_t size;
  int64_t to;
  /// Unset for any. A negative one counts from the back.
  std::optional<int64_t> axis;
  bool keepsBack = false;
  /// The size also stands among the values of shapes.
  bool inShapes = false;

  Array operator()(Array array) const {
    if (inShapes && array.dtype() == DType::Int64 && array.type().rank() < 2) {
      array = array.clone();
      std::ranges::replace(array.span<int64_t>(), size, to);
      return array;
    }
    const int64_t rank = std::ssize(array.shape());
    for (int64_t index = 0; index < rank; ++index) {
      if (array.shape()[index] == size && (!axis || axis == index || axis == index - rank)) {
        array = ops::sliceAlong(array, index, keepsBack ? size - to : 0, to);
      }
    }
    return array;
  }
};

/// Each size above 1, largest first, with the axes that have it.
std::map<int64_t, std::set<int64_t>, std::greater<>> sizesIn(const Reproducer& draft, size_t first,
                                                             size_t end) {
  std::map<int64_t, std::set<int64_t>, std::greater<>> sizes;
  for (const SourceValue& value : std::span(draft.model.values).subspan(first, end - first)) {
    const auto fed = draft.inputs.find(value.name);
    const Shape& shape = (fed == draft.inputs.end() ? value.initializer : fed->second[0]).shape();
    for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
      if (shape[axis] > 1) {
        sizes[shape[axis]].insert({axis, axis - std::ssize(shape)});
      }
    }
  }
  return sizes;
}

bool cropOneSize(Shrinker& shrinker, size_t first, size_t end, int64_t size, const std::set<int64_t>& axes) {
  std::vector<Crop> crops;
  for (const int64_t to : std::set<int64_t>{1, 2, size / 2, size - 1}) {
    crops.insert(crops.end(), {{size, to}, {size, to, {}, true}, {size, to, {}, false, true}});
    for (const int64_t axis : axes.size() > 2 ? axes : std::set<int64_t>()) {
      crops.push_back({size, to, axis});
    }
  }
  return std::ranges::any_of(crops, [&](const Crop& crop) {
    return crop.to < size &&
           shrinker.attempt([&](Reproducer& draft) { return changeSomeData(draft, first, end, crop); });
  });
}

void cropTogether(Shrinker& shrinker, size_t first, size_t end) {
  const size_t count = valueCount(shrinker.best());
  for (int64_t below = INT64_MAX; valueCount(shrinker.best()) == count;) {
    const auto sizes = sizesIn(shrinker.best(), first, end);
    const auto next = sizes.upper_bound(below);
    if (next == sizes.end()) {
      return;
    }
    cropOneSize(shrinker, first, end, next->first, next->second);
    below = next->first;
  }
}

Array withoutLeadingOne(const Array& array) {
  return array.type().rank() > 1 && array.shape()[0] == 1 ? array.at(0) : array;
}

/// A symbol stays only if the failure needs it.
bool fixSymbols(Reproducer& draft) {
  bool changed = false;
  for (SourceValue& value : draft.model.values) {
    const auto fed = draft.inputs.find(value.name);
    if (fed != draft.inputs.end() && !value.container && !boundType(value, {})) {
      value.dims = dimsOf(fed->second[0].shape());
      changed = true;
    }
  }
  return changed;
}

Array mapFloats(const Array& array, const std::function<double(double)>& map) {
  if (!isFloat(array.dtype())) {
    return array;
  }
  Reals values = array.toDoubles();
  std::ranges::transform(values, values.begin(), map);
  return Array::of(array.shape(), values).cast(array.dtype());
}

/// It makes no new zero, with which a scale or a divisor would leave what ONNX defines.
Array roundedTo(int decimals, const Array& array) {
  const double scale = std::pow(10, decimals);
  return mapFloats(array, [&](double value) {
    const double units = std::max(std::abs(std::round(value * scale)), 1.0);
    return value == 0 || !std::isfinite(units) ? value : std::copysign(units / scale, value);
  });
}

Array onesIfLong(const Array& array) {
  return array.elements() > maxReadableElements ? mapFloats(array, [](double) { return 1; }) : array;
}

bool keepOneBatch(Reproducer& draft) {
  bool changed = false;
  for (auto& [name, batches] : draft.inputs) {
    changed = changed || batches.size() > 1;
    batches.resize(1);
  }
  return changed;
}

void changeInChunks(Shrinker& shrinker, const ArrayChange& change) {
  shrinker.inChunks(valueCount, [&](Reproducer& draft, size_t first, size_t end) {
    return changeSomeData(draft, first, end, change);
  });
}

} // namespace

void shrinkShapes(Shrinker& shrinker) {
  shrinker.attempt(fixSymbols);
  cropTogether(shrinker, 0, valueCount(shrinker.best()));
  for (size_t index = 0; valueCount(shrinker.best()) > std::max<size_t>(index, 1); ++index) {
    cropTogether(shrinker, index, index + 1);
  }
  changeInChunks(shrinker, withoutLeadingOne);
}

void shrinkData(Shrinker& shrinker) {
  shrinker.attempt(keepOneBatch);
  changeInChunks(shrinker, onesIfLong);
  for (const int decimals : {0, 1, 2}) {
    changeInChunks(shrinker, std::bind_front(roundedTo, decimals));
  }
}

} // namespace graphspec::runner
