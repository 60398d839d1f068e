#include "engine/tensor/npy.hpp"

#include "engine/support/file.hpp"
#include "engine/tensor/layout.hpp"

#include <charconv>
#include <cstring>
#include <numeric>

namespace graphspec {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
constexpr size_t headerAlignment = 64;

/// NumPy's name for the type, without the byte order: "f4".
std::string typeCode(DType dtype) {
  const char kind = dtype == DType::Bool ? 'b' : isFloat(dtype) ? 'f' : isUnsigned(dtype) ? 'u' : 'i';
  return fmt::format("{}{}", kind, byteWidth(dtype));
}

std::string_view take(std::string_view& bytes, size_t count) {
  if (bytes.size() < count) {
    fail("the header is cut short");
  }
  const std::string_view front = bytes.substr(0, count);
  bytes.remove_prefix(count);
  return front;
}

std::string_view takeHeader(std::string_view& bytes) {
  if (!bytes.starts_with(magic)) {
    fail("not a .npy file");
  }
  const int version = static_cast<unsigned char>(take(bytes, magic.size() + 2)[magic.size()]);
  if (version < 1 || version > 3) {
    fail("version {} of the .npy format is not supported", version);
  }
  uint32_t length = 0;
  const std::string_view lengthBytes = take(bytes, version == 1 ? 2 : 4);
  std::memcpy(&length, lengthBytes.data(), lengthBytes.size());
  return take(bytes, length);
}

/// The header is a Python dictionary. Gives its text from the value of `key` on.
std::string_view field(std::string_view header, std::string_view key) {
  const size_t start = header.find_first_not_of(": ", header.find(':', header.find(key)));
  if (start == std::string_view::npos) {
    fail("the header has no '{}'", key);
  }
  return header.substr(start);
}

Shape readShape(std::string_view text) {
  const size_t close = text.find(')');
  if (!text.starts_with('(') || close == std::string_view::npos) {
    fail("the header's shape is not a tuple");
  }
  Shape shape;
  for (size_t at = 1; (at = text.find_first_not_of(", L", at)) < close;) {
    const auto [end, error] = std::from_chars(&text[at], &text[close], shape.emplace_back());
    if (error != std::errc()) {
      fail("the header's shape is not a tuple of integers");
    }
    at = static_cast<size_t>(end - text.data());
  }
  return shape;
}

DType readDType(std::string_view description) {
  for (const DType dtype : nativeDTypes) {
    if (dtype != DType::BFloat16 && !description.empty() && description.substr(1) == typeCode(dtype)) {
      return dtype;
    }
  }
  fail("the element type {:?} is not supported", description.substr(0, 16));
}

Array fromFortranOrder(const Array& stored) {
  const Shape reversed(stored.shape().rbegin(), stored.shape().rend());
  Ints permutation(reversed.size());
  std::ranges::iota(permutation, 0);
  std::ranges::reverse(permutation);
  Array array = Array::allocate(stored.type());
  copyElements(stored.data(), Layout::dense(reversed).permuted(permutation), array.data(),
               Layout::dense(array.shape()), byteWidth(array.dtype()));
  return array;
}

} // namespace

Array decodeNpy(std::string_view bytes) {
  const std::string_view header = takeHeader(bytes);
  std::string_view description = field(header, "descr").substr(1);
  description = description.substr(0, description.find_first_of("'\""));
  const TensorType type{.dtype = readDType(description), .shape = readShape(field(header, "shape"))};
  checkLimits(type);
  if (std::cmp_not_equal(bytes.size(), type.bytes())) {
    fail("{} needs {} bytes of data, but there are {}", toString(type), type.bytes(), bytes.size());
  }
  const Array array = Array::allocate(type);
  std::memcpy(array.data(), bytes.data(), bytes.size());
  if (description.starts_with('>')) {
    const size_t width = byteWidth(type.dtype);
    for (size_t at = 0; at < bytes.size(); at += width) {
      std::reverse(array.data() + at, array.data() + at + width);
    }
  }
  if (type.dtype == DType::Bool) {
    std::ranges::transform(bytes, array.span<bool>().begin(), [](char byte) { return byte != 0; });
  }
  return field(header, "fortran_order").starts_with("True") ? fromFortranOrder(array) : array;
}

Array loadNpy(const std::string& path) {
  const MappedFile file(path);
  try {
    return decodeNpy(file.bytes());
  } catch (const Error& error) {
    fail("{}: {}", path, error.what());
  }
}

std::string encodeNpy(const Array& array) {
  if (array.dtype() == DType::String) {
    fail("strings cannot be written as .npy");
  }
  const Array stored =
      array.cast(array.dtype() == DType::BFloat16 ? DType::Float : nativeType(array.dtype()));
  std::string header = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': (",
                                   byteWidth(stored.dtype()) == 1 ? '|' : '<', typeCode(stored.dtype()));
  for (const int64_t size : stored.shape()) {
    header += fmt::format("{},", size);
  }
  header += "), }";
  const size_t unpadded = magic.size() + 4 + header.size() + 1;
  header.append((headerAlignment - unpadded % headerAlignment) % headerAlignment, ' ');
  header += '\n';

  std::string bytes(magic);
  bytes += {1, 0, static_cast<char>(header.size() % 256), static_cast<char>(header.size() / 256)};
  bytes += header;
  bytes.append(reinterpret_cast<const char*>(stored.data()), stored.bytes());
  return bytes;
}

} // namespace graphspec
