#pragma once

#include "engine/onnx/model.hpp"

#include <string>

namespace graphspec {

struct NamedArray {
  /// May be empty.
  std::string name;
  Array array;
};

/// Reads a `.pb` file that holds one TensorProto.
[[nodiscard]] NamedArray loadTensorProto(const std::string& path);
/// The same, or a SequenceProto or an OptionalProto, which a file does not say of itself. `dtype` is
/// that of an empty sequence.
[[nodiscard]] NamedArray loadValueProto(const std::string& path, Container container, DType dtype);

/// The files in which an `.onnx` model says that its tensors are, whether or not they exist.
[[nodiscard]] std::vector<std::string> externalDataOf(const std::string& modelPath);

} // namespace graphspec
