#include "engine/tensor/array.hpp"

#include "engine/support/error.hpp"
#include "engine/support/memory_limit.hpp"
#include "engine/support/poison.hpp"
#include "engine/tensor/narrow.hpp"
#include "engine/tensor/text.hpp"
#include "engine/tensor/value.hpp"

#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <new>

namespace graphspec {
namespace {

constexpr size_t vectorAlignment = 64;

/// C++ leaves out-of-range conversions undefined. These saturate at 64 bits, and NaN gives 0.
template <typename Integer> Integer truncate(double value) {
  constexpr double limit = 0x1p63;
  if constexpr (std::is_same_v<Integer, uint64_t>) {
    if (value >= limit) {
      return value < 2 * limit ? static_cast<uint64_t>(value) : std::numeric_limits<uint64_t>::max();
    }
  }
  if (std::abs(value) < limit) {
    return static_cast<Integer>(static_cast<int64_t>(value));
  }
  using Limits = std::numeric_limits<int64_t>;
  return static_cast<Integer>(std::isnan(value) ? 0 : value > 0 ? Limits::max() : Limits::min());
}

template <typename To, typename From> To convert(From value) {
  constexpr bool fromHalf = isFloatElement<From> && sizeof(From) == 2;
  constexpr bool toHalf = isFloatElement<To> && sizeof(To) == 2;
  if constexpr (fromHalf) {
    return convert<To>(static_cast<float>(value));
  } else if constexpr (std::is_same_v<To, bool>) {
    return value != From{};
  } else if constexpr (isFloatElement<From> && !isFloatElement<To>) {
    return truncate<To>(value);
  } else if constexpr (toHalf && !isFloatElement<From>) {
    return static_cast<To>(static_cast<double>(value));
  } else {
    return static_cast<To>(value);
  }
}

/// Goes by way of a native type, so that no code is needed for each pair of types.
void assignNonNative(const Array& target, const Array& source) {
  if (source.dtype() == DType::String) {
    parseNumbers(source, target);
  } else if (!isNative(source.dtype())) {
    target.assign(widenNarrow(source));
  } else if (target.dtype() == DType::String) {
    formatNumbers(source, target);
  } else {
    assignNarrow(target, source);
  }
}

template <typename T> std::vector<T> toVector(const Array& array) {
  const Array converted = array.cast(dtypeOf<T>);
  const std::span<const T> values = converted.span<const T>();
  return {std::from_range, values};
}

} // namespace

Array Array::allocate(TensorType type) {
  if (type.isDynamic()) {
    return emptyBox();
  }
  checkLimits(type);
  const auto bytes = static_cast<size_t>(type.bytes());
  if (bytes > memoryLimit()) {
    fail("{} needs {}, past the limit of {} of memory", toString(type), gibibytes(bytes),
         gibibytes(memoryLimit()));
  }
  size_t room = bytes + vectorAlignment;
  std::shared_ptr<std::byte[]> storage; // NOLINT(*-avoid-c-arrays)
  try {
    storage = std::make_shared_for_overwrite<std::byte[]>(room); // NOLINT(*-avoid-c-arrays)
  } catch (const std::bad_alloc&) {
    fail("{} needs {}, more than is left of the limit of {} of memory", toString(type), gibibytes(bytes),
         gibibytes(memoryLimit()));
  }
  void* start = storage.get();
  poison({storage.get(), room});
  std::align(vectorAlignment, bytes, start, room);
  unpoison({static_cast<std::byte*>(start), bytes});
  return borrow(std::move(type), start, std::move(storage));
}

Array Array::zeros(TensorType type) {
  Array array = allocate(std::move(type));
  std::memset(array.data(), 0, array.bytes());
  return array;
}

Array Array::filled(TensorType type, double value) {
  Array array = allocate(std::move(type));
  const Array element = borrow({.dtype = DType::Double}, &value).cast(array.dtype()).bits();
  visitDType(element.dtype(),
             [&]<typename T> { std::ranges::fill(array.bits().span<T>(), element.span<T>()[0]); });
  return array;
}

Array Array::borrow(TensorType type, const void* data, std::shared_ptr<const void> owner) {
  Array array;
  array.elements_ = type.elements();
  array.type_ = std::move(type);
  array.data_ = static_cast<std::byte*>(const_cast<void*>(data));
  array.owner_ = std::move(owner);
  return array;
}

Array Array::reshaped(Shape shape) const {
  ensure(elementCount(shape) == elements_, "a reshape keeps the element count");
  return borrow({.dtype = dtype(), .shape = std::move(shape)}, data_, owner_);
}

Array Array::viewedAs(DType dtype) const {
  ensure(byteWidth(dtype) == byteWidth(type_.dtype), "a view keeps the width of the elements");
  return borrow({.dtype = dtype, .shape = shape()}, data_, owner_);
}

Array Array::bits() const {
  constexpr std::array byWidth{DType::UInt8, DType::UInt16, DType::UInt32, DType::UInt64};
  return viewedAs(byWidth.at(static_cast<size_t>(std::countr_zero(byteWidth(dtype())))));
}

Array Array::at(int64_t index) const {
  TensorType entry{.dtype = dtype(), .shape = Shape(shape().begin() + 1, shape().end())};
  const std::byte* start = data_ + index * entry.bytes();
  return borrow(std::move(entry), start, owner_);
}

Array Array::clone() const {
  if (!type_.isTensor() && !type_.isDynamic()) {
    return *this; // It never changes.
  }
  Array copy = allocate(type_);
  copy.assign(*this);
  return copy;
}

Array Array::cast(DType dtype) const {
  if (dtype == type_.dtype) {
    return *this;
  }
  Array result = allocate({.dtype = dtype, .shape = shape()});
  result.assign(*this);
  return result;
}

void Array::assign(const Array& source) const {
  if (type_.isDynamic()) {
    fillBox(*this, source);
    return;
  }
  ensure(source.elements() == elements_, "an assignment keeps the element count");
  if (source.dtype() == dtype()) {
    if (elements_ > 0 && source.data() != data_) {
      std::memmove(data_, source.data(), bytes());
    }
    return;
  }
  if (!isNative(source.dtype()) || !isNative(dtype())) {
    assignNonNative(*this, source);
    return;
  }
  visitDType(source.dtype(), [&]<typename From> {
    visitDType(dtype(), [&]<typename To> {
      const From* from = source.span<const From>().data();
      To* to = span<To>().data();
      for (int64_t i = 0, count = elements_; i < count; ++i) {
        to[i] = convert<To>(from[i]);
      }
    });
  });
}

Ints Array::toInts() const { return toVector<int64_t>(*this); }

std::vector<double> Array::toDoubles() const { return toVector<double>(*this); }

bool Array::operator==(const Array& other) const {
  if (type_.kind == ValueKind::Sequence && type_ == other.type_) {
    return std::ranges::equal(entriesOf(*this), entriesOf(other));
  }
  return type_ == other.type_ && elements_ == other.elements_ &&
         (elements_ <= 0 || data_ == other.data_ || std::memcmp(data_, other.data_, bytes()) == 0);
}

std::string elementToString(const Array& array, int64_t index) {
  if (array.dtype() == DType::String) {
    return fmt::format("{:?}", array.span<const Text>()[static_cast<size_t>(index)].view());
  }
  if (!isNative(array.dtype())) {
    return elementToString(widenNarrow(array.reshaped({array.elements()}).at(index)), 0);
  }
  return visitDType(array.dtype(), [&]<typename T> {
    const T value = array.span<const T>()[static_cast<size_t>(index)];
    if constexpr (isFloatElement<T> && sizeof(T) == 2) {
      return fmt::format("{:.5g}", static_cast<float>(value));
    } else {
      return fmt::format("{}", value);
    }
  });
}

} // namespace graphspec
