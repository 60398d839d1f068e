#include "engine/tensor/random.hpp"

#include "engine/ops/families.hpp"
#include "engine/ops/layer.hpp"
#include "engine/ops/term.hpp"

#include <bit>
#include <cmath>
#include <numbers>

namespace graphspec::ops {
namespace {

/// A stream of its own for each op, seed and batch. ONNX has both integer and float seeds.
RandomStream streamOf(const KernelContext& call) {
  uint64_t seed = 0;
  if (const Attribute* given = call.attributes().find("seed")) {
    seed = kindOf(*given) == AttributeKind::Int ? static_cast<uint64_t>(std::get<int64_t>(*given))
                                                : std::bit_cast<uint64_t>(std::get<double>(*given));
  }
  return {call.op().seedName(), RandomStream(call.op().seedName(), seed).bits(call.batch())};
}

/// Sets element `i` of the output to `draw(stream, i)`.
template <typename Draw> void fill(const KernelContext& call, const Draw& draw) {
  const RandomStream stream = streamOf(call);
  const Array drawn = Array::allocate({DType::Double, call.outputShape()});
  for (uint64_t position = 0; double& value : drawn.span<double>()) {
    value = draw(stream, position++);
  }
  call.output().assign(drawn);
}

void uniformKernel(const KernelContext& call) {
  const double low = call.attributes().real("low");
  const double high = call.attributes().real("high");
  fill(call, [&](const RandomStream& stream, uint64_t i) { return std::lerp(low, high, stream.unit(i)); });
}

/// The Box-Muller transform.
void normalKernel(const KernelContext& call) {
  const double mean = call.attributes().real("mean");
  const double scale = call.attributes().real("scale");
  fill(call, [&](const RandomStream& stream, uint64_t i) {
    const double radius = std::sqrt(-2 * std::log1p(-stream.unit(2 * i)));
    return mean + scale * radius * std::cos(2 * std::numbers::pi * stream.unit(2 * i + 1));
  });
}

void bernoulliKernel(const KernelContext& call) {
  const std::vector<double> chances = call.input(0).toDoubles();
  fill(call, [&](const RandomStream& stream, uint64_t i) { return stream.unit(i) < chances[i] ? 1.0 : 0.0; });
}

/// The type of the input, or a float of shape `shape`, unless `dtype` says otherwise.
TensorType drawnType(const OpContext& op) {
  TensorType type = op.hasInput(0) ? op.inputType(0) : TensorType{.shape = op.attributes().ints("shape")};
  if (op.attributes().has("dtype")) {
    type.dtype = dtypeFromOnnx(op.attributes().integer("dtype"));
  }
  return type;
}

std::vector<TensorType> inferDistribution(const OpContext& op) {
  const TensorType type = drawnType(op);
  if (!isFloat(type.dtype)) {
    fail("cannot draw {}: attribute 'dtype' must be a floating-point type", toString(type.dtype));
  }
  return {type};
}

std::vector<TensorType> inferBernoulli(const OpContext& op) {
  requireType(op, 0, Types::Floats);
  return {drawnType(op)};
}

std::vector<TensorType> inferMultinomial(const OpContext& op) {
  requireType(op, 0, Types::Floats);
  requireRank(op, 0, 2, 2);
  const DType dtype = drawnType(op).dtype;
  if (dtype != DType::Int32 && dtype != DType::Int64) {
    fail("cannot draw {}: attribute 'dtype' must be int32 or int64", toString(dtype));
  }
  return {{dtype, {op.inputShape(0)[0], op.attributes().integer("sample_size")}}};
}

/// Turns a row of log-probabilities into running sums of weights.
void accumulateWeights(std::span<double> row) {
  const double peak = row.empty() ? 0 : std::ranges::max(row);
  double total = 0;
  for (double& entry : row) {
    entry = total += std::exp(entry - peak);
  }
  if (std::isnan(total) || total == 0) {
    fail("a row of log-probabilities must have a finite maximum and no NaN");
  }
}

void multinomialKernel(const KernelContext& call) {
  Reals sums = call.input(0).toDoubles();
  const size_t classes = call.inputShape(0)[1];
  const size_t samples = call.outputShape()[1];
  fill(call, [&](const RandomStream& stream, uint64_t i) {
    const std::span row = std::span(sums).subspan(i / samples * classes, classes);
    if (i % samples == 0) {
      accumulateWeights(row);
    }
    return static_cast<double>(std::ranges::lower_bound(row, (1 - stream.unit(i)) * row.back()) -
                               row.begin());
  });
}

/// Adds a distribution in both forms: with a `shape`, and like its input.
void addDistribution(OpRegistry& registry, OpDef def, std::string_view likeName) {
  def.attributes.push_back(attribute("dtype", AttributeKind::Int));
  def.attributes.push_back(attribute("seed", AttributeKind::Real));
  def.random = true;
  def.infer = inferDistribution;

  OpDef like = def;
  like.name = likeName;
  like.readsOnlyTypes = true;
  like.gradient = zeroGradient;
  registry.add(std::move(like));

  def.inputs = {0};
  def.attributes.push_back(attribute("shape", AttributeKind::Ints));
  registry.add(std::move(def));
}

/// The share of the elements that Dropout drops.
double dropRatio(const OpContext& op) {
  return op.attributes().flag("training_mode") ? op.attributes().real("ratio") : 0;
}

void dropoutFromOnnx(OnnxNode& node) {
  // Before opset 12 there is no `training_mode`, and the kind of session decides.
  if (node.opset < 12 && node.training && !isSet(node.attributes, "is_test")) {
    node.attributes.set("training_mode", 1);
  }
  if (node.opset < 7) {
    node.attributes.erase("is_test");
  }
  // The gradient reads the mask.
  if (node.training && isSet(node.attributes, "training_mode")) {
    node.outputCount = std::max<size_t>(node.outputCount, 2);
  }
}

std::vector<TensorType> inferDropout(const OpContext& op) {
  requireType(op, 0, Types::Floats);
  if (const double ratio = dropRatio(op); std::isnan(ratio) || ratio < 0 || ratio >= 1) {
    fail("the ratio is {}, but must be at least 0 and less than 1", attributeToString(ratio));
  }
  return {op.inputType(0), {DType::Bool, op.inputShape(0)}};
}

void dropoutKernel(const KernelContext& call) {
  const double ratio = dropRatio(call);
  const RandomStream stream = streamOf(call);
  const Array mask =
      call.outputCount() > 1 ? call.output(1) : Array::allocate({DType::Bool, call.inputShape(0)});
  for (uint64_t position = 0; bool& kept : mask.span<bool>()) {
    kept = stream.unit(position++) >= ratio;
  }
  const KernelContext values(call, call.inputs(), call.outputs().first(1), call.batch());
  compute<Types::Floats>(values, call.output().dtype(), [&]<typename T>(const KernelContext& wide) {
    const auto gain = static_cast<T>(1 / (1 - ratio));
    std::ranges::transform(wide.input(0).span<T>(), mask.span<bool>(), elementsOf<T>(wide.output()),
                           [&](T x, bool kept) { return kept ? x * gain : T{}; });
  });
}

void dropoutGradient(GradientBuilder& builder) {
  TensorId dx = builder.outputGradient();
  if (const double ratio = dropRatio(builder); ratio > 0) {
    ensure(builder.outputCount() == 2, "a Dropout that is trained has its mask");
    dx = builder.add("Where",
                     {builder.output(1), scaled(builder, dx, 1 / (1 - ratio)), builder.scalar(0, dx)});
  }
  builder.set(0, dx);
}

} // namespace

void addRandomOps(OpRegistry& registry) {
  addDistribution(registry,
                  {.name = "RandomUniform",
                   .attributes = {attribute("low", 0.0), attribute("high", 1.0)},
                   .kernel = uniformKernel},
                  "RandomUniformLike");
  addDistribution(registry,
                  {.name = "RandomNormal",
                   .attributes = {attribute("mean", 0.0), attribute("scale", 1.0)},
                   .kernel = normalKernel},
                  "RandomNormalLike");
  registry.add(
      {.name = "Bernoulli",
       .since = 15,
       .attributes = {attribute("dtype", AttributeKind::Int), attribute("seed", AttributeKind::Real)},
       .random = true,
       .infer = inferBernoulli,
       .kernel = bernoulliKernel,
       .gradient = zeroGradient});
  registry.add({.name = "Multinomial",
                .since = 7,
                .attributes = {attribute("dtype", int64_t{std::to_underlying(DType::Int32)}),
                               attribute("sample_size", 1), attribute("seed", AttributeKind::Real)},
                .random = true,
                .infer = inferMultinomial,
                .kernel = multinomialKernel});
  registry.add({.name = "Dropout",
                .outputs = {1, 2},
                .attributes = {operand(1, attribute("ratio", 0.5), DType::Float),
                               operand(2, attribute("training_mode", 0), DType::Bool),
                               attribute("seed", AttributeKind::Int)},
                .random = true,
                .fromOnnx = dropoutFromOnnx,
                .infer = inferDropout,
                .kernel = dropoutKernel,
                .gradient = dropoutGradient});
}

} // namespace graphspec::ops
