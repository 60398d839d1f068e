#include "engine/onnx/tensor_proto.hpp"

#include "engine/tensor/narrow.hpp"
#include "engine/tensor/text.hpp"

#include <onnx/defs/parser.h>

#include <charconv>
#include <climits>
#include <filesystem>

namespace graphspec {
namespace {

bool isPacked(DType dtype) { return bitWidth(dtype) < CHAR_BIT; }

Array fromBytes(const TensorType& type, std::string_view bytes, std::shared_ptr<const void> owner) {
  if (std::cmp_not_equal(bytes.size(), packedBytes(type))) {
    fail("has {} bytes of data, but {} needs {}", bytes.size(), toString(type), packedBytes(type));
  }
  if (isPacked(type.dtype)) {
    return unpackBits(type, bytes);
  }
  if (type.dtype == DType::Bool) { // A C++ bool may hold nothing but 0 and 1.
    return Array::borrow({.dtype = DType::UInt8, .shape = type.shape}, bytes.data()).cast(DType::Bool);
  }
  const Array array = Array::borrow(type, bytes.data(), std::move(owner));
  return reinterpret_cast<uintptr_t>(bytes.data()) % byteWidth(type.dtype) == 0 ? array : array.clone();
}

void requireElements(const TensorType& type, int count) {
  if (count != type.elements()) {
    fail("has {} element{} of data, but {} needs {}", count, count == 1 ? "" : "s", toString(type),
         type.elements());
  }
}

template <typename T>
Array fromField(const TensorType& type, const google::protobuf::RepeatedField<T>& field) {
  requireElements(type, field.size());
  const Array stored = Array::borrow({.dtype = dtypeOf<T>, .shape = type.shape}, field.data());
  Array array = Array::allocate(type);
  if (isFloat(nativeType(type.dtype)) &&
      !isFloatElement<T>) { // Small floats are stored as their bit patterns.
    array.bits().assign(stored);
  } else {
    array.assign(stored);
  }
  return array;
}

void checkBitPatterns(DType dtype, std::span<const int32_t> patterns) {
  const int32_t maxPattern = (1 << bitWidth(dtype)) - 1;
  for (const int32_t pattern : patterns) {
    if (pattern < 0 || pattern > maxPattern) {
      fail("has the bit pattern {}, but those of {} are from 0 to {}", pattern, toString(dtype), maxPattern);
    }
  }
}

size_t parseByteCount(const onnx::StringStringEntryProto& entry) {
  const std::string& digits = entry.value();
  size_t count = 0;
  const auto [end, status] = std::from_chars(digits.data(), digits.data() + digits.size(), count);
  if (status != std::errc{} || end != digits.data() + digits.size()) {
    fail("its external data has the {} '{}'", entry.key(), digits);
  }
  return count;
}

/// Follows links. Empty if they cannot be followed.
std::filesystem::path realPath(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::weakly_canonical(std::filesystem::absolute(path, ignored), ignored);
}

bool staysInside(const std::filesystem::path& relative) {
  return !relative.empty() && relative.is_relative() && *relative.begin() != "..";
}

/// A link may lead no further than to where the model's own file does, as in a Hugging Face cache.
/// Otherwise a stranger's model could have any file on the machine printed as its weights.
std::string externalFile(const std::filesystem::path& model, const std::string& location) {
  if (model.empty()) {
    fail("its external data '{}' needs the model to be in a file of its own", location);
  }
  const std::filesystem::path relative = std::filesystem::path(location).lexically_normal();
  const std::filesystem::path folder = realPath(model.parent_path() / ".");
  const std::filesystem::path file = staysInside(relative) ? realPath(folder / relative) : "";
  if (!staysInside(file.lexically_relative(folder)) &&
      !staysInside(file.lexically_relative(realPath(model).parent_path()))) {
    fail("its external data '{}' must be a file inside the model's folder", location);
  }
  return file;
}

} // namespace

bool isPackedInInt32Data(DType dtype) { return bitWidth(dtype) <= CHAR_BIT / 2; }

Array TensorDecoder::decode(const onnx::TensorProto& proto) {
  const TensorType type{.dtype = dtypeFromOnnx(proto.data_type()), .shape = {std::from_range, proto.dims()}};
  checkLimits(type);
  if (type.dtype == DType::String) { // Never raw or external, so no file can forge a handle.
    requireElements(type, proto.string_data_size());
    return textArray(type.shape, std::vector(std::from_range, proto.string_data()));
  }
  if (proto.data_location() == onnx::TensorProto::EXTERNAL) {
    return decodeExternal(proto, type);
  }
  if (proto.has_raw_data()) {
    return fromBytes(type, proto.raw_data(), owner_);
  }
  if (isPackedInInt32Data(type.dtype)) {
    return fromBytes(type, std::string(proto.int32_data().begin(), proto.int32_data().end()), nullptr);
  }
  if (isPacked(type.dtype)) {
    checkBitPatterns(type.dtype, proto.int32_data());
  }
  switch (type.dtype) {
  case DType::Float: return fromField(type, proto.float_data());
  case DType::Double: return fromField(type, proto.double_data());
  case DType::Int64: return fromField(type, proto.int64_data());
  case DType::UInt32:
  case DType::UInt64: return fromField(type, proto.uint64_data());
  default: return fromField(type, proto.int32_data());
  }
}

Array TensorDecoder::decodeExternal(const onnx::TensorProto& proto, const TensorType& type) {
  std::string location;
  size_t offset = 0;
  auto length = static_cast<size_t>(packedBytes(type));
  for (const auto& entry : proto.external_data()) {
    if (entry.key() == "location") {
      location = entry.value();
    } else if (entry.key() == "offset") {
      offset = parseByteCount(entry);
    } else if (entry.key() == "length") {
      length = parseByteCount(entry);
    }
  }
  std::shared_ptr<const MappedFile>& file = files_[location];
  if (!file) {
    file = std::make_shared<MappedFile>(externalFile(path_, location));
  }
  const std::string_view bytes = file->bytes();
  if (offset > bytes.size() || length > bytes.size() - offset) {
    fail("needs {} bytes at offset {} of '{}', which has only {}", length, offset, location, bytes.size());
  }
  return fromBytes(type, bytes.substr(offset, length), file);
}

void encodeTensor(const Array& array, const std::string& name, onnx::TensorProto& proto) {
  proto.Clear();
  proto.set_name(name);
  proto.set_data_type(std::to_underlying(array.dtype()));
  proto.mutable_dims()->Assign(array.shape().begin(), array.shape().end());
  if (array.dtype() == DType::String) {
    for (const Text text : array.span<const Text>()) {
      proto.add_string_data(text.view());
    }
  } else if (isPacked(array.dtype())) {
    proto.set_raw_data(packBits(array));
  } else {
    proto.set_raw_data(array.data(), array.bytes());
  }
}

onnx::AttributeProto& addAttribute(onnx::NodeProto& node, std::string_view name, const Attribute& value) {
  onnx::AttributeProto& proto = *node.add_attribute();
  proto.set_name(name);
  switch (kindOf(value)) {
  case AttributeKind::Int:
    proto.set_type(onnx::AttributeProto::INT);
    proto.set_i(std::get<int64_t>(value));
    break;
  case AttributeKind::Real:
    proto.set_type(onnx::AttributeProto::FLOAT);
    proto.set_f(static_cast<float>(std::get<double>(value)));
    break;
  case AttributeKind::String:
    if (node.op_type() == "Optional" && name == "type") { // Decoding keeps a type as text.
      proto.set_type(onnx::AttributeProto::TYPE_PROTO);
      onnx::OnnxParser::Parse(*proto.mutable_tp(), std::get<std::string>(value));
    } else {
      proto.set_type(onnx::AttributeProto::STRING);
      proto.set_s(std::get<std::string>(value));
    }
    break;
  case AttributeKind::Ints:
    proto.set_type(onnx::AttributeProto::INTS);
    proto.mutable_ints()->Assign(std::get<Ints>(value).begin(), std::get<Ints>(value).end());
    break;
  case AttributeKind::Reals:
    proto.set_type(onnx::AttributeProto::FLOATS);
    proto.mutable_floats()->Assign(std::get<Reals>(value).begin(), std::get<Reals>(value).end());
    break;
  case AttributeKind::Strings:
    proto.set_type(onnx::AttributeProto::STRINGS);
    proto.mutable_strings()->Assign(std::get<Strings>(value).begin(), std::get<Strings>(value).end());
    break;
  case AttributeKind::Tensor:
    proto.set_type(onnx::AttributeProto::TENSOR);
    encodeTensor(std::get<Array>(value), "", *proto.mutable_t());
    break;
  case AttributeKind::Graph: proto.set_type(onnx::AttributeProto::GRAPH); break;
  }
  return proto;
}

void forEachGraph(onnx::GraphProto& graph, const std::function<void(onnx::GraphProto&)>& visit) {
  visit(graph);
  for (onnx::NodeProto& node : *graph.mutable_node()) {
    for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
      if (attribute.has_g()) {
        forEachGraph(*attribute.mutable_g(), visit);
      }
    }
  }
}

void parseProtoFile(const std::string& path, std::string_view kind, google::protobuf::MessageLite& message) {
  const MappedFile file(path);
  if (std::cmp_greater(file.bytes().size(), std::numeric_limits<int>::max())) {
    fail("{}: the file is past Protobuf's limit of 2 GiB; store its tensors as external data", path);
  }
  if (!message.ParseFromString(file.bytes())) {
    fail("{}: not an ONNX {}, or a truncated one", path, kind);
  }
}

void embedExternalData(onnx::GraphProto& outermost, const std::string& modelPath) {
  TensorDecoder decoder(nullptr, modelPath);
  const auto embed = [&](onnx::TensorProto& tensor) {
    if (tensor.data_location() == onnx::TensorProto::EXTERNAL) {
      encodeTensor(decoder.decode(tensor), std::string(tensor.name()), tensor);
    }
  };
  forEachGraph(outermost, [&](onnx::GraphProto& graph) {
    std::ranges::for_each(*graph.mutable_initializer(), embed);
    for (onnx::NodeProto& node : *graph.mutable_node()) {
      for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
        if (attribute.has_t()) {
          embed(*attribute.mutable_t());
        }
      }
    }
  });
}

} // namespace graphspec
