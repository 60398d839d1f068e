#pragma once

#include "engine/support/error.hpp"
#include "engine/tensor/shape.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>

namespace graphspec {

/// A dense row-major tensor on the host. It is a handle: copies share their elements, and by
/// convention only whoever allocated an array writes to it.
class Array {
public:
  /// No array at all, as for an optional input that was left out.
  Array() = default;

  /// Uninitialised, aligned for vectors.
  [[nodiscard]] static Array allocate(TensorType type);
  [[nodiscard]] static Array zeros(TensorType type);
  /// Every element is `value`, rounded to the type.
  [[nodiscard]] static Array filled(TensorType type, double value);
  /// Over memory that `owner` keeps alive or, without one, that outlives the array.
  [[nodiscard]] static Array borrow(TensorType type, const void* data,
                                    std::shared_ptr<const void> owner = nullptr);

  template <typename T> [[nodiscard]] static Array of(const Shape& shape, const std::vector<T>& values) {
    Array array = allocate({.dtype = dtypeOf<T>, .shape = shape});
    ensure(std::cmp_equal(values.size(), array.elements()), "values fill the array");
    std::ranges::copy(values, array.span<T>().begin());
    return array;
  }

  explicit operator bool() const { return elements_ >= 0; }

  [[nodiscard]] const TensorType& type() const { return type_; }
  [[nodiscard]] DType dtype() const { return type_.dtype; }
  [[nodiscard]] const Shape& shape() const { return type_.shape; }
  [[nodiscard]] int64_t elements() const { return elements_; }
  [[nodiscard]] size_t bytes() const { return static_cast<size_t>(elements_) * byteWidth(dtype()); }
  [[nodiscard]] std::byte* data() const { return data_; }
  /// Whether the array keeps its elements alive.
  [[nodiscard]] bool hasOwner() const { return owner_ != nullptr; }

  template <typename T> [[nodiscard]] std::span<T> span() const {
    ensure(dtypeOf<T> == dtype(), "an array is read as its own type");
    return {reinterpret_cast<T*>(data_), static_cast<size_t>(elements_)};
  }

  /// Shares the elements.
  [[nodiscard]] Array reshaped(Shape shape) const;
  /// The same bytes as elements of another type of their width.
  [[nodiscard]] Array viewedAs(DType dtype) const;
  /// The same bytes as unsigned integers, for code that only moves or compares elements.
  [[nodiscard]] Array bits() const;
  /// Entry `index` of the first axis. Shares the elements.
  [[nodiscard]] Array at(int64_t index) const;
  [[nodiscard]] Array clone() const;
  /// Converts as ONNX's Cast does. Shares the elements if the type is already right.
  [[nodiscard]] Array cast(DType dtype) const;
  /// Overwrites the elements with those of `source`, which has as many, converting them.
  void assign(const Array& source) const;

  [[nodiscard]] Ints toInts() const;
  [[nodiscard]] std::vector<double> toDoubles() const;

  /// Same type and same bits, so NaN equals NaN and 0 differs from -0.
  bool operator==(const Array& other) const;

private:
  TensorType type_;
  int64_t elements_ = -1;
  std::byte* data_ = nullptr;
  std::shared_ptr<const void> owner_;
};

using NamedArrays = std::map<std::string, Array, std::less<>>;

/// One element, in the fewest digits that read back as the same value.
[[nodiscard]] std::string elementToString(const Array& array, int64_t index);

} // namespace graphspec
