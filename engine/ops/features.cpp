// The ops of ai.onnx.ml that prepare features.

#include "engine/ir/domains.hpp"
#include "engine/ops/element_types.hpp"
#include "engine/ops/elementwise.hpp"
#include "engine/ops/families.hpp"
#include "engine/tensor/text.hpp"

#include <bit>
#include <cmath>
#include <unordered_map>

namespace graphspec::ops {
namespace {

std::vector<TensorType> inferFeatureExtractor(const OpContext& op) {
  requireRank(op, 0, 1, maxRank);
  requireOneOf(op, 1, {DType::Int64});
  // A vector is one row.
  Shape shape = op.inputType(0).rank() == 1 ? Shape{1, 1} : op.inputShape(0);
  shape.back() = op.inputType(1).elements();
  return {{.dtype = op.inputType(0).dtype, .shape = shape}};
}

void featureExtractorKernel(const KernelContext& call) {
  const int64_t features = call.inputShape(0).back();
  const int64_t picked = call.outputShape().back();
  const int64_t rows = call.output().elements() / picked;
  for (int64_t column = 0; const int64_t index : call.input(1).span<const int64_t>()) {
    if (index < 0 || index >= features) {
      fail("index {} is out of range for {} features", index, features);
    }
    copyElements(call.input(0).data(), {.shape = {rows}, .strides = {features}, .offset = index},
                 call.output().data(), {.shape = {rows}, .strides = {picked}, .offset = column++},
                 byteWidth(call.output().dtype()));
  }
}

void binarizerKernel(const KernelContext& call) {
  constexpr auto formula = [](auto x, auto threshold) { return x > threshold; };
  mapElements(rowKernels<Types::Floats, 1>(formula), call);
}

/// The keys or the values of a LabelEncoder, from whichever attribute holds them.
Array labelsOf(const Attributes& attributes, const std::string& role) {
  std::vector<Array> given;
  if (attributes.has(role + "_tensor")) {
    given.push_back(attributes.tensor(role + "_tensor"));
  }
  if (attributes.has(role + "_strings")) {
    const Strings& labels = attributes.strings(role + "_strings");
    given.push_back(textArray({std::ssize(labels)}, labels));
  }
  if (attributes.has(role + "_int64s")) {
    const Ints& labels = attributes.ints(role + "_int64s");
    given.push_back(Array::of({std::ssize(labels)}, labels));
  }
  if (attributes.has(role + "_floats")) {
    const Reals& labels = attributes.reals(role + "_floats");
    given.push_back(Array::of({std::ssize(labels)}, labels).cast(DType::Float));
  }
  if (given.size() != 1) {
    fail("must have exactly one of the attributes '{}_*'", role);
  }
  return given[0];
}

Array defaultLabel(const Attributes& attributes, DType dtype) {
  if (attributes.has("default_tensor")) {
    const Array& label = attributes.tensor("default_tensor");
    if (label.dtype() != dtype || label.elements() != 1) {
      fail("attribute 'default_tensor' is {}, but must be one {}", toString(label.type()), toString(dtype));
    }
    return label;
  }
  if (dtype == DType::String) {
    return textArray({}, {&attributes.string("default_string"), 1});
  }
  return isInteger(dtype) ? Array::of({}, Ints{attributes.integer("default_int64")}).cast(dtype)
                          : Array::filled({.dtype = dtype}, attributes.real("default_float"));
}

/// Integers that are equal where the labels match, as all NaNs do.
Ints labelIdentities(const Array& labels) {
  if (!isFloat(labels.dtype())) {
    return labels.bits().toInts();
  }
  Ints identities;
  for (const double label : labels.toDoubles()) {
    identities.push_back(std::isnan(label) ? -1 : label == 0 ? 0 : std::bit_cast<int64_t>(label));
  }
  return identities;
}

std::vector<TensorType> inferLabelEncoder(const OpContext& op) {
  using enum DType;
  requireOneOf(op, 0, {Float, Double, Int16, Int32, Int64, String});
  const Array keys = labelsOf(op.attributes(), "keys");
  const Array values = labelsOf(op.attributes(), "values");
  requireOneOf(op, 0, {keys.dtype()});
  if (keys.elements() != values.elements()) {
    fail("has {} keys, but {} values", keys.elements(), values.elements());
  }
  return {{.dtype = defaultLabel(op.attributes(), values.dtype()).dtype(), .shape = op.inputShape(0)}};
}

void labelEncoderKernel(const KernelContext& call) {
  const Array values = labelsOf(call.attributes(), "values");
  const Array fallback = defaultLabel(call.attributes(), values.dtype());
  const size_t width = byteWidth(values.dtype());
  std::unordered_map<int64_t, const std::byte*> valueOf;
  for (size_t index = 0; const int64_t key : labelIdentities(labelsOf(call.attributes(), "keys"))) {
    valueOf[key] = values.data() + width * index++;
  }
  for (std::byte* next = call.output().data(); const int64_t key : labelIdentities(call.input(0))) {
    const auto found = valueOf.find(key);
    next = std::copy_n(found == valueOf.end() ? fallback.data() : found->second, width, next);
  }
}

} // namespace

void addFeatureOps(OpRegistry& registry) {
  registry.add({.name = "ArrayFeatureExtractor",
                .domain = mlDomain,
                .inputs = {2},
                .anyElementType = true,
                .rounding = Rounding::Exact,
                .infer = inferFeatureExtractor,
                .kernel = featureExtractorKernel});
  registry.add({.name = "Binarizer",
                .domain = mlDomain,
                .attributes = {attribute("threshold", 0.0)},
                .elementwise = true,
                .rounding = Rounding::Exact,
                .infer = inferBroadcast<Types::Numbers>,
                .kernel = binarizerKernel});
  registry.add({.name = "LabelEncoder",
                .domain = mlDomain,
                .since = 2,
                .attributes = {attribute("default_float", -0.0), attribute("default_int64", -1),
                               attribute("default_string", "_Unused"),
                               attribute("default_tensor", AttributeKind::Tensor),
                               attribute("keys_floats", AttributeKind::Reals),
                               attribute("keys_int64s", AttributeKind::Ints),
                               attribute("keys_strings", AttributeKind::Strings),
                               attribute("keys_tensor", AttributeKind::Tensor),
                               attribute("values_floats", AttributeKind::Reals),
                               attribute("values_int64s", AttributeKind::Ints),
                               attribute("values_strings", AttributeKind::Strings),
                               attribute("values_tensor", AttributeKind::Tensor)},
                .anyElementType = true,
                .rounding = Rounding::Exact,
                .infer = inferLabelEncoder,
                .kernel = labelEncoderKernel});
}

} // namespace graphspec::ops
