#include "runner/fuzz/sketch.hpp"

#include "engine/onnx/completion.hpp"
#include "runner/fuzz/tameness.hpp"

#include <cmath>

namespace graphspec::runner::fuzz {
namespace {

constexpr int64_t maxSmallElements = 400;
constexpr int64_t maxLargeElements = 40'000;

bool typesAgree(const Signature& signature, std::span<const Ref> inputs) {
  if (inputs.size() > signature.inputs.size() && !signature.variadic) {
    return false;
  }
  const auto parameter = [&](size_t index) -> const Parameter& {
    return signature.inputs[std::min(index, signature.inputs.size() - 1)];
  };
  for (size_t index = 0; index < std::max(inputs.size(), signature.inputs.size()); ++index) {
    const Ref input = index < inputs.size() ? inputs[index] : nullptr;
    if (input == nullptr ? !parameter(index).optional
                         : !std::ranges::contains(parameter(index).types, input->dtype())) {
      return false;
    }
    for (size_t other = 0; input != nullptr && other < index; ++other) {
      if (inputs[other] != nullptr && inputs[other]->dtype() != input->dtype() &&
          !parameter(index).typeVariable.empty() &&
          parameter(other).typeVariable == parameter(index).typeVariable) {
        return false;
      }
    }
  }
  return true;
}

Strings namesOfTensors(std::span<const Ref> tensors) {
  Strings names;
  for (const Ref tensor : tensors) {
    names.push_back(tensor == nullptr ? "" : tensor->name);
  }
  return names;
}

} // namespace

int64_t Sketch::drawSize() {
  return traits.large && dice.chance(0.7) ? dice.pick<int64_t>({7, 8, 9, 12, 16, 17, 24, 32})
                                          : dice.pick<int64_t>({1, 2, 2, 2, 3, 3, 4, 4, 5, 6});
}

Shape Sketch::drawShape(int64_t rank) {
  Shape shape(static_cast<size_t>(rank));
  std::ranges::generate(shape, [&] { return drawSize(); });
  while (elementCount(shape) > (traits.large ? maxLargeElements : maxSmallElements) / 6) {
    int64_t& size = shape[dice.chance(0.5) ? 0 : dice.between(0, rank - 1)];
    size = (size + 1) / 2;
  }
  return shape;
}

Array Sketch::drawValues(const TensorType& type, Range range) {
  const Array values = Array::allocate({.dtype = DType::Double, .shape = type.shape});
  const bool whole = !isFloat(type.dtype);
  const double low =
      isUnsigned(type.dtype) || type.dtype == DType::Bool ? std::max(range.low, 0.0) : range.low;
  const double high = type.dtype == DType::Bool ? 1 : range.high;
  for (double& value : values.span<double>()) {
    value = whole ? static_cast<double>(dice.between(std::lround(low), std::lround(high)))
                  : std::floor(std::lerp(low, high, dice.unit()) * 1000) / 1000;
    value = whole || value != 0 ? value : high;
  }
  return values.cast(type.dtype);
}

Ref Sketch::define(Role role, Array value) {
  const bool learns =
      traits.training && role == Role::Weight && isFloat(value.dtype()) && !value.shape().empty();
  constexpr std::string_view letters = "xwct";
  return &tensors_.emplace_back(letters[std::to_underlying(role)] + std::to_string(tensors_.size()),
                                std::move(value), role, learns);
}

Ref Sketch::parameter(const TensorType& type, Range range) {
  const auto same = std::ranges::find_if(
      tensors_, [&](const Drawn& tensor) { return tensor.role == Role::Weight && tensor.type() == type; });
  if (same != tensors_.end() && range.low < 0 && dice.chance(0.3)) {
    return &*same;
  }
  const Role role = dice.chance(0.85) ? Role::Weight : dice.chance(0.5) ? Role::Input : Role::Constant;
  return define(role, drawValues(type, range));
}

Ref Sketch::pick(const std::function<bool(const Drawn&)>& suits) {
  std::vector<Ref> candidates;
  for (const Drawn& tensor : tensors_) {
    if ((tensor.role == Role::Result || tensor.role == Role::Input) && suits(tensor)) {
      candidates.push_back(&tensor);
    }
  }
  // Late picks make long chains, and the others make branches.
  return candidates.empty() ? nullptr : dice.chance(0.6) ? candidates.back() : dice.pick(candidates);
}

/// Turns attributes into inputs where the opset wants that. False if it has no such node.
bool Sketch::spell(const Call& call, std::vector<Ref>& inputs, Attributes& attributes) {
  const Signature& signature = *call.signature;
  size_t given = 0;
  for (const Parameter& parameter : signature.inputs) {
    const AttributeDef* operand = parameter.attribute;
    if (operand != nullptr && attributes.has(operand->name)) {
      inputs.push_back(constant(toOperand(*attributes.find(operand->name), operand->onnxInputType)));
      attributes.erase(operand->name);
    } else {
      inputs.push_back(given < call.inputs.size() ? call.inputs[given] : nullptr);
      ++given;
    }
  }
  for (; given < call.inputs.size(); ++given) {
    inputs.push_back(call.inputs[given]);
  }
  while (!inputs.empty() && inputs.back() == nullptr) {
    inputs.pop_back();
  }
  const auto isKnown = [&](const Attributes::Entry& entry) {
    return std::ranges::contains(signature.attributeNames, entry.name);
  };
  const auto isGiven = [&](const std::string& name) {
    return attributes.has(name) || call.graphs.contains(name);
  };
  return typesAgree(signature, inputs) && std::ranges::all_of(attributes, isKnown) &&
         std::ranges::all_of(signature.requiredAttributes, isGiven) && call.outputs <= signature.outputs.most;
}

bool Sketch::admitsSize(const Array& result) {
  constexpr size_t maxDrawnRank = 6;
  return result.elements() <= (traits.large ? maxLargeElements : maxSmallElements) &&
         result.type().rank() <= maxDrawnRank && (result.elements() > 0 || dice.chance(0.1));
}

Ref Sketch::tryAdd(Call call) {
  const OpDef& def = *call.signature->def;
  DecodedNode node{.type = std::string(def.name),
                   .domain = std::string(def.domain),
                   .attributes = call.attributes,
                   .graphs = call.graphs,
                   .captures = namesOfTensors(call.captures)};
  std::vector<Ref> inputs;
  if (!spell(call, inputs, node.attributes)) {
    return nullptr;
  }
  node.inputs = namesOfTensors(inputs);
  inputs.append_range(call.captures);
  const bool learns = !def.readsOnlyTypes && std::ranges::any_of(inputs, [](Ref input) {
    return input != nullptr && input->learns;
  });
  for (size_t index = 0; index < call.outputs; ++index) {
    node.outputs.push_back(fmt::format("t{}", tensors_.size() + index));
  }
  node.name = node.outputs[0];
  const std::optional<std::vector<Array>> results =
      learns && def.gradient == nullptr ? std::nullopt : tameResults(*this, node, inputs);
  if (!results || !admitsSize(results->front()) || (learns && !isFloat(results->front().dtype()))) {
    return nullptr;
  }
  Step& step = steps_.emplace_back(std::move(call));
  for (const Array& result : *results) {
    step.results.push_back(define(Role::Result, result));
    tensors_.back().learns = learns && isFloat(result.dtype());
  }
  read_.append_range(inputs);
  nodes_.push_back(std::move(node));
  return step.results[0];
}

std::vector<Ref> Sketch::looseEnds() const {
  std::vector<Ref> ends;
  for (const Step& step : steps_) {
    if (!std::ranges::contains(read_, step.results[0])) {
      ends.push_back(step.results[0]);
    }
  }
  return ends;
}

void Sketch::declare(const Drawn& tensor, PlainModel& model, NamedArrays& inputs) {
  // Training would take such an initializer for a weight.
  const bool looksLikeWeight = traits.training && isFloat(tensor.dtype()) && tensor.rank() > 0;
  if (tensor.role == Role::Constant && (looksLikeWeight || (catalogue.opset >= 9 && dice.chance(0.05)))) {
    model.nodes.push_back({.name = tensor.name,
                           .type = "Constant",
                           .domain = std::string(onnxDomain),
                           .outputs = {tensor.name},
                           .attributes = {{"value", tensor.value}}});
    return;
  }
  SourceValue& value = model.values.emplace_back(tensor.name, tensor.dtype(), dimsOf(tensor.shape()));
  value.isInput = tensor.role == Role::Input;
  (value.isInput ? inputs[tensor.name] : value.initializer) = tensor.value;
  if (value.isInput && tensor.rank() > 0 && dice.chance(0.1)) {
    value.dims->front() = {.symbol = fmt::format("n{}", tensor.shape()[0])};
  }
}

std::optional<PlainModel> Sketch::finish(NamedArrays& inputs) {
  PlainModel model;
  model.opsets.emplace(onnxDomain, catalogue.opset);
  const std::vector<Ref> ends = looseEnds();
  for (const Drawn& tensor : tensors_) {
    const bool isRead = std::ranges::contains(read_, &tensor);
    if (tensor.role != Role::Result && isRead) {
      declare(tensor, model, inputs);
    } else if (tensor.role == Role::Result &&
               (std::ranges::contains(ends, &tensor) || std::ranges::contains(exposed_, &tensor) ||
                (!isRead && dice.chance(0.5)))) {
      model.outputs.push_back(tensor.name);
    }
  }
  model.declaredOutputs.resize(model.outputs.size());
  for (DecodedNode& node : nodes_) {
    model.opsets.insert(*catalogue.blank.opsets.find(node.domain));
    model.nodes.push_back(std::move(node));
  }
  const auto lookUpType = [&](const std::string& name, bool /*isRequired*/) {
    const auto tensor = std::ranges::find(tensors_, name, &Drawn::name);
    return tensor == tensors_.end() ? TensorType::dynamic() : tensor->type();
  };
  try {
    return completeAndCheckModel(model, lookUpType) ? std::optional(std::move(model)) : std::nullopt;
  } catch (const Error&) {
    // ONNX inferred an output type that the engine lacks, such as a nested optional.
    return std::nullopt;
  }
}

} // namespace graphspec::runner::fuzz
