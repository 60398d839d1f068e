#include "engine/ops/indexing.hpp"

namespace graphspec::ops {
namespace {

size_t axisIn(const OpContext& op, const Shape& data) {
  return resolveAxis(op.attributes().integer("axis"), data.size());
}

/// Resolves an index that may count from the back.
int64_t resolveIndex(int64_t index, const Shape& data, size_t axis) {
  if (index < -data[axis] || index >= data[axis]) {
    fail("{}", indexOutOfRange(index, data, axis));
  }
  return index < 0 ? index + data[axis] : index;
}

Shape slicesShape(const OpContext& op, const Shape& data) {
  Shape shape = data;
  const auto place = shape.erase(shape.begin() + static_cast<int64_t>(axisIn(op, data)));
  shape.insert(place, op.inputShape(1).begin(), op.inputShape(1).end());
  return shape;
}

Picks pickSlices(const KernelContext& call, const Shape& data) {
  const size_t axis = axisIn(call, data);
  const AxisSplit split(data, axis);
  const Ints indices = call.input(1).toInts();
  Picks picks{.length = split.inner};
  picks.starts.reserve(split.outer * indices.size());
  for (int64_t outer = 0; outer < split.outer; ++outer) {
    for (const int64_t index : indices) {
      picks.starts.push_back((outer * split.length + resolveIndex(index, data, axis)) * split.inner);
    }
  }
  return picks;
}

Shape elementsShape(const OpContext& op, const Shape& data) {
  const size_t indexed = axisIn(op, data);
  requireRank(op, 1, data.size(), data.size());
  const Shape& indices = op.inputShape(1);
  for (size_t axis = 0; axis < data.size(); ++axis) {
    if (axis != indexed && indices[axis] > data[axis]) {
      fail("indices of shape {} exceed data of shape {} along axis {}", toString(indices), toString(data),
           axis);
    }
  }
  return indices;
}

Picks pickElements(const KernelContext& call, const Shape& data) {
  const size_t axis = axisIn(call, data);
  Layout others{.shape = call.inputShape(1), .strides = Layout::dense(data).strides};
  const int64_t stride = std::exchange(others.strides[axis], 0);
  Picks picks{.starts = call.input(1).toInts()};
  auto next = picks.starts.begin();
  forEachRow(std::array{others}, [&](const auto& at, const auto& step, int64_t length) {
    for (int64_t i = 0; i < length; ++i, ++next) {
      *next = at[0] + i * step[0] + resolveIndex(*next, data, axis) * stride;
    }
  });
  return picks;
}

int64_t batchAxes(const OpContext& op) {
  return op.attributes().has("batch_dims") ? op.attributes().integer("batch_dims") : 0;
}

Shape coordinatesShape(const OpContext& op, const Shape& data) {
  requireRank(op, 1, 1, maxRank);
  Shape shape = op.inputShape(1);
  const int64_t depth = shape.back();
  shape.pop_back();
  const int64_t batch = batchAxes(op);
  if (batch < 0 || batch > std::min(std::ssize(shape), std::ssize(data)) ||
      !std::equal(data.begin(), data.begin() + batch, shape.begin())) {
    fail("data of shape {} and indices of shape {} do not share batch_dims = {} axes", toString(data),
         toString(op.inputShape(1)), batch);
  }
  if (batch + depth > std::ssize(data)) {
    fail("indices of {} coordinates do not fit data of shape {}", batch + depth, toString(data));
  }
  shape.insert(shape.end(), data.begin() + batch + depth, data.end());
  return shape;
}

Picks pickCoordinates(const KernelContext& call, const Shape& data) {
  const auto batch = static_cast<size_t>(batchAxes(call));
  const AxisSplit tuples(call.inputShape(1), batch, call.inputType(1).rank() - 1);
  const size_t end = batch + tuples.inner;
  const Ints indices = call.input(1).toInts();
  auto next = indices.begin();
  Picks picks{.length = AxisSplit(data, batch, end).inner};
  for (int64_t tuple = 0; tuple < tuples.outer * tuples.length; ++tuple) {
    int64_t slice = tuple / tuples.length;
    for (size_t axis = batch; axis < end; ++axis) {
      slice = slice * data[axis] + resolveIndex(*next++, data, axis);
    }
    picks.starts.push_back(slice * picks.length);
  }
  return picks;
}

} // namespace

std::string indexOutOfRange(int64_t index, const Shape& data, size_t axis) {
  return fmt::format("index {} is out of range for axis {} of shape {}", index, axis, toString(data));
}

const Indexing bySlices{"Gather", "", slicesShape, pickSlices};
const Indexing byElements{"GatherElements", "ScatterElements", elementsShape, pickElements};
const Indexing byCoordinates{"GatherND", "ScatterND", coordinatesShape, pickCoordinates};

} // namespace graphspec::ops
