// Ops that make a tensor from a description: a type, a shape, a range or a list of positions.

#include "engine/ops/define.hpp"
#include "engine/ops/families.hpp"
#include "engine/ops/scalar_math.hpp"
#include "engine/ops/term.hpp"

#include <cstring>

namespace graphspec::ops {
namespace {

Ints selectedDimensions(const OpContext& op) {
  const Shape& shape = op.inputShape(0);
  const auto rank = static_cast<int64_t>(shape.size());
  const auto clamped = [&](int64_t axis) {
    return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const int64_t start = clamped(op.attributes().integer("start"));
  const int64_t end = op.attributes().has("end") ? clamped(op.attributes().integer("end")) : rank;
  return {shape.begin() + start, shape.begin() + std::max(start, end)};
}

std::vector<TensorType> inferShape(const OpContext& op) {
  return {{.dtype = DType::Int64, .shape = {std::ssize(selectedDimensions(op))}}};
}

void shapeKernel(const KernelContext& call) {
  std::ranges::copy(selectedDimensions(call), call.output().span<int64_t>().begin());
}

const Array& scalarAttribute(const OpContext& op, std::string_view name) {
  const Array& value = op.attributes().tensor(name);
  if (value.elements() != 1) {
    fail("'{}' must have one element, but is {}", name, toString(value.type()));
  }
  return value;
}

std::vector<TensorType> inferConstantOfShape(const OpContext& op) {
  return {{.dtype = scalarAttribute(op, "value").dtype(), .shape = op.attributes().ints("shape")}};
}

/// Ranges of floats are always computed in double, which is as wide as any `stash_type`.
void rangeFromOnnx(OnnxNode& node) {
  if (node.opset >= 27) {
    node.attributes.erase("stash_type");
  }
}

/// The start, limit and delta of a Range.
template <typename T> std::array<T, 3> rangeOperands(const OpContext& op) {
  const auto read = [&](std::string_view name) {
    return scalarAttribute(op, name).cast(dtypeOf<T>).template span<const T>()[0];
  };
  return {read("start"), read("limit"), read("delta")};
}

/// A double, since it may be past the range of any integer.
template <typename T> double rangeLength(const OpContext& op) {
  const auto [start, limit, delta] = rangeOperands<T>(op);
  if (delta == 0) {
    fail("'delta' cannot be 0");
  }
  if constexpr (std::is_integral_v<T>) {
    if (delta > 0 ? limit <= start : limit >= start) {
      return 0;
    }
    const auto distance = static_cast<uint64_t>(delta > 0 ? minus(limit, start) : minus(start, limit));
    const uint64_t length = (distance - 1) / static_cast<uint64_t>(magnitude(delta)) + 1;
    return static_cast<double>(length);
  } else {
    return larger(std::ceil(static_cast<double>(limit - start) / delta), 0.0);
  }
}

std::vector<TensorType> inferRange(const OpContext& op) {
  const DType dtype = scalarAttribute(op, "start").dtype();
  if (dtype == DType::Bool || scalarAttribute(op, "limit").dtype() != dtype ||
      scalarAttribute(op, "delta").dtype() != dtype) {
    fail("'start', 'limit' and 'delta' must have one numeric type");
  }
  const double length = !isFloat(dtype)          ? rangeLength<int64_t>(op)
                        : dtype == DType::Double ? rangeLength<double>(op)
                                                 : rangeLength<float>(op);
  if (std::isnan(length) || length > static_cast<double>(maxTensorBytes)) {
    fail("a range cannot have {} elements", length);
  }
  return {{.dtype = dtype, .shape = {static_cast<int64_t>(length)}}};
}

void rangeKernel(const KernelContext& call) {
  compute<Types::Numbers>(call, call.output().dtype(), []<typename T>(const KernelContext& wide) {
    const auto [start, limit, delta] = rangeOperands<Total<T>>(wide);
    for (Total<T> index = 0; T& element : wide.output().span<T>()) {
      element = static_cast<T>(plus(start, times(index++, delta)));
    }
  });
}

/// Copies the one element of `value` to a row-major position.
void setElement(const Array& array, int64_t index, const Array& value) {
  std::memcpy(array.data() + index * static_cast<int64_t>(value.bytes()), value.data(), value.bytes());
}

std::vector<TensorType> inferEyeLike(const OpContext& op) {
  requireRank(op, 0, 2, 2);
  const bool typed = op.attributes().has("dtype");
  return {{.dtype = typed ? dtypeFromOnnx(op.attributes().integer("dtype")) : op.inputType(0).dtype,
           .shape = op.inputShape(0)}};
}

void eyeLikeKernel(const KernelContext& call) {
  const Array& output = call.output();
  const int64_t rows = output.shape()[0];
  const int64_t columns = output.shape()[1];
  const int64_t k = std::clamp(call.attributes().integer("k"), -rows, columns);
  const Array one = Array::filled({.dtype = output.dtype()}, 1);
  fill(output, Array::zeros(one.type()));
  for (int64_t row = std::max<int64_t>(-k, 0); row < std::min(rows, columns - k); ++row) {
    setElement(output, row * columns + row + k, one);
  }
}

/// Marks a OneHot of opset 9 or 10, for which a negative index is out of range.
constexpr std::string_view nonnegativeIndices = "nonnegative_indices";

void importOneHot(OnnxNode& node) {
  if (node.opset < 11) {
    node.attributes.set(nonnegativeIndices, 1);
  }
}

/// Current opsets wrap negative indices, so those are replaced by `depth`, which is out of range.
TensorId expandLegacyOneHot(Builder& builder, const OpContext& op) {
  if (!op.attributes().has(nonnegativeIndices)) {
    return TensorId::None;
  }
  Attributes attributes = op.attributes();
  attributes.erase(nonnegativeIndices);
  const TensorId indices = builder.cast(op.op().inputs[0], DType::Int64);
  const TensorId depth = builder.constant(Array::of({}, Ints{attributes.integer("depth")}));
  const TensorId isNegativeIndex = builder.add("Less", {indices, builder.scalar(0, indices)});
  return builder.add("OneHot", {builder.add("Where", {isNegativeIndex, depth, indices}), op.op().inputs[1]},
                     std::move(attributes));
}

size_t oneHotAxis(const OpContext& op) {
  return resolveAxis(op.attributes().integer("axis"), op.inputType(0).rank() + 1);
}

std::vector<TensorType> inferOneHot(const OpContext& op) {
  requireType(op, 0, Types::Numbers);
  requireShape(op, 1, {2});
  const int64_t depth = op.attributes().integer("depth");
  if (depth < 1) {
    fail("'depth' must be positive, not {}", depth);
  }
  Shape shape = op.inputShape(0);
  shape.insert(shape.begin() + static_cast<ptrdiff_t>(oneHotAxis(op)), depth);
  return {{.dtype = op.inputType(1).dtype, .shape = std::move(shape)}};
}

/// ONNX defines an index out of range to select nothing.
void oneHotKernel(const KernelContext& call) {
  const int64_t depth = call.attributes().integer("depth");
  const int64_t stride = Layout::dense(call.outputShape()).strides[oneHotAxis(call)];
  const int64_t minIndex = call.attributes().has(nonnegativeIndices) ? 0 : -depth;
  const Array on = call.input(1).at(1);
  fill(call.output(), call.input(1).at(0));
  for (int64_t at = 0; const int64_t index : call.input(0).toInts()) {
    if (index >= minIndex && index < depth) {
      setElement(call.output(), (at / stride * depth + (index + depth) % depth) * stride + at % stride, on);
    }
    ++at;
  }
}

/// The op is linear in each of its two values.
void oneHotGradient(GradientBuilder& g) {
  const auto share = [&](const std::vector<bool>& values) {
    const Term mask("OneHot", {g.input(0), g.constant(Array::of<bool>({2}, values))}, g.attributes());
    return Term("ReduceSum", {where(mask, g.outputGradient(), 0)});
  };
  g.setNone(0);
  if (g.needs(1)) {
    const Term both("Concat", {share({true, false}), share({false, true})}, {{"axis", 0}});
    g.set(1, g.reshape(both.build(g, g.output()), {2}));
  }
}

} // namespace

void addGenerateOps(OpRegistry& registry) {
  registry.add({.name = "Shape",
                .attributes = {attribute("start", 0), attribute("end", AttributeKind::Int)},
                .readsOnlyTypes = true,
                .rounding = Rounding::Exact,
                .infer = inferShape,
                .kernel = shapeKernel});
  registry.add({.name = "Size",
                .readsOnlyTypes = true,
                .rounding = Rounding::Exact,
                .infer = [](const OpContext&) { return std::vector<TensorType>{{.dtype = DType::Int64}}; },
                .kernel =
                    [](const KernelContext& call) {
                      call.output().span<int64_t>()[0] = call.inputType(0).elements();
                    }});
  registry.add(
      {.name = "ConstantOfShape",
       .since = 9,
       .inputs = {0},
       .attributes = {operand(0, attribute("shape", AttributeKind::Ints)),
                      attribute("value", Array::zeros({.shape = {1}}))},
       .anyElementType = true,
       .rounding = Rounding::Exact,
       .infer = inferConstantOfShape,
       .kernel = [](const KernelContext& call) { fill(call.output(), call.attributes().tensor("value")); }});
  registry.add({.name = "Range",
                .since = 11,
                .inputs = {0},
                .attributes = {operand(0, attribute("start", AttributeKind::Tensor)),
                               operand(1, attribute("limit", AttributeKind::Tensor)),
                               operand(2, attribute("delta", AttributeKind::Tensor))},
                .fromOnnx = rangeFromOnnx,
                .infer = inferRange,
                .kernel = rangeKernel});
  registry.add({.name = "EyeLike",
                .since = 9,
                .attributes = {attribute("dtype", AttributeKind::Int), attribute("k", 0)},
                .readsOnlyTypes = true,
                .rounding = Rounding::Exact,
                .infer = inferEyeLike,
                .kernel = eyeLikeKernel,
                .gradient = zeroGradient});
  registry.add({.name = "OneHot",
                .since = 9,
                .inputs = {2},
                .attributes = {operand(1, attribute("depth", AttributeKind::Int), DType::Double),
                               attribute("axis", -1),
                               {.name = nonnegativeIndices, .kind = AttributeKind::Int, .internal = true}},
                .anyElementType = true,
                .rounding = Rounding::Exact,
                .fromOnnx = importOneHot,
                .infer = inferOneHot,
                .kernel = oneHotKernel,
                .gradient = oneHotGradient,
                .expandForExport = expandLegacyOneHot});
}

} // namespace graphspec::ops
