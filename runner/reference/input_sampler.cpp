#include "runner/reference/input_sampler.hpp"

#include "engine/ir/subgraph.hpp"
#include "engine/onnx/plain_model.hpp"

#include <array>
#include <cmath>
#include <ranges>
#include <set>

namespace graphspec::runner {
namespace {

/// The largest integer input that may decide a shape, and the largest constant that an axis size is taken
/// near.
constexpr int64_t maxSizeOperand = 64;

/// Each element of an elementwise model is a test of its own, so with this many the first few classes
/// suffice.
constexpr int64_t minIndependentElements = 64;
constexpr size_t elementwiseSampleCount = 3;

/// Before this IR version, every initializer had to be listed as an input, and could not be overridden.
constexpr int64_t firstIrVersionWithOverrides = 4;

bool isIntegerInput(DType dtype) { return isInteger(nativeType(dtype)); }

} // namespace

InputSampler::InputSampler(const Case& testCase, const Graph& graph, NamedArrays firstInputs)
    : case_(testCase), firstInputs_(std::move(firstInputs)) {
  for (const Input& input : testCase.inputs) {
    if (input.random && input.type.isTensor() && input.type.dtype != DType::String) {
      variableInputs_.push_back(&input);
      hasIntegerInputs_ = hasIntegerInputs_ || isIntegerInput(input.type.dtype);
      hasDiscreteInputs_ = hasDiscreteInputs_ || !isFloat(nativeType(input.type.dtype));
    }
  }
  findOverridableInitializers();
  if (!variableInputs_.empty()) {
    findVariableAxes();
    for (const Graph* scope : withSubgraphs(graph)) {
      inspectGraph(*scope);
    }
    std::erase_if(constants_, [](double value) { return !(std::abs(value) <= 0x1p31); });
    std::ranges::sort(constants_);
    constants_.erase(std::ranges::unique(constants_).begin(), constants_.end());
  }
}

void InputSampler::inspectGraph(const Graph& graph) {
  for (const TensorId id : graph.tensors()) {
    const Tensor& tensor = graph[id];
    hasDataDependentShapes_ = hasDataDependentShapes_ || tensor.type.isDynamic() ||
                              (tensor.kind == TensorKind::Input && tensor.decidesShape);
    if (tensor.kind != TensorKind::Input && tensor.value.elements() == 1 && isNative(tensor.type.dtype)) {
      constants_.append_range(tensor.value.toDoubles());
    }
  }
  for (const OpId id : graph.ops()) {
    const Op& op = graph[id];
    isElementwise_ = isElementwise_ && (op.def->elementwise || op.def->isView());
    testsFiniteness_ = testsFiniteness_ || op.def->branching == Branching::Finiteness;
    for (const auto& [name, attribute] : op.attributes) {
      if (const double* value = std::get_if<double>(&attribute)) {
        constants_.push_back(*value);
      }
    }
  }
}

void InputSampler::findVariableAxes() {
  if (case_.config.bindings.dims.empty()) {
    return;
  }
  std::set<std::string> variable;
  std::set<std::string> fixed;
  const auto getName = [](const Input* input) { return std::string_view(input->name); };
  const auto variableNames = variableInputs_ | std::views::transform(getName) | std::ranges::to<std::set>();
  for (const SourceValue& value : case_.model().values()) {
    for (const Dim& dim : value.dims ? std::span(*value.dims) : std::span<const Dim>()) {
      (variableNames.contains(value.name) ? variable : fixed).insert(dim.symbol);
    }
  }
  for (const auto& [symbol, size] : case_.config.bindings.dims) {
    if (variable.contains(symbol) && !fixed.contains(symbol)) {
      variableAxes_.push_back(symbol);
    }
  }
}

void InputSampler::findOverridableInitializers() {
  // In training they are weights, and in a step of several batches they would need a batch axis.
  if (case_.config.training || case_.config.batchesPerRun() > 1) {
    return;
  }
  const Bindings& bindings = case_.config.bindings;
  for (const SourceValue& value : case_.model().values()) {
    if (value.isInput && value.initializer && isNative(value.dtype) && !firstInputs_.contains(value.name) &&
        !bindings.weights.contains(value.name) && !bindings.constants.contains(value.name)) {
      overridableInitializers_.push_back(&value);
    }
  }
  if (!overridableInitializers_.empty() &&
      plainFormOf(case_.model()).irVersion < firstIrVersionWithOverrides) {
    overridableInitializers_.clear();
  }
}

size_t InputSampler::getMinSampleCount() const {
  if (variableInputs_.empty()) {
    return overridableInitializers_.empty() ? 0 : 1;
  }
  const size_t classCount = getFloatClasses().size();
  if (hasDiscreteInputs_ || !variableAxes_.empty()) {
    return 3 * classCount;
  }
  const bool hasManyElements = std::ranges::all_of(
      variableInputs_, [](const Input* input) { return input->type.elements() >= minIndependentElements; });
  return isElementwise_ && hasManyElements ? elementwiseSampleCount : classCount;
}

DimBindings InputSampler::chooseAxisSizes(size_t index) const {
  DimBindings changedDims;
  if (variableAxes_.empty()) {
    return changedDims;
  }
  Dice rng(index, "axis sizes");
  for (const auto& [position, symbol] : std::views::enumerate(variableAxes_)) {
    const int64_t size = case_.config.bindings.dims.at(symbol);
    Ints candidates{size + 1, 1, 2 * size + 1, 2, size, 3, size - 1, 5, 2 * size, 17};
    // The first samples go through these in order. Later ones are random, and also near the model's
    // constants.
    size_t choice = index - 1 + 3 * position;
    if (index > candidates.size()) {
      for (const double constant : constants_) {
        if (constant >= 1 && constant <= maxSizeOperand && constant == std::floor(constant)) {
          candidates.push_back(static_cast<int64_t>(constant) + rng.between(-1, 1));
        }
      }
      choice = rng.between(0, std::ssize(candidates) - 1);
    }
    if (const int64_t chosen = candidates[choice % candidates.size()]; chosen >= 1 && chosen != size) {
      changedDims[symbol] = chosen;
    }
  }
  return changedDims;
}

TensorType InputSampler::getResizedType(const Input& input, const DimBindings& changedDims) const {
  TensorType type = input.type;
  const SourceValue* value = changedDims.empty() ? nullptr : case_.model().findValue(input.name);
  if (value == nullptr || !value->dims) {
    return type;
  }
  // The shape may have a batch axis in front.
  for (auto [size, dim] :
       std::views::zip(type.shape | std::views::reverse, *value->dims | std::views::reverse)) {
    if (const auto changed = changedDims.find(dim.symbol); changed != changedDims.end()) {
      size = changed->second;
    }
  }
  return type;
}

const InputClass& InputSampler::chooseClass(DType dtype, size_t index, Dice& rng) const {
  const bool isFloatInput = isFloat(nativeType(dtype));
  if (isFloatInput && testsFiniteness_ && index % 7 == 3) {
    return getNonFiniteClass();
  }
  const std::span<const InputClass> classes = isFloatInput           ? getFloatClasses()
                                              : dtype == DType::Bool ? getBooleanClasses()
                                                                     : getIntegerClasses();
  // In the first round all inputs of a type share a class, which gives ties between them. The lists' lengths
  // are coprime, so later rounds combine the classes differently.
  const bool isIndependent =
      index > getFloatClasses().size() && variableInputs_.size() > 1 && rng.chance(0.5);
  return classes[isIndependent ? rng.between(0, std::ssize(classes) - 1) : (index - 1) % classes.size()];
}

void InputSampler::overrideInitializers(Sample& sample) const {
  for (const SourceValue* value : overridableInitializers_) {
    if (!isFloat(value->dtype) && sample.id.attempt > 0) {
      continue;
    }
    std::vector<double> elements = value->initializer.toDoubles();
    for (double& element : elements) {
      // A float keeps its sign, and so stays in the domain of a square root.
      element = value->dtype == DType::Bool ? 1 - element
                : isFloat(value->dtype)     ? 1.25 * element + std::copysign(0.0625, element)
                                            : element + 1;
    }
    sample.inputs[value->name] = Array::of(value->initializer.shape(), elements).cast(value->dtype);
    sample.overriddenInitializers.push_back(value->name);
    sample.inputClasses.emplace_back(value->name, "another value than its initializer");
  }
}

std::optional<Sample> InputSampler::generateSample(SampleId id) const {
  Sample sample{.id = id, .inputs = firstInputs_, .changedDims = chooseAxisSizes(id.index)};
  // Two samples override them, because the reference may be unable to run one of them.
  const bool overrides = !overridableInitializers_.empty() && (id.index == 1 || id.index == 8);
  if ((id.attempt == 1 && !hasIntegerInputs_ && !overrides) ||
      (id.attempt == 2 && sample.changedDims.empty())) {
    return std::nullopt;
  }
  if (id.attempt == 2) {
    sample.changedDims.clear();
  }
  for (const Input* input : variableInputs_) {
    const TensorType type = getResizedType(*input, sample.changedDims);
    const bool keepsIntegers = id.attempt > 0 && isIntegerInput(type.dtype);
    if (keepsIntegers && type == input->type) {
      continue;
    }
    InputContext context{.constants = constants_};
    context.maxInteger = hasDataDependentShapes_ ? maxSizeOperand : context.maxInteger;
    if (const auto& range = input->random->range) {
      context.range = {range->first.number(), range->second.number()};
    }
    Dice rng(id.index, input->name);
    const InputClass& inputClass =
        keepsIntegers ? getZeroOrOneClass() : chooseClass(type.dtype, id.index, rng);
    sample.inputs[input->name] = generateInput(type, inputClass, context, rng);
    sample.inputClasses.emplace_back(input->name, inputClass.description);
  }
  if (overrides) {
    overrideInitializers(sample);
  }
  return sample.inputClasses.empty() ? std::nullopt : std::optional(std::move(sample));
}

} // namespace graphspec::runner
