#include "engine/ir/op_def.hpp"
#include "engine/ir/subgraph.hpp"
#include "engine/onnx/contents.hpp"
#include "engine/onnx/function_body.hpp"
#include "engine/onnx/tensor_proto.hpp"

#include <onnx/defs/printer.h>

namespace graphspec {
namespace {

/// Setting each of them takes time in proportion to their number.
constexpr int maxAttributes = 1000;

std::string canonicalDomain(const std::string& domain) {
  return domain.empty() ? std::string(onnxDomain) : domain;
}

class GraphDecoder {
public:
  /// `defect` gets the first fault. `depth` is 0 for the main graph.
  GraphDecoder(TensorDecoder& tensors, std::optional<Error>& defect, DecodedGraph& contents, size_t depth)
      : tensors_(tensors), defect_(defect), contents_(contents), depth_(depth) {}

  /// Leaves the nodes unsorted.
  void decode(const onnx::GraphProto& graph, std::span<const TextPosition> positions) {
    for (const auto& input : graph.input()) {
      noteDefect("input", input.name(), [&] { decodeInput(input); });
    }
    for (const auto& initializer : graph.initializer()) {
      noteDefect("initializer", initializer.name(), [&] { decodeInitializer(initializer); });
    }
    for (const auto& sparse : graph.sparse_initializer()) {
      noteDefect("initializer", sparse.values().name(), [] { fail("sparse tensors are not supported"); });
    }
    contents_.nodes.reserve(static_cast<size_t>(graph.node_size()));
    for (const auto& node : graph.node()) {
      const size_t index = contents_.nodes.size();
      decodeNode(node, index < positions.size() ? std::optional(positions[index]) : std::nullopt);
    }
    for (const auto& output : graph.output()) {
      contents_.outputs.push_back(output.name());
      DeclaredType& declared = contents_.declaredOutputs.emplace_back();
      noteDefect("output", output.name(), [&] { declared = decodeType(output.type()); });
    }
  }

private:
  void note(const Error& error) {
    if (!defect_) {
      defect_ = error;
    }
  }

  template <typename Step> void noteDefect(std::string_view kind, const std::string& name, const Step& step) {
    try {
      step();
    } catch (const Error& error) {
      note(Error(fmt::format("{} '{}': {}", kind, name, error.what())));
    }
  }

  SourceValue& valueNamed(const std::string& name) {
    if (name.empty()) {
      fail("has no name");
    }
    const auto [entry, isNew] = contents_.valueIndex.try_emplace(name, contents_.values.size());
    if (isNew) {
      contents_.values.push_back({.name = name, .dims = std::vector<Dim>()});
    }
    return contents_.values[entry->second];
  }

  void decodeInput(const onnx::ValueInfoProto& input) {
    SourceValue& value = valueNamed(input.name());
    if (std::exchange(value.isInput, true)) {
      fail("is defined twice");
    }
    DeclaredType declared = decodeType(input.type());
    // A subgraph is typed by what is passed to it.
    if (!declared.dtype && depth_ == 0) {
      fail("has no type");
    }
    value.dtype = declared.dtype.value_or(DType::Float);
    value.container = declared.container;
    value.dims = std::move(declared.dims);
  }

  void decodeInitializer(const onnx::TensorProto& initializer) {
    SourceValue& value = valueNamed(initializer.name());
    if (value.initializer) {
      fail("is defined twice");
    }
    if (!value.isInput) {
      value.dtype = dtypeFromOnnx(initializer.data_type());
      for (const int64_t size : initializer.dims()) {
        value.dims->push_back({.size = size});
      }
    }
    value.initializer = tensors_.decode(initializer);
  }

  void decodeNode(const onnx::NodeProto& proto, std::optional<TextPosition> position) {
    DecodedNode& node = contents_.nodes.emplace_back(DecodedNode{
        .name = nameOf(proto),
        .type = proto.op_type(),
        .domain = canonicalDomain(proto.domain()),
        .inputs = {std::from_range, proto.input()},
        .outputs = {std::from_range, proto.output()},
        .position = position,
        .proto = &proto,
    });
    while (!node.outputs.empty() && node.outputs.back().empty()) {
      node.outputs.pop_back();
    }
    if (proto.attribute_size() > maxAttributes) {
      note(nodeError(node, fmt::format("its attributes are past the limit of {}", maxAttributes)));
      return;
    }
    for (const auto& attribute : proto.attribute()) {
      try {
        if (node.attributes.has(attribute.name()) || node.graphs.contains(attribute.name())) {
          fail("is given twice");
        }
        // A type is kept as text, which export parses again.
        if (node.type == "Optional" && attribute.name() == "type" &&
            attribute.type() != onnx::AttributeProto::TYPE_PROTO) {
          fail("must be a type");
        }
        if (attribute.type() == onnx::AttributeProto::GRAPH) {
          decodeSubgraph(attribute, node);
        } else {
          node.attributes.set(attribute.name(), decodeAttribute(attribute));
        }
      } catch (const Error& error) {
        note(nodeError(node, fmt::format("attribute '{}': {}", attribute.name(), error.what())));
      }
    }
  }

  void decodeSubgraph(const onnx::AttributeProto& attribute, DecodedNode& node) {
    if (depth_ == maxSubgraphDepth) {
      fail("subgraphs are nested past the limit of {}", maxSubgraphDepth);
    }
    const auto body = std::make_shared<DecodedGraph>();
    node.graphs[attribute.name()] = body;
    std::optional<Error> defect;
    GraphDecoder(tensors_, defect, *body, depth_ + 1).decode(attribute.g(), {});
    if (defect) {
      throw Error(*defect);
    }
    const Strings captures = sortSubgraph(*body);
    std::ranges::set_union(std::exchange(node.captures, {}), captures, std::back_inserter(node.captures));
  }

  Attribute decodeAttribute(const onnx::AttributeProto& proto) {
    switch (proto.type()) {
    case onnx::AttributeProto::INT: return proto.i();
    case onnx::AttributeProto::FLOAT: return double{proto.f()};
    case onnx::AttributeProto::STRING: return proto.s();
    case onnx::AttributeProto::INTS: return Ints(std::from_range, proto.ints());
    case onnx::AttributeProto::FLOATS: return Reals(std::from_range, proto.floats());
    case onnx::AttributeProto::STRINGS: return Strings(std::from_range, proto.strings());
    case onnx::AttributeProto::TENSOR: return tensors_.decode(proto.t());
    case onnx::AttributeProto::TYPE_PROTO: return onnx::ProtoToString(proto.tp());
    default:
      fail("attributes of type {} are not supported", onnx::AttributeProto::AttributeType_Name(proto.type()));
    }
  }

  TensorDecoder& tensors_;
  std::optional<Error>& defect_;
  DecodedGraph& contents_;
  size_t depth_;
};

} // namespace

DeclaredType decodeType(const onnx::TypeProto& whole) {
  const onnx::TypeProto& element = whole.has_optional_type() ? whole.optional_type().elem_type() : whole;
  const onnx::TypeProto& type = element.has_sequence_type() ? element.sequence_type().elem_type() : element;
  if (type.value_case() != onnx::TypeProto::VALUE_NOT_SET && !type.has_tensor_type()) {
    fail("maps, sparse tensors and nested sequences are not supported");
  }
  DeclaredType declared{
      .container = {.sequence = element.has_sequence_type(), .optional = whole.has_optional_type()}};
  const auto& tensor = type.tensor_type();
  if (tensor.elem_type() != onnx::TensorProto::UNDEFINED) {
    declared.dtype = dtypeFromOnnx(tensor.elem_type());
  }
  if (tensor.has_shape()) {
    declared.dims.emplace();
    for (const auto& dim : tensor.shape().dim()) {
      // Some exporters write -1 for a size that they do not know.
      const bool sized = dim.has_dim_value() && dim.dim_value() >= 0;
      declared.dims->push_back(
          {.size = sized ? std::optional(dim.dim_value()) : std::nullopt, .symbol = dim.dim_param()});
    }
  }
  return declared;
}

Model::Contents decodeModel(std::shared_ptr<const onnx::ModelProto> proto, const std::string& path,
                            std::span<const TextPosition> positions) {
  Model::Contents contents;
  for (const auto& opset : proto->opset_import()) {
    contents.opsets[canonicalDomain(opset.domain())] =
        static_cast<int>(std::clamp<int64_t>(opset.version(), 0, INT_MAX));
  }
  TensorDecoder tensors(proto, path);
  GraphDecoder(tensors, contents.defect, contents, 0).decode(proto->graph(), positions);
  try {
    sortNodes(contents);
  } catch (const Error& error) {
    contents.defect = contents.defect.value_or(error);
  }
  contents.proto = std::move(proto);
  return contents;
}

} // namespace graphspec
