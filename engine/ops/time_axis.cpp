// ReverseSequence and TensorScatter move steps along a time axis, differently for each sample.

#include "engine/ops/families.hpp"
#include "engine/ops/layer.hpp"

namespace graphspec::ops {
namespace {

std::vector<TensorType> inferReverseSequence(const OpContext& op) {
  requireRank(op, 0, 2, maxRank);
  const int64_t batch = op.attributes().integer("batch_axis");
  const int64_t time = op.attributes().integer("time_axis");
  if (std::min(batch, time) != 0 || std::max(batch, time) != 1) {
    fail("'batch_axis' is {} and 'time_axis' is {}, but one must be 0 and the other 1", batch, time);
  }
  requireType(op, 1, Types::Integers);
  requireShape(op, 1, {op.inputShape(0)[batch]});
  return {op.inputType(0)};
}

void reverseSequenceKernel(const KernelContext& call) {
  const Array& x = call.input(0);
  const auto batch = static_cast<size_t>(call.attributes().integer("batch_axis"));
  const size_t time = 1 - batch;
  call.output().assign(x);
  for (int64_t sample = 0; const int64_t length : call.input(1).toInts()) {
    if (length < 0 || length > x.shape()[time]) {
      fail("sequence length {} is out of range for {} steps", length, x.shape()[time]);
    }
    const Layout steps = Layout::dense(x.shape()).sliced(batch, sample++, 1);
    copyElements(x.data(), steps.sliced(time, length - 1, length, -1), call.output().data(),
                 steps.sliced(time, 0, length), byteWidth(x.dtype()));
  }
}

bool wrapsAround(const OpContext& op) { return choice(op, "mode", {"linear", "circular"}) == 1; }

std::vector<TensorType> inferTensorScatter(const OpContext& op) {
  wrapsAround(op);
  const TensorType& cache = op.inputType(0);
  const size_t axis = axisOf(op);
  if (axis == 0) {
    fail("attribute 'axis' cannot be the batch axis");
  }
  requireRank(op, 1, cache.rank(), cache.rank());
  TensorType fitting = cache;
  fitting.shape[axis] = std::min(cache.shape[axis], op.inputShape(1)[axis]);
  if (op.inputType(1) != fitting) {
    fail("an update of {} does not fit a cache of {} along axis {}", toString(op.inputType(1)),
         toString(cache), axis);
  }
  if (op.hasInput(2)) {
    requireType(op, 2, Types::Integers);
    requireShape(op, 2, {cache.shape[0]});
  }
  return {cache};
}

void tensorScatterKernel(const KernelContext& call) {
  const Array& update = call.input(1);
  const size_t axis = axisOf(call);
  const int64_t room = call.outputShape()[axis];
  const int64_t steps = update.shape()[axis];
  const bool wraps = wrapsAround(call);
  const Ints starts = call.hasInput(2) ? call.input(2).toInts() : Ints(update.shape()[0]);
  call.output().assign(call.input(0));
  for (int64_t sample = 0; sample < std::ssize(starts); ++sample) {
    const int64_t start = wraps ? (starts[sample] % room + room) % room : starts[sample];
    if (!wraps && (start < 0 || start > room - steps)) {
      fail("{} steps from write index {} are out of range for a cache of {}", steps, start, room);
    }
    const auto write = [&](int64_t from, int64_t to, int64_t count) {
      copyElements(update.data(),
                   Layout::dense(update.shape()).sliced(0, sample, 1).sliced(axis, from, count),
                   call.output().data(),
                   Layout::dense(call.outputShape()).sliced(0, sample, 1).sliced(axis, to, count),
                   byteWidth(update.dtype()));
    };
    const int64_t beforeEnd = std::min(steps, room - start);
    write(0, start, beforeEnd);
    write(beforeEnd, 0, steps - beforeEnd);
  }
}

/// For each element of the update, the step of the cache that it is written to.
TensorId writtenSteps(GradientBuilder& builder) {
  const Shape update = builder.inputShape(1);
  const size_t axis = axisOf(builder);
  const auto along = [&](size_t kept) {
    Shape shape(update.size(), 1);
    shape[kept] = update[kept];
    return shape;
  };
  TensorId steps = builder.constant(Array::of(along(axis), axisRange(0, update[axis])));
  if (builder.hasInput(2)) {
    const TensorId starts = builder.reshape(builder.cast(builder.input(2), DType::Int64), along(0));
    const TensorId room = builder.constant(Array::of({}, Ints{builder.inputShape(0)[axis]}));
    steps = builder.add("Mod", {builder.add("Add", {starts, steps}), room});
  }
  return builder.expand(steps, update);
}

void tensorScatterGradient(GradientBuilder& builder) {
  const TensorId dy = builder.outputGradient();
  if (builder.needs(0)) {
    std::vector<TensorId> inputs = builder.op().inputs;
    inputs[0] = dy;
    inputs[1] = zerosLike(builder, inputs[1]);
    builder.set(0, builder.add("TensorScatter", std::move(inputs), builder.attributes()));
  }
  if (builder.needs(1)) {
    const TensorId steps = writtenSteps(builder);
    builder.set(1,
                builder.add("GatherElements", {dy, steps}, {{"axis", builder.attributes().integer("axis")}}));
  }
}

} // namespace

void addTimeAxisOps(OpRegistry& registry) {
  registry.add({.name = "ReverseSequence",
                .since = 10,
                .inputs = {2},
                .attributes = {attribute("batch_axis", 1), attribute("time_axis", 0)},
                .anyElementType = true,
                .rounding = Rounding::Exact,
                .infer = inferReverseSequence,
                .kernel = reverseSequenceKernel,
                .gradient = [](GradientBuilder& g) {
                  g.set(0, g.add("ReverseSequence", {g.outputGradient(), g.input(1)}, g.attributes()));
                }});
  registry.add({.name = "TensorScatter",
                .since = 24,
                .inputs = {2, 3},
                .attributes = {attribute("axis", -2), attribute("mode", "linear")},
                .anyElementType = true,
                .rounding = Rounding::Exact,
                .infer = inferTensorScatter,
                .kernel = tensorScatterKernel,
                .gradient = tensorScatterGradient});
}

} // namespace graphspec::ops
