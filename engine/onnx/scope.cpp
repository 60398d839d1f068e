#include "engine/onnx/scope.hpp"

#include "engine/interpret/interpreter.hpp"
#include "engine/ir/domains.hpp"
#include "engine/ir/subgraph.hpp"
#include "engine/onnx/popart.hpp"
#include "engine/onnx/schema_functions.hpp"
#include "engine/support/suggest.hpp"
#include "engine/tensor/text.hpp"
#include "engine/tensor/value.hpp"

#include <ranges>

namespace graphspec {
namespace {

/// With `allowsFloats`, an integer attribute may be given by a floating-point `value`.
Attribute toAttribute(const Array& value, const AttributeDef& def, bool allowsFloats) {
  const bool wantsIntegers = def.kind == AttributeKind::Int || def.kind == AttributeKind::Ints;
  if (wantsIntegers && isFloat(value.dtype()) && !allowsFloats) {
    fail("its '{}' is {}, but must be an integer type", def.name, toString(value.dtype()));
  }
  const bool wantsOne = def.kind == AttributeKind::Int || def.kind == AttributeKind::Real;
  if (def.kind != AttributeKind::Tensor && (wantsOne ? value.elements() != 1 : value.type().rank() > 1)) {
    fail("its '{}' has shape {}, but must be {}", def.name, toString(value.shape()), describe(def.kind));
  }
  switch (def.kind) {
  case AttributeKind::Int: return value.toInts()[0];
  case AttributeKind::Real: return value.toDoubles()[0];
  case AttributeKind::Ints: return value.toInts();
  case AttributeKind::Reals: return value.toDoubles();
  default: return value.clone();
  }
}

/// In ONNX's text syntax `alpha = 1` is an integer, though its author meant a float.
void readIntegersAsFloats(const OpDef& def, Attributes& attributes) {
  for (const AttributeDef& declared : def.attributes) {
    const Attribute* given = attributes.find(declared.name);
    if (const auto* one = std::get_if<int64_t>(given);
        one != nullptr && declared.kind == AttributeKind::Real) {
      attributes.set(declared.name, static_cast<double>(*one));
    } else if (const auto* many = std::get_if<Ints>(given);
               many != nullptr && declared.kind == AttributeKind::Reals) {
      attributes.set(declared.name, Reals(std::from_range, *many));
    }
  }
}

Array constantValue(const DecodedNode& node) {
  Attributes attributes = node.attributes;
  takeAnnotations(attributes, nullptr);
  if (!node.inputs.empty() || node.outputs.size() != 1 || std::ranges::distance(attributes) != 1) {
    fail("must have no input, one output and one attribute");
  }
  const std::string& name = attributes.begin()->name;
  if (name == "value") {
    return attributes.tensor(name);
  }
  if (name == "value_int") {
    return Array::of({}, Ints{attributes.integer(name)});
  }
  if (name == "value_ints") {
    return Array::of({std::ssize(attributes.ints(name))}, attributes.ints(name));
  }
  if (name == "value_float") {
    return Array::filled({.dtype = DType::Float}, attributes.real(name));
  }
  if (name == "value_floats") {
    return Array::of({std::ssize(attributes.reals(name))}, attributes.reals(name)).cast(DType::Float);
  }
  if (name == "value_string") {
    return textArray({}, {&attributes.string(name), 1});
  }
  if (name == "value_strings") {
    return textArray({std::ssize(attributes.strings(name))}, attributes.strings(name));
  }
  fail("attribute '{}' is not supported", name);
}

void checkAttributeNames(const DecodedNode& node, const OpDef& def) {
  for (const AttributeDef& attribute : def.attributes) {
    if (attribute.internal && node.attributes.has(attribute.name)) {
      fail("unknown attribute '{}'", attribute.name);
    }
  }
  for (const auto& [name, body] : node.graphs) {
    if (const AttributeDef* declared = def.findAttribute(name);
        declared == nullptr || declared->kind != AttributeKind::Graph) {
      fail("it takes no graph as attribute '{}'", name);
    }
  }
}

/// For what looks at a node's inputs before its op is checked.
void requireInputs(const DecodedNode& node, const OpDef& def) {
  for (size_t index = 0, found = 0; found < def.inputs.least; ++index) {
    if (std::ranges::contains(def.attributes, index, &AttributeDef::onnxInput)) {
      continue;
    }
    if (index >= node.inputs.size() || node.inputs[index].empty()) {
      fail("input {} is not optional", index);
    }
    ++found;
  }
}

void requireMutableState(const Op& op, StaticValues& values) {
  for (size_t index = 0; op.def->updatesState && index < op.outputs.size(); ++index) {
    if (values.settled(op.inputs[index]) == Settled::ByModel) {
      fail("input {} is constant, so it cannot be updated", index);
    }
  }
}

} // namespace

void ImportScope::defineConstant(const std::string& name, Array value) {
  define(name, graph_.addValue(claim(name), TensorKind::Constant, std::move(value)));
}

TensorId ImportScope::tensorNamed(const std::string& name) const {
  if (name.empty()) {
    return TensorId::None;
  }
  const auto found = tensors_.find(name);
  if (found == tensors_.end()) {
    fail("'{}' is an output that its op does not have", name);
  }
  return found->second;
}

std::vector<TensorId> ImportScope::inputsOf(const DecodedNode& node) const {
  std::vector<TensorId> inputs(node.inputs.size());
  std::ranges::transform(node.inputs, inputs.begin(),
                         [&](const std::string& name) { return tensorNamed(name); });
  return inputs;
}

int ImportScope::opsetOf(const DecodedNode& node) const {
  const auto& opsets = source_.model.contents().opsets;
  const auto opset = opsets.find(node.domain);
  if (opset == opsets.end()) {
    fail("the model imports no opset for domain {}", node.domain);
  }
  const int newest = node.domain == onnxDomain ? newestOpset : node.domain == mlDomain ? newestMlOpset : 1;
  if (opset->second < 1 || opset->second > newest) {
    fail("opset {} of domain {} is unknown; the newest is {}", opset->second, node.domain, newest);
  }
  return node.opset.value_or(opset->second);
}

const OpDef& ImportScope::definitionOf(const DecodedNode& node) const {
  if (const OpDef* def = graph_.registry().find(node.domain, node.type)) {
    return *def;
  }
  const std::string spelling =
      node.domain == onnxDomain ? node.type : fmt::format("{}.{}", node.domain, node.type);
  Strings known;
  for (const OpDef* def : graph_.registry().all()) {
    if (def->domain != graphspecDomain) {
      known.push_back(def->domain == onnxDomain ? std::string(def->name)
                                                : fmt::format("{}.{}", def->domain, def->name));
    }
  }
  fail("unknown or unsupported op '{}'{}", spelling, suggest(spelling, known));
}

std::string ImportScope::opNameFor(const DecodedNode& node) {
  return graph_.findOp(node.name) == OpId::None ? node.name : graph_.freshName(node.name);
}

void ImportScope::importNode(const DecodedNode& node) {
  try {
    if (node.type == "Constant" && node.domain == onnxDomain) {
      Array value = constantValue(node);
      defineConstant(node.outputs[0], std::move(value));
    } else if (graph_.registry().find(node.domain, node.type) != nullptr || !importAsFunction(*this, node)) {
      importOp(node);
    }
  } catch (const Error& error) {
    throw nodeError(node, error.what());
  }
}

std::vector<TensorId> ImportScope::importBody(const DecodedGraph& body) {
  for (const SourceValue& value : body.values) {
    if (value.initializer) {
      defineConstant(value.name, value.initializer);
    }
  }
  for (const DecodedNode& node : body.nodes) {
    importNode(node);
  }
  return inputsOf({.inputs = body.outputs});
}

std::vector<TensorId> ImportScope::importInline(const DecodedGraph& body,
                                                std::span<const TensorId> arguments) {
  const std::vector<const SourceValue*> parameters = parametersOf(body);
  if (parameters.size() != arguments.size()) {
    fail("its subgraph has {} inputs, but must have {}", parameters.size(), arguments.size());
  }
  std::optional<Names> outer = std::exchange(hidden_, Names());
  for (size_t index = 0; index < arguments.size(); ++index) {
    define(parameters[index]->name, arguments[index]);
  }
  std::vector<TensorId> results = importBody(body);
  for (const auto& [name, tensor] : *hidden_) {
    tensors_[name] = tensor;
  }
  hidden_ = std::move(outer);
  return results;
}

void ImportScope::replaceNode(const DecodedNode& node, std::vector<TensorId> results, const Mark& start) {
  if (results.size() < node.outputs.size()) {
    fail("has {} outputs, but its subgraph gives {}", node.outputs.size(), results.size());
  }
  for (size_t index = 0; index < node.outputs.size(); ++index) {
    TensorId& result = results[index];
    if (node.outputs[index].empty()) {
      continue;
    }
    if (indexOf(result) < start.tensors || std::ranges::contains(std::span(results).first(index), result)) {
      result = copyOf(result);
    }
    graph_.rename(result, claim(node.outputs[index]));
    define(node.outputs[index], result);
  }
  Attributes attributes = node.attributes;
  inlined_.push_back({.name = node.name,
                      .def = &definitionOf(node),
                      .annotations = takeAnnotations(attributes, nullptr),
                      .firstOp = start.ops,
                      .endOp = graph_.opIdLimit()});
}

void ImportScope::discardSince(const Mark& start) {
  for (size_t index = graph_.opIdLimit(); index-- > start.ops;) {
    if (const auto id = static_cast<OpId>(index); graph_.contains(id)) {
      graph_.eraseOp(id);
    }
  }
  for (size_t index = start.tensors; index < graph_.tensorIdLimit(); ++index) {
    if (const auto id = static_cast<TensorId>(index); graph_.contains(id)) {
      graph_.eraseTensor(id);
    }
  }
  inlined_.resize(start.inlinedNodes);
}

TensorId ImportScope::copyOf(TensorId tensor) {
  const std::string name = graph_.freshName(graph_[tensor].name + "/Result");
  define(name, tensor);
  importNode({.name = name,
              .type = "Identity",
              .domain = std::string(onnxDomain),
              .inputs = {name},
              .outputs = {name}});
  return tensorNamed(name);
}

void ImportScope::define(const std::string& name, TensorId tensor) {
  const auto [entry, isNew] = tensors_.try_emplace(name, tensor);
  if (!isNew && hidden_) {
    hidden_->insert(*entry);
  }
  entry->second = tensor;
}

bool ImportScope::mustDefer(const DecodedNode& node, const OpDef& def) {
  for (size_t index = 0; const TensorId input : inputsOf(node)) {
    const bool isOperand = std::ranges::contains(def.attributes, index++, &AttributeDef::onnxInput);
    if (input != TensorId::None && (isOperand ? !staticValues_.isAvailable(input)
                                              : graph_[input].type.isDynamic() && !def.takesAnyValue)) {
      return true;
    }
  }
  return false;
}

void ImportScope::importOp(const DecodedNode& node) {
  const OpDef& def = definitionOf(node);
  const int opset = opsetOf(node);
  if (opset < def.since) {
    fail("needs opset {}, but the model has opset {}", def.since, opset);
  }
  checkAttributeNames(node, def);
  if (def.findAttribute("captures") != nullptr) {
    importControlFlow(*this, node, def);
    return;
  }
  if (def.takesAnyValue && importSequenceReader(*this, node)) {
    return;
  }
  if (mustDefer(node, def)) {
    requireInputs(node, def);
    importDeferred(*this, node, def.random);
    return;
  }
  const std::string name = opNameFor(node);
  Attributes attributes = node.attributes;
  const Annotations annotations = takeAnnotations(attributes, &def);
  if (def.domain == onnxDomain && opset < 7) {
    attributes.erase("consumed_inputs"); // An in-place hint that does not affect results.
  }
  OnnxNode spelled{.opset = opset,
                   .attributes = std::move(attributes),
                   .outputCount = node.outputs.size(),
                   .training = source_.purpose == ImportPurpose::Training,
                   .builder = Builder(graph_, name, annotations, Section::Forward, OpId::None)};
  readOperands(node, def, spelled);
  if (def.fromOnnx != nullptr) {
    requireInputs(node, def);
    def.fromOnnx(spelled);
  }
  const Op& op = addOp(node, {.def = &def,
                              .inputs = std::move(spelled.inputs),
                              .attributes = std::move(spelled.attributes),
                              .outputs = Strings(spelled.outputCount),
                              .annotations = annotations});
  // Before opset 10, Dropout's mask has the element type of the data. The op's own mask is always bool.
  if (op.is("Dropout") && def.domain == onnxDomain && opset < 10 && node.outputs.size() == 2) {
    graph_.rename(op.outputs[1], graph_.freshName(name + "/Output1"));
    const TensorId mask = spelled.builder.cast(op.outputs[1], graph_[op.outputs[0]].type.dtype);
    graph_.rename(mask, claim(node.outputs[1]));
    define(node.outputs[1], mask);
  }
  requireMutableState(op, staticValues_);
  settleShapes(op);
}

const Op& ImportScope::addAsSpelled(const DecodedNode& node, const OpDef& def, std::vector<TensorId> inputs,
                                    Attributes attributes) {
  Annotations annotations = takeAnnotations(attributes, &def);
  return addOp(node, {.def = &def,
                      .inputs = std::move(inputs),
                      .attributes = std::move(attributes),
                      .outputs = node.outputs,
                      .annotations = std::move(annotations)});
}

/// Names the op and its outputs, and defines the node's.
const Op& ImportScope::addOp(const DecodedNode& node, OpRequest request) {
  request.name = opNameFor(node);
  for (size_t index = 0; index < request.outputs.size(); ++index) {
    const bool named = index < node.outputs.size() && !node.outputs[index].empty();
    request.outputs[index] = named ? claim(node.outputs[index])
                                   : graph_.freshName(fmt::format("{}/Output{}", request.name, index));
  }
  const Op& op = graph_[graph_.addOp(std::move(request))];
  for (size_t index = 0; index < std::min(node.outputs.size(), op.outputs.size()); ++index) {
    define(node.outputs[index], op.outputs[index]);
  }
  return op;
}

/// Evaluates an op such as NonZero if its inputs are constant, so that its readers stay static.
void ImportScope::settleShapes(const Op& op) {
  const auto isConstant = [&](TensorId id) {
    return id == TensorId::None || staticValues_.settled(id) == Settled::ByModel;
  };
  if (op.def->takesAnyValue || op.def->random || !isDynamic(graph_, op) ||
      !std::ranges::all_of(op.inputs, isConstant)) {
    return;
  }
  auto values = evaluate(graph_, op, [&](TensorId input) { return staticValues_.valueOf(input); }) |
                std::views::transform(contentsOf) | std::ranges::to<std::vector>();
  graph_.foldOp(op.id, values);
}

/// Splits the node's inputs into tensors and those that the definition wants as attributes.
void ImportScope::readOperands(const DecodedNode& node, const OpDef& def, OnnxNode& spelled) {
  readIntegersAsFloats(def, spelled.attributes);
  for (size_t index = 0; index < node.inputs.size(); ++index) {
    const TensorId input = tensorNamed(node.inputs[index]);
    const auto attribute = std::ranges::find(def.attributes, index, &AttributeDef::onnxInput);
    if (attribute == def.attributes.end()) {
      spelled.inputs.push_back(input);
    } else if (input != TensorId::None) {
      if (node.attributes.has(attribute->name)) {
        fail("has '{}' both as an attribute and as an input", attribute->name);
      }
      // In the first versions of Split and Tile, the counts have the element type of the data.
      const bool allowsFloats =
          isFloat(attribute->onnxInputType) || (def.domain == onnxDomain && spelled.opset < 6);
      spelled.attributes.set(attribute->name,
                             toAttribute(staticValues_.require(input), *attribute, allowsFloats));
    }
  }
}

/// The name for a tensor that the model defines. One that import made gives it up.
std::string ImportScope::claim(const std::string& name) {
  const TensorId other = graph_.findTensor(name);
  if (other != TensorId::None && hidden_) {
    return graph_.freshName(name);
  }
  if (other != TensorId::None) {
    graph_.rename(other, graph_.freshName(name));
  }
  return name;
}

} // namespace graphspec
