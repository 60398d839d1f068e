#include "engine/onnx/contents.hpp"

#include <fmt/ranges.h>

#include <ranges>

namespace graphspec {

const std::vector<SourceValue>& Model::values() const { return contents_->values; }

const SourceValue* Model::findValue(std::string_view name) const {
  const auto found = contents_->valueIndex.find(std::string(name));
  return found == contents_->valueIndex.end() ? nullptr : &contents_->values[found->second];
}

const std::vector<std::string>& Model::outputs() const { return contents_->outputs; }

const std::vector<DeclaredType>& Model::declaredOutputs() const { return contents_->declaredOutputs; }

std::vector<SourceNode> Model::nodes() const {
  std::vector<SourceNode> result;
  result.reserve(contents_->nodes.size());
  std::vector<const DecodedGraph*> graphs{contents_.get()};
  for (size_t next = 0; next < graphs.size(); ++next) {
    for (const DecodedNode& node : graphs[next]->nodes) {
      SourceNode& source = result.emplace_back(node.name, node.type, node.outputs);
      for (const auto& [name, body] : node.graphs) {
        graphs.push_back(body.get());
        source.outputs.append_range(body->values | std::views::transform(&SourceValue::name));
      }
    }
  }
  return result;
}

std::optional<TensorType> boundType(const SourceValue& value, const DimBindings& dims) {
  if (!value.dims || value.container.sequence) {
    return std::nullopt;
  }
  TensorType type{.dtype = value.dtype};
  for (const Dim& dim : *value.dims) {
    const auto bound = dims.find(dim.symbol);
    if (!dim.size && bound == dims.end()) {
      return std::nullopt;
    }
    type.shape.push_back(dim.size ? *dim.size : bound->second);
  }
  return type;
}

void bindDims(const SourceValue& value, const TensorType& type, DimBindings& dims) {
  if (!admits(value.declared(), type)) {
    fail("'{}' is declared as {}, but its value is {}", value.name, toString(value.declared()),
         toString(type));
  }
  for (size_t axis = 0; value.dims && type.isTensor() && axis < type.rank(); ++axis) {
    const std::string& symbol = (*value.dims)[axis].symbol;
    if (!symbol.empty() && dims.try_emplace(symbol, type.shape[axis]).first->second != type.shape[axis]) {
      fail("dimension '{}' is {}, but axis {} of the value of '{}' is {}", symbol, dims[symbol], axis,
           value.name, type.shape[axis]);
    }
  }
}

bool admits(const DeclaredType& declared, const TensorType& type) {
  switch (type.kind) {
  case ValueKind::Dynamic: return true;
  case ValueKind::Nothing: return declared.container.optional;
  case ValueKind::Sequence:
    return declared.container.sequence && declared.dtype.value_or(type.dtype) == type.dtype;
  case ValueKind::Tensor: break;
  }
  const auto fits = [](const Dim& dim, int64_t size) { return dim.size.value_or(size) == size; };
  return !declared.container.sequence && declared.dtype.value_or(type.dtype) == type.dtype &&
         (!declared.dims || std::ranges::equal(*declared.dims, type.shape, fits));
}

std::string toString(const DeclaredType& declared) {
  if (const auto [sequence, optional] = declared.container; sequence || optional) {
    const DeclaredType inner{
        .dtype = declared.dtype, .dims = declared.dims, .container = {.sequence = sequence && optional}};
    return fmt::format("{}({})", optional ? "optional" : "seq", toString(inner));
  }
  const std::string_view dtype = declared.dtype ? toString(*declared.dtype) : "?";
  if (!declared.dims) {
    return fmt::format("{}[...]", dtype);
  }
  Strings dims;
  for (const Dim& dim : *declared.dims) {
    dims.push_back(dim.size ? std::to_string(*dim.size) : dim.symbol.empty() ? "?" : dim.symbol);
  }
  return fmt::format("{}[{}]", dtype, fmt::join(dims, ","));
}

Error nodeError(const DecodedNode& node, std::string_view message) {
  return Error(fmt::format("node '{}' ({}): {}", node.name, node.type, message), node.position);
}

Error inFile(const Error& error, const std::string& path) {
  const std::optional<TextPosition> at = error.position();
  return Error(at ? fmt::format("{}:{}:{}: {}", path, at->line, at->column, error.what())
                  : fmt::format("{}: {}", path, error.what()));
}

} // namespace graphspec
