#include "engine/onnx/function_body.hpp"
#include "engine/onnx/plain_model.hpp"
#include "engine/onnx/tensor_proto.hpp"
#include "engine/tensor/narrow.hpp"
#include "engine/tensor/text.hpp"

#include <fmt/ranges.h>
#include <onnx/defs/parser.h>

#include <cmath>
#include <ranges>

namespace graphspec {
namespace {

/// A list of inputs that is longer than this gets a line for each.
constexpr size_t maxInputsWidth = 90;
constexpr int64_t maxValuesExplained = 8;

std::string stringLiteral(std::string_view text) {
  std::string literal = "\"";
  for (const char letter : text) {
    literal.append(letter == '"' || letter == '\\' ? 1 : 0, '\\').push_back(letter);
  }
  return literal + '"';
}

std::string nameLiteral(const std::string& name) {
  const auto isWordy = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
  const bool bare = !name.empty() && std::isdigit(static_cast<unsigned char>(name[0])) == 0 &&
                    std::ranges::all_of(name, isWordy) &&
                    !onnx::PrimitiveTypeNameMap::Instance().contains(name) &&
                    !onnx::KeyWordMap::Instance().contains(name) && name != "undefined";
  return bare ? name : stringLiteral(name);
}

template <typename Items, typename Spell> std::string commaList(const Items& items, const Spell& spell) {
  return fmt::to_string(fmt::join(items | std::views::transform(spell), ", "));
}

template <typename T> std::string realLiteral(T value) {
  // The parser refuses a subnormal number that it would have to round, so it gets every digit.
  if (std::fpclassify(value) == FP_SUBNORMAL) {
    constexpr int everyDigit = 800;
    return fmt::format("{:.{}g}", value, everyDigit);
  }
  const std::string digits = fmt::to_string(value);
  return digits.find_first_of(".en") == std::string::npos ? digits + ".0" : digits;
}

/// ONNX's text gives the bit patterns of 8-bit floats, and the bytes that hold packed numbers.
bool isSpeltInBits(DType dtype) { return nativeType(dtype) != dtype; }

/// Prints float16 or bfloat16 elements as values, except that a NaN is a bit pattern, which keeps its
/// payload.
std::string formatHalfLiterals(const Array& array) {
  const std::vector<double> values = array.toDoubles();
  const Array bits = array.bits();
  return commaList(std::views::iota(int64_t{0}, array.elements()), [&](int64_t index) {
    if (std::isnan(values[static_cast<size_t>(index)])) {
      return elementToString(bits, index);
    }
    const std::string digits = elementToString(array, index);
    return digits.find_first_of(".en") == std::string::npos ? digits + ".0" : digits;
  });
}

std::string valuesOf(const Array& array) {
  Strings parts;
  for (int64_t index = 0; index < array.elements(); ++index) {
    parts.push_back(elementToString(array, index));
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

std::string elementLiterals(const Array& array) {
  if (isPackedInInt32Data(array.dtype())) {
    return commaList(packBits(array), [](char byte) { return std::to_string(static_cast<uint8_t>(byte)); });
  }
  switch (array.dtype()) {
  case DType::Float: return commaList(array.span<const float>(), realLiteral<float>);
  case DType::Double: return commaList(array.span<const double>(), realLiteral<double>);
  case DType::Float16:
  case DType::BFloat16: return formatHalfLiterals(array);
  case DType::String:
    return commaList(array.span<const Text>(), [](Text text) { return stringLiteral(text.view()); });
  default:
    return valuesOf(isSpeltInBits(array.dtype()) || array.dtype() == DType::Bool ? array.bits() : array);
  }
}

std::string typeLiteral(const DeclaredType& declared) {
  std::string text(toString(*declared.dtype));
  if (!declared.dims) {
    text += "[]";
  } else if (!declared.dims->empty()) {
    Strings dims;
    for (const auto& [size, symbol] : *declared.dims) {
      dims.push_back(size ? std::to_string(*size) : symbol.empty() ? "?" : nameLiteral(symbol));
    }
    text += fmt::format("[{}]", fmt::join(dims, ","));
  }
  text = declared.container.sequence ? fmt::format("seq({})", text) : text;
  return declared.container.optional ? fmt::format("optional({})", text) : text;
}

std::string declarationOf(const std::string& name, const DeclaredType& declared) {
  return declared.dtype ? fmt::format("{} {}", typeLiteral(declared), nameLiteral(name)) : nameLiteral(name);
}

std::string tensorLiteral(const Array& array, const std::string& name = "") {
  return fmt::format("{}{} {}{{{}}}", toString(array.dtype()),
                     array.shape().empty() ? "" : toString(array.shape()),
                     name.empty() ? "" : nameLiteral(name) + " = ", elementLiterals(array));
}

/// All that follows the attribute's name.
std::string attributeLiteral(const Attribute& value) {
  const auto real = [](double number) { return realLiteral(static_cast<float>(number)); };
  const auto list = [](std::string_view type, const std::string& items) {
    return items.empty() ? fmt::format(": {} = []", type) : fmt::format(" = [{}]", items);
  };
  switch (kindOf(value)) {
  case AttributeKind::Int: return fmt::format(" = {}", std::get<int64_t>(value));
  case AttributeKind::Real: return " = " + real(std::get<double>(value));
  case AttributeKind::String: return " = " + stringLiteral(std::get<std::string>(value));
  case AttributeKind::Ints: return list("ints", fmt::to_string(fmt::join(std::get<Ints>(value), ", ")));
  case AttributeKind::Reals: return list("floats", commaList(std::get<Reals>(value), real));
  case AttributeKind::Strings: return list("strings", commaList(std::get<Strings>(value), stringLiteral));
  default: return " = " + tensorLiteral(std::get<Array>(value));
  }
}

std::string graphText(const DecodedGraph& graph, const std::string& margin);

std::string nodeText(const DecodedNode& node, const std::string& margin) {
  Strings attributes;
  for (const auto& [name, value] : node.attributes) {
    attributes.push_back(name + (isTypeAttribute(node, name) ? " = " + std::get<std::string>(value)
                                                             : attributeLiteral(value)));
  }
  for (const auto& [name, body] : node.graphs) {
    attributes.push_back(fmt::format("{} = {}", name, graphText(*body, margin)));
  }
  const bool namedByOutput = !node.outputs.empty() && node.name == node.outputs[0];
  const std::string domain = schemaDomain(node.domain);
  return fmt::format("{}{}{} = {}{} {}({})\n", margin,
                     namedByOutput ? "" : fmt::format("[{}] ", nameLiteral(node.name)),
                     commaList(node.outputs, nameLiteral), domain.empty() ? "" : domain + ".", node.type,
                     attributes.empty() ? "" : fmt::format("<{}> ", fmt::join(attributes, ", ")),
                     commaList(node.inputs, nameLiteral));
}

std::string initializersText(const DecodedGraph& graph, const std::string& margin) {
  std::vector<const SourceValue*> stored;
  for (const SourceValue& value : graph.values) {
    stored.insert(stored.end(), value.initializer ? 1 : 0, &value);
  }
  std::string text;
  for (const SourceValue* value : stored) {
    const Array& array = value->initializer;
    const bool explained = isSpeltInBits(array.dtype()) && array.elements() <= maxValuesExplained;
    text += fmt::format("\n{}{}{}{}{}", margin, value == stored.front() ? '<' : ' ',
                        tensorLiteral(array, value->name), value == stored.back() ? '>' : ',',
                        explained ? " # " + valuesOf(array) : "");
  }
  return text.empty() ? " " : fmt::format("{}\n{}", text, margin);
}

std::string graphText(const DecodedGraph& graph, const std::string& margin) {
  Strings inputs;
  for (const SourceValue& value : graph.values) {
    if (value.isInput) {
      inputs.push_back(declarationOf(value.name, statedTypeOf(value, !margin.empty())));
    }
  }
  const auto outputs = std::views::zip_transform(declarationOf, graph.outputs, graph.declaredOutputs);
  const bool oneLine = fmt::formatted_size("{}", fmt::join(inputs, ", ")) <= maxInputsWidth;
  std::string text =
      fmt::format("g ({}) => ({}){}{{\n", fmt::join(inputs, oneLine ? ", " : ",\n   " + margin),
                  fmt::join(outputs, ", "), initializersText(graph, margin));
  for (const DecodedNode& node : graph.nodes) {
    text += nodeText(node, margin + "  ");
  }
  return text + margin + '}';
}

} // namespace

std::string printModel(const PlainModel& model) {
  const auto opset = [](const auto& entry) {
    return fmt::format("{} : {}", stringLiteral(schemaDomain(entry.first)), entry.second);
  };
  return fmt::format("<ir_version: {}, opset_import: [{}]>\n{}", model.irVersion,
                     commaList(model.opsets, opset), graphText(model, ""));
}

} // namespace graphspec
