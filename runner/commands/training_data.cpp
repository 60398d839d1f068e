#include "runner/commands/training_data.hpp"

#include "runner/diagnostics/vocabulary.hpp"

namespace graphspec::runner {
namespace {

/// The data's shape as [batches, ...one batch].
Shape shapeInBatches(const Shape& data, const SourceValue& input, const Case& testCase) {
  const int64_t perStep = testCase.config.batchesPerRun();
  const size_t rank = input.dims ? input.dims->size() : data.size();
  if (data.size() != rank || rank == 0) {
    const auto batchAxes = static_cast<ptrdiff_t>(data.size() - std::min(data.size(), rank));
    Shape shape(data.begin() + batchAxes, data.end());
    shape.insert(shape.begin(), elementCount(std::span(data).first(batchAxes)));
    if (shape[0] == 0 || shape[0] % perStep != 0) {
      invalid({}, "input '{}' has {} batches, which do not fill whole steps of {}", input.name, shape[0],
              perStep);
    }
    return shape;
  }
  // If nothing fixes the size of a batch, all the rows make one step.
  const DimBindings& dims = testCase.config.bindings.dims;
  const Dim first = input.dims ? input.dims->front() : Dim();
  const int64_t rows = first.size.value_or(
      dims.contains(first.symbol) ? dims.at(first.symbol) : std::max<int64_t>(data[0] / perStep, 1));
  if (rows <= 0 || data[0] == 0 || data[0] % rows != 0 || data[0] / rows % perStep != 0) {
    invalid({}, "input '{}' has {} rows, which do not fill whole steps of {} rows{}", input.name, data[0],
            rows, perStep == 1 ? "" : fmt::format(" in each of {} batches", perStep));
  }
  Shape shape = data;
  shape[0] = rows;
  shape.insert(shape.begin(), data[0] / rows);
  return shape;
}

Array cyclicBatch(const Array& batches, uint64_t index) {
  return batches.at(static_cast<int64_t>(index % static_cast<uint64_t>(batches.shape()[0])));
}

} // namespace

TrainingData::TrainingData(const NamedArrays& arrays, const Case& testCase)
    : batchesPerStep_(testCase.config.batchesPerRun()) {
  std::string_view longestName;
  int64_t longest = 0;
  for (const auto& [name, array] : arrays) {
    const SourceValue* input = lookUp(testCase.model().values(), {}, "input", name);
    const Shape shape = shapeInBatches(array.shape(), *input, testCase);
    batches_[name] = array.reshaped(shape);
    if (shape[0] == batchesPerStep_) {
      continue;
    }
    if (longest != 0 && longest != shape[0]) {
      invalid({}, "input '{}' has {} batches, but '{}' has {}", name, shape[0], longestName, longest);
    }
    longestName = name;
    longest = shape[0];
  }
}

NamedArrays TrainingData::step(uint64_t batchesBefore) const {
  NamedArrays inputs;
  for (const auto& [name, array] : batches_) {
    if (batchesPerStep_ == 1) {
      inputs[name] = cyclicBatch(array, batchesBefore);
      continue;
    }
    TensorType type = array.type();
    type.shape[0] = batchesPerStep_;
    const Array& stacked = inputs[name] = Array::allocate(type);
    for (int64_t index = 0; index < batchesPerStep_; ++index) {
      stacked.at(index).assign(cyclicBatch(array, batchesBefore + index));
    }
  }
  return inputs;
}

} // namespace graphspec::runner
