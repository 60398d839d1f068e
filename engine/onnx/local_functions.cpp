#include "engine/onnx/local_functions.hpp"

#include "engine/onnx/function_body.hpp"
#include "engine/onnx/tensor_proto.hpp"

#include <onnx/defs/schema.h>

#include <unordered_map>

namespace graphspec {
namespace {

class Inliner {
public:
  explicit Inliner(onnx::ModelProto& model) : model_(model) {
    for (const auto& opset : model.opset_import()) {
      opsets_[schemaDomain(opset.domain())] = opset.version();
    }
    for (const onnx::FunctionProto& function : model.functions()) {
      if (!functions_
               .try_emplace({schemaDomain(function.domain()), function.name(), function.overload()},
                            &function)
               .second) {
        fail("function '{}.{}' is defined twice", function.domain(), function.name());
      }
    }
    forEachGraph(*model.mutable_graph(), std::bind_front(&Inliner::reserveNames, this));
  }

  void run(std::vector<TextPosition>& positions) {
    NodeProtos nodes;
    std::vector<TextPosition> newPositions;
    for (size_t index = 0; const onnx::NodeProto& node : model_.graph().node()) {
      const auto position = index < positions.size() ? std::optional(positions[index++]) : std::nullopt;
      try {
        append(node, nodes, 0);
      } catch (const Error& error) {
        throw Error(fmt::format("node '{}' ({}): {}", nameOf(node), node.op_type(), error.what()), position);
      }
      if (position) {
        newPositions.resize(static_cast<size_t>(nodes.size()), *position);
      }
    }
    model_.mutable_graph()->mutable_node()->Swap(&nodes);
    model_.clear_functions();
    positions = std::move(newPositions);
  }

private:
  using Key = std::tuple<std::string, std::string, std::string>;

  void reserveNames(const onnx::GraphProto& graph) {
    for (const auto& input : graph.input()) {
      uses_[input.name()] = 1;
    }
    for (const auto& initializer : graph.initializer()) {
      uses_[initializer.name()] = 1;
    }
    for (const onnx::NodeProto& node : graph.node()) {
      for (const std::string& output : node.output()) {
        uses_[output] = 1;
      }
    }
  }

  std::string freshName(const std::string& wanted) {
    std::string name = wanted;
    while (!uses_.try_emplace(name, 1).second) {
      name = fmt::format("{}{}", wanted, ++uses_[wanted]);
    }
    return name;
  }

  void append(onnx::NodeProto node, NodeProtos& nodes, size_t depth) {
    if (depth > maxCallDepth) {
      fail("its functions call themselves, or nest past the limit of {}", maxCallDepth);
    }
    const auto found = functions_.find({schemaDomain(node.domain()), node.op_type(), node.overload()});
    if (found == functions_.end()) {
      for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
        if (attribute.has_g()) {
          NodeProtos& inner = *attribute.mutable_g()->mutable_node();
          appendAll(std::exchange(inner, {}), inner, depth + 1);
        }
      }
      nodes.Add(std::move(node));
      return;
    }
    adoptOpsets(*found->second);
    appendAll(instantiate(*found->second, node, [&](const std::string& name) { return freshName(name); }),
              nodes, depth + 1);
  }

  void appendAll(NodeProtos body, NodeProtos& nodes, size_t depth) {
    for (onnx::NodeProto& node : body) {
      bytes_ += node.ByteSizeLong();
      if (++count_ > maxInlinedNodes || bytes_ > maxInlinedBytes) {
        fail("the model's functions expand past the limit of {} nodes or {} bytes", maxInlinedNodes,
             maxInlinedBytes);
      }
      append(std::move(node), nodes, depth);
    }
  }

  /// A function may import other opsets than the model, if its ops mean the same in both.
  void adoptOpsets(const onnx::FunctionProto& function) {
    for (const auto& opset : function.opset_import()) {
      const std::string domain = schemaDomain(opset.domain());
      const auto [ours, isNew] = opsets_.try_emplace(domain, opset.version());
      if (isNew) {
        *model_.add_opset_import() = opset;
      } else if (ours->second != opset.version()) {
        requireSameOps(function.node(), domain, opset.version());
      }
    }
  }

  void requireSameOps(const NodeProtos& nodes, const std::string& domain, int64_t version) const {
    for (const onnx::NodeProto& node : nodes) {
      const auto schemaAt = [&](int64_t opset) {
        return onnx::OpSchemaRegistry::Schema(node.op_type(), static_cast<int>(opset), domain);
      };
      if (schemaDomain(node.domain()) == domain && schemaAt(version) != schemaAt(opsets_.at(domain))) {
        fail("its function imports opset {} and the model opset {}, but {} differs between them", version,
             opsets_.at(domain), node.op_type());
      }
      for (const auto& attribute : node.attribute()) {
        requireSameOps(attribute.g().node(), domain, version);
      }
    }
  }

  onnx::ModelProto& model_;
  std::map<std::string, int64_t> opsets_;
  std::map<Key, const onnx::FunctionProto*> functions_;
  /// For each tensor name that is taken, the last suffix that was tried.
  std::unordered_map<std::string, size_t> uses_;
  size_t count_ = 0;
  size_t bytes_ = 0;
};

} // namespace

void inlineLocalFunctions(onnx::ModelProto& model, std::vector<TextPosition>& positions) {
  if (!model.functions().empty()) {
    Inliner(model).run(positions);
  }
}

} // namespace graphspec
