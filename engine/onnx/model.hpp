#pragma once

#include "engine/support/error.hpp"
#include "engine/tensor/array.hpp"

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace graphspec {

inline constexpr int defaultOpset = 21;

/// A dimension as the model declares it: a number, a symbol, or neither.
struct Dim {
  std::optional<int64_t> size;
  std::string symbol;
};

/// What a model wraps a value's tensors in.
struct Container {
  bool sequence = false;
  bool optional = false;

  explicit operator bool() const { return sequence || optional; }
};

/// A type that the model states for a value, in part or in whole.
struct DeclaredType {
  std::optional<DType> dtype;
  std::optional<std::vector<Dim>> dims;
  Container container;
};

/// A graph input, an initializer, or both.
struct SourceValue {
  std::string name;
  DType dtype = DType::Float;
  /// Unset if the model gives no rank.
  std::optional<std::vector<Dim>> dims;
  bool isInput = false;
  /// No array if it has none.
  Array initializer;
  /// `dtype` and `dims` are those of the tensors in it.
  Container container;

  [[nodiscard]] DeclaredType declared() const {
    return {.dtype = dtype, .dims = dims, .container = container};
  }
};

struct SourceNode {
  /// The node's name, or else its first output.
  std::string name;
  std::string type;
  /// The tensors that it defines: its outputs, and the inputs and initializers of its subgraphs.
  std::vector<std::string> outputs;
};

using DimBindings = std::map<std::string, int64_t, std::less<>>;

struct PlainModel;

/// A parsed ONNX model. It is immutable, cheap to copy, and can be compiled many times.
class Model {
public:
  /// Reads `.onnx`, with any external data, or `.onnxtxt`.
  [[nodiscard]] static Model load(const std::string& path, int opset = defaultOpset);
  /// Reads ONNX's text syntax. `opset` applies if the text has no header. Errors here and in
  /// import carry a position in `source`.
  [[nodiscard]] static Model parse(std::string source, int opset = defaultOpset);
  [[nodiscard]] static Model build(const PlainModel& plain);

  /// Graph inputs in order, then the other initializers.
  [[nodiscard]] const std::vector<SourceValue>& values() const;
  [[nodiscard]] const SourceValue* findValue(std::string_view name) const;
  [[nodiscard]] const std::vector<std::string>& outputs() const;
  [[nodiscard]] const std::vector<DeclaredType>& declaredOutputs() const;
  /// With those of subgraphs.
  [[nodiscard]] std::vector<SourceNode> nodes() const;

  /// Holds Protobuf types, so only this folder sees it.
  struct Contents;
  [[nodiscard]] const Contents& contents() const { return *contents_; }

private:
  explicit Model(std::shared_ptr<const Contents> contents) : contents_(std::move(contents)) {}

  std::shared_ptr<const Contents> contents_;
};

/// A dynamic type is admitted, since it may turn out right.
[[nodiscard]] bool admits(const DeclaredType& declared, const TensorType& type);
/// "float[batch,3]"
[[nodiscard]] std::string toString(const DeclaredType& declared);

/// The type of `value` under `dims`, if they settle every dimension.
[[nodiscard]] std::optional<TensorType> boundType(const SourceValue& value, const DimBindings& dims);

/// Checks that `value` can have this type, and binds the symbols that it settles.
void bindDims(const SourceValue& value, const TensorType& type, DimBindings& dims);

} // namespace graphspec
