#include "runner/spec/data.hpp"

#include "engine/onnx/tensor_file.hpp"
#include "engine/support/file.hpp"
#include "engine/tensor/narrow.hpp"
#include "engine/tensor/npy.hpp"
#include "engine/tensor/random.hpp"
#include "engine/tensor/text.hpp"
#include "engine/tensor/value.hpp"
#include "runner/document/keys.hpp"

#include <cmath>
#include <limits>

namespace graphspec::runner {
namespace {

constexpr std::string_view randomWord = "random";

struct DataTable {
  const std::string& folder;
  Data::Random random;
  Array file;
};

void readRange(const Entry& entry, DataTable& table) {
  if (!entry.value.isList() || entry.value.list().size() != 2) {
    entry.value.refuse("[low, high]");
  }
  const List& ends = entry.value.list();
  if (ends[0].finiteNumber() > ends[1].finiteNumber()) {
    invalid(entry.value.span, "the low end of the range is above the high end");
  }
  table.random.range = {ends[0], ends[1]};
}

void readFileKey(const Entry& entry, DataTable& table) {
  table.file =
      blaming(entry.value.span, [&] { return loadArray(resolvePath(table.folder, entry.value.string())); });
}

const Keys<DataTable> dataKeys{
    "value key",
    {{"random", form::list<form::number>, "Uniform random numbers from low, up to but not including high.",
      readRange},
     {"seed", form::integer, "Values with the same seed and range are equal.",
      [](const Entry& entry, DataTable& table) {
        table.random.seed = static_cast<uint64_t>(entry.value.integer());
      }},
     {"file", form::string, "A .npy or .pb file, relative to the spec.", readFileKey}}};

void checkRectangular(const Value& value, std::span<const int64_t> shape, const Value& first) {
  if (shape.empty()) {
    if (first.isString() ? !value.isString() : !value.isNumber() && !value.isBoolean()) {
      value.refuse(first.isString() ? "a string, like the first one" : "a number");
    }
    return;
  }
  if (!value.isList() || std::ssize(value.list()) != shape.front()) {
    value.refuse(fmt::format("a list of length {}, like the first one", shape.front()));
  }
  for (const Value& item : value.list()) {
    checkRectangular(item, shape.subspan(1), first);
  }
}

Shape shapeOf(const Value& value) {
  Shape shape;
  const Value* first = &value;
  for (; first->isList(); first = first->list().data()) {
    shape.push_back(std::ssize(first->list()));
    if (first->list().empty()) {
      break;
    }
  }
  checkRectangular(value, shape, *first);
  return shape;
}

template <typename T> T toElement(const Value& value) {
  if (value.isString()) {
    fail("{:?} is not a number", value.string());
  }
  const double number = value.isBoolean() ? static_cast<double>(value.boolean()) : value.number();
  if constexpr (isFloatElement<T>) {
    return static_cast<T>(number);
  } else {
    // A long double holds every 64-bit integer exactly.
    const long double whole =
        value.isInteger() ? static_cast<long double>(value.integer()) : std::nearbyint(number);
    if (!(whole >= std::numeric_limits<T>::min() && whole <= std::numeric_limits<T>::max())) {
      fail("{} does not fit {}", value.text(), toString(dtypeOf<T>));
    }
    return static_cast<T>(whole);
  }
}

template <> Text toElement<Text>(const Value& value) {
  if (!value.isString()) {
    fail("{} is not a string; give strings as a list, even if there is only one", value.text());
  }
  return Text(value.string());
}

template <typename T> T* storeElements(const Value& value, T* next) {
  if (!value.isList()) {
    *next = toElement<T>(value);
    return next + 1;
  }
  for (const Value& item : value.list()) {
    next = storeElements(item, next);
  }
  return next;
}

template <typename T>
void fillRandomly(std::span<T> elements, const Data::Random& random, const RandomStream& stream) {
  if constexpr (isFloatElement<T>) {
    const double low = random.range ? random.range->first.number() : -1;
    const double high = random.range ? random.range->second.number() : 1;
    for (size_t index = 0; index < elements.size(); ++index) {
      const T element = static_cast<T>(std::lerp(low, high, stream.unit(index)));
      // Rounding may reach the end that the range leaves out.
      elements[index] = static_cast<double>(element) < high ? element : static_cast<T>(low);
    }
  } else {
    const auto end = [](const Value& value) {
      return value.isInteger() ? value.integer() : toElement<int64_t>(Value(std::ceil(value.number())));
    };
    const int64_t low = random.range ? end(random.range->first) : 0;
    const int64_t high = random.range ? end(random.range->second) : 2;
    const uint64_t count = std::max<uint64_t>(static_cast<uint64_t>(high) - static_cast<uint64_t>(low), 1);
    const auto least = static_cast<uint64_t>(toElement<T>(Value(low)));
    std::ignore = toElement<T>(Value(static_cast<int64_t>(least + count - 1)));
    for (size_t index = 0; index < elements.size(); ++index) {
      elements[index] = static_cast<T>(least + stream.bits(index) % count);
    }
  }
}

Array narrowed(const Array& wide, DType dtype) {
  if (isNarrowInteger(dtype)) {
    const auto [least, greatest] = integerRange(dtype);
    for (const double value : wide.toDoubles()) {
      if (value < least || value > greatest) {
        fail("{} does not fit {}", value, toString(dtype));
      }
    }
  }
  const Array narrow = Array::allocate({.dtype = dtype, .shape = wide.shape()});
  // As for wider floats, a number too large is not clamped.
  assignNarrow(narrow, wide, {.saturate = false, .rounding = Narrowing::Rounding::Nearest});
  return narrow;
}

} // namespace

std::string resolvePath(const std::string& folder, const std::string& name) {
  return name.starts_with('/') ? name : folder + name;
}

Array loadArray(const std::string& path) {
  if (!hasExtension(path, ".npy") && !hasExtension(path, ".pb")) {
    fail("cannot read {}: tensor data must be .npy or .pb", path);
  }
  return hasExtension(path, ".npy") ? loadNpy(path) : loadTensorProto(path).array;
}

Form dataForm() {
  return form::number() | form::boolean() | form::list<form::anything>() | form::oneOf({randomWord}) |
         dataKeys.form();
}

Data::Data(const Value& value, const std::string& folder) {
  if (value.isString()) {
    requireKnown(value.span, "value", value.string(), {&randomWord, 1});
  } else if (!value.isTable()) {
    form_ = Literal{.shape = shapeOf(value), .value = value};
  } else {
    DataTable table{.folder = folder};
    dataKeys.read(value, table);
    if (value.table().empty() || (table.file && value.table().size() > 1)) {
      invalid(value.span, "give either file, or random and seed");
    }
    form_ = table.file ? decltype(form_)(table.file) : table.random;
  }
}

std::optional<Shape> Data::shape() const {
  if (const auto* array = std::get_if<Array>(&form_)) {
    return array->shape();
  }
  const auto* literal = std::get_if<Literal>(&form_);
  return literal == nullptr || literal->shape.empty() ? std::nullopt : std::optional(literal->shape);
}

bool Data::isFlat() const {
  const auto* literal = std::get_if<Literal>(&form_);
  return literal != nullptr && literal->shape.size() == 1;
}

std::optional<Data::Random> Data::getUnseededRandom() const {
  const auto* random = std::get_if<Random>(&form_);
  return random != nullptr && !random->seed ? std::optional(*random) : std::nullopt;
}

Array Data::makeSequence(DType dtype, std::string_view tensor) const {
  const std::optional<Shape> written = shape();
  if (!written || written->empty()) {
    fail("a sequence needs a list of its entries");
  }
  Array whole = make({.dtype = dtype, .shape = *written}, tensor);
  if (!whole.type().isTensor()) {
    return whole;
  }
  std::vector<Array> entries;
  entries.reserve(static_cast<size_t>(written->front()));
  for (int64_t index = 0; index < written->front(); ++index) {
    entries.push_back(whole.at(index));
  }
  return graphspec::makeSequence(whole.dtype(), entries);
}

Array Data::make(const TensorType& type, std::string_view tensor) const {
  if (const auto* array = std::get_if<Array>(&form_)) {
    return *array;
  }
  if (const std::optional<Shape> written = shape()) {
    if (isFlat() && written->front() != type.elements()) {
      fail("{} values are given, but {} has {}", written->front(), toString(type), type.elements());
    }
    if (!isFlat() && written != type.shape) {
      fail("values of shape {} are given for {}", toString(*written), toString(type));
    }
  }
  if (nativeType(type.dtype) != type.dtype) {
    return narrowed(make({.dtype = nativeType(type.dtype), .shape = type.shape}, tensor), type.dtype);
  }
  if (type.dtype == DType::String && std::holds_alternative<Random>(form_)) {
    return make({.dtype = DType::Int64, .shape = type.shape}, tensor).cast(DType::String);
  }
  Array array = Array::allocate(type);
  if (type.dtype == DType::String) {
    storeElements(std::get<Literal>(form_).value, array.span<Text>().data());
    return array;
  }
  visitDType(type.dtype, [&]<typename T> {
    if (const auto* random = std::get_if<Random>(&form_)) {
      fillRandomly(array.span<T>(), *random,
                   RandomStream(random->seed ? "" : tensor, random->seed.value_or(0)));
    } else if (const Value& value = std::get<Literal>(form_).value; value.isList()) {
      storeElements(value, array.span<T>().data());
    } else {
      std::ranges::fill(array.span<T>(), toElement<T>(value));
    }
  });
  return array;
}

} // namespace graphspec::runner
