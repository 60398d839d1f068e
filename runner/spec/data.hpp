#pragma once

#include "engine/tensor/array.hpp"
#include "runner/document/form.hpp"

#include <optional>

namespace graphspec::runner {

/// A file's name in a spec, resolved against the spec's folder.
[[nodiscard]] std::string resolvePath(const std::string& folder, const std::string& name);

/// Reads `.npy` or `.pb`.
[[nodiscard]] Array loadArray(const std::string& path);

/// Of what `Data` reads.
[[nodiscard]] Form dataForm();

/// Tensor data as a spec gives it, before it meets a type.
class Data {
public:
  struct Random {
    /// From low, up to but not including high.
    std::optional<std::pair<Value, Value>> range;
    /// Without one, the tensor's name is the seed.
    std::optional<uint64_t> seed;
  };

  /// `"random"`
  Data() = default;
  explicit Data(Array array) : form_(std::move(array)) {}
  /// Files are relative to `folder`.
  Data(const Value& value, const std::string& folder);

  /// The shape that it is written in. A number and random data have none.
  [[nodiscard]] std::optional<Shape> shape() const;
  /// A flat list, which takes any shape with as many elements.
  [[nodiscard]] bool isFlat() const;
  /// Unset unless the data is random and has no seed. A spec can rely on equal seeds giving equal data.
  [[nodiscard]] std::optional<Random> getUnseededRandom() const;

  /// Numbers are rounded to the type, and must fit it and its shape. An array or a file is given
  /// as it is, whatever its type.
  [[nodiscard]] Array make(const TensorType& type, std::string_view tensor) const;
  /// The first axis counts the entries.
  [[nodiscard]] Array makeSequence(DType dtype, std::string_view tensor) const;

private:
  struct Literal {
    /// Empty for one number, which fills the tensor.
    Shape shape;
    Value value;
  };

  std::variant<Random, Literal, Array> form_;
};

} // namespace graphspec::runner
