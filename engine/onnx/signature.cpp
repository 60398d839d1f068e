#include "engine/onnx/signature.hpp"

#include "engine/onnx/function_body.hpp"

#include <onnx/defs/schema.h>

#include <ranges>

namespace graphspec {
namespace {

const AttributeDef* attributeFromInput(const OpDef& def, size_t index) {
  const auto found = std::ranges::find(def.attributes, index, &AttributeDef::onnxInput);
  return found == def.attributes.end() ? nullptr : &*found;
}

Signature signatureFromSchema(const OpDef& def, const onnx::OpSchema& schema) {
  const auto most = static_cast<size_t>(schema.max_output());
  Signature signature{
      .def = &def, .outputs = {static_cast<size_t>(schema.min_output()), std::min(most, def.outputs.most)}};
  for (const onnx::OpSchema::FormalParameter& formal : schema.inputs()) {
    Parameter parameter{.name = formal.GetName(),
                        .typeVariable = formal.GetTypeStr(),
                        .optional = formal.GetOption() == onnx::OpSchema::Optional,
                        .attribute = attributeFromInput(def, signature.inputs.size())};
    parameter.types.append_range(nativeDTypes | std::views::filter([&](DType dtype) {
                                   const std::string spelling = fmt::format("tensor({})", toString(dtype));
                                   return std::ranges::any_of(
                                       formal.GetTypes(),
                                       [&](const std::string* type) { return *type == spelling; });
                                 }));
    signature.variadic = formal.GetOption() == onnx::OpSchema::Variadic;
    signature.inputs.push_back(std::move(parameter));
  }
  for (const auto& [name, attribute] : schema.attributes()) {
    signature.attributeNames.push_back(name);
    if (attribute.required) {
      signature.requiredAttributes.push_back(name);
    }
  }
  std::ranges::sort(signature.attributeNames);
  for (const AttributeDef& attribute : def.attributes) {
    if (std::ranges::contains(signature.attributeNames, attribute.name)) {
      signature.attributes.push_back(&attribute);
    }
  }
  return signature;
}

Signature signatureFromDefinition(const OpDef& def) {
  Signature signature{.def = &def, .variadic = def.inputs.most == Arity::many, .outputs = def.outputs};
  size_t count = signature.variadic ? std::max<size_t>(def.inputs.least, 1) : def.inputs.most;
  for (const AttributeDef& attribute : def.attributes) {
    if (attribute.onnxInput) {
      ++count;
    } else if (!attribute.internal) {
      signature.attributes.push_back(&attribute);
      signature.attributeNames.emplace_back(attribute.name);
    }
  }
  for (size_t index = 0, tensors = 0; index < count; ++index) {
    const AttributeDef* attribute = attributeFromInput(def, index);
    signature.inputs.push_back(attribute != nullptr
                                   ? Parameter{.types = {attribute->onnxInputType},
                                               .optional = attribute->fallback.has_value(),
                                               .attribute = attribute}
                                   : Parameter{.types = {std::begin(nativeDTypes), std::end(nativeDTypes)},
                                               .optional = tensors++ >= def.inputs.least});
  }
  return signature;
}

} // namespace

Array toOperand(const Attribute& value, DType dtype) {
  switch (kindOf(value)) {
  case AttributeKind::Int: return Array::of({}, Ints{std::get<int64_t>(value)}).cast(dtype);
  case AttributeKind::Real: return Array::filled({.dtype = dtype}, std::get<double>(value));
  case AttributeKind::Ints:
    return Array::of({std::ssize(std::get<Ints>(value))}, std::get<Ints>(value)).cast(dtype);
  case AttributeKind::Reals:
    return Array::of({std::ssize(std::get<Reals>(value))}, std::get<Reals>(value)).cast(dtype);
  default: return std::get<Array>(value);
  }
}

std::optional<Signature> signatureOf(const OpDef& def, int opset) {
  if (opset < def.since) {
    return std::nullopt;
  }
  const onnx::OpSchema* schema =
      onnx::OpSchemaRegistry::Schema(std::string(def.name), opset, schemaDomain(std::string(def.domain)));
  if (schema == nullptr) {
    return signatureFromDefinition(def);
  }
  return schema->Deprecated() ? std::nullopt : std::optional(signatureFromSchema(def, *schema));
}

} // namespace graphspec
