#pragma once

#include "engine/ir/op_def.hpp"

namespace graphspec {

/// One input of an op.
struct Parameter {
  std::string name;
  /// Parameters with the same one have the same element type.
  std::string typeVariable;
  /// The native types that it admits.
  std::vector<DType> types;
  bool optional = false;
  /// The attribute that import makes of it, if any.
  const AttributeDef* attribute = nullptr;
};

/// How one opset spells an op. Import accepts more than this, and other engines need not.
struct Signature {
  const OpDef* def = nullptr;
  /// The last one repeats if `variadic`.
  std::vector<Parameter> inputs;
  bool variadic = false;
  Arity outputs;
  /// Those of the definition's that this opset has as attributes, and the ones that it demands.
  std::vector<const AttributeDef*> attributes;
  Strings requiredAttributes;
  /// The names of all its attributes, even of those that `fromOnnx` respells.
  Strings attributeNames;
};

/// From ONNX's schema for an op of ONNX's domains, and otherwise from the definition alone.
/// Unset if the opset lacks the op. The first call loads ONNX's schemas, which is slow.
[[nodiscard]] std::optional<Signature> signatureOf(const OpDef& def, int opset);

/// The tensor that gives an attribute as an input.
[[nodiscard]] Array toOperand(const Attribute& value, DType dtype);

} // namespace graphspec
