#include "engine/onnx/function_body.hpp"

#include "engine/ir/op_def.hpp"
#include "engine/onnx/local_functions.hpp"
#include "engine/support/error.hpp"

#include <unordered_map>

namespace graphspec {
namespace {

class Instantiation {
public:
  Instantiation(const onnx::FunctionProto& function, const onnx::NodeProto& call,
                const std::function<std::string(const std::string&)>& freshName)
      : function_(function), call_(call), prefix_(nameOf(call) + '/'), freshName_(freshName) {}

  NodeProtos run() && {
    if (call_.input_size() > function_.input_size() || call_.output_size() > function_.output_size()) {
      fail("has {} inputs and {} outputs, but its function has {} and {}", call_.input_size(),
           call_.output_size(), function_.input_size(), function_.output_size());
    }
    bindAttributes();
    for (int index = 0; index < function_.input_size(); ++index) {
      names_[function_.input(index)] = index < call_.input_size() ? call_.input(index) : "";
    }
    NodeProtos copies;
    for (int index = 0; index < call_.output_size(); ++index) {
      const std::string& output = call_.output(index);
      if (!output.empty() && !names_.try_emplace(function_.output(index), output).second) {
        // The function returns one of its inputs, or one value twice.
        onnx::NodeProto& copy = *copies.Add();
        copy.set_name(prefix_ + "Identity");
        copy.set_op_type("Identity");
        copy.add_input(names_[function_.output(index)]);
        copy.add_output(output);
      }
    }
    NodeProtos nodes = function_.node();
    adapt(nodes);
    nodes.MergeFrom(copies);
    return nodes;
  }

private:
  /// ONNX allows a call to have attributes that its function does not declare.
  void bindAttributes() {
    for (const onnx::AttributeProto& fallback : function_.attribute_proto()) {
      attributes_[fallback.name()] = &fallback;
    }
    for (const onnx::AttributeProto& given : call_.attribute()) {
      attributes_[given.name()] = &given;
    }
  }

  /// A call's long names and large attributes are copied wherever the body uses them.
  void countCopy(size_t bytes) {
    copiedBytes_ += bytes;
    if (copiedBytes_ > maxInlinedBytes) {
      fail("its function expands past the limit of {} bytes", maxInlinedBytes);
    }
  }

  void rename(std::string& name) {
    const auto [entry, isNew] = names_.try_emplace(name);
    if (isNew && !name.empty()) {
      entry->second = freshName_(prefix_ + name);
    }
    countCopy(entry->second.size());
    name = entry->second;
  }

  void adapt(NodeProtos& nodes) {
    for (onnx::NodeProto& node : nodes) {
      countCopy(prefix_.size());
      node.set_name(prefix_ + nameOf(node));
      for (auto* names : {node.mutable_input(), node.mutable_output()}) {
        std::ranges::for_each(*names, [&](std::string& name) { rename(name); });
      }
      // A reference to an attribute that the call does not have leaves it out.
      google::protobuf::erase_if(*node.mutable_attribute(), [&](const onnx::AttributeProto& attribute) {
        return !attribute.ref_attr_name().empty() && !attributes_.contains(attribute.ref_attr_name());
      });
      for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
        if (!attribute.ref_attr_name().empty()) {
          const std::string name = attribute.name();
          attribute = *attributes_.at(attribute.ref_attr_name());
          attribute.set_name(name);
          countCopy(attribute.ByteSizeLong());
        } else if (attribute.has_g()) {
          adapt(*attribute.mutable_g());
        }
      }
    }
  }

  void adapt(onnx::GraphProto& graph) {
    for (auto* values : {graph.mutable_input(), graph.mutable_output(), graph.mutable_value_info()}) {
      for (onnx::ValueInfoProto& value : *values) {
        rename(*value.mutable_name());
      }
    }
    for (onnx::TensorProto& initializer : *graph.mutable_initializer()) {
      rename(*initializer.mutable_name());
    }
    adapt(*graph.mutable_node());
  }

  const onnx::FunctionProto& function_;
  const onnx::NodeProto& call_;
  std::string prefix_;
  const std::function<std::string(const std::string&)>& freshName_;
  std::unordered_map<std::string, std::string> names_;
  std::unordered_map<std::string, const onnx::AttributeProto*> attributes_;
  size_t copiedBytes_ = 0;
};

} // namespace

std::string schemaDomain(const std::string& domain) { return domain == onnxDomain ? "" : domain; }

std::string nameOf(const onnx::NodeProto& node) {
  const auto output = std::ranges::find_if_not(node.output(), &std::string::empty);
  return !node.name().empty() ? node.name() : output == node.output().end() ? node.op_type() : *output;
}

NodeProtos instantiate(const onnx::FunctionProto& function, const onnx::NodeProto& call,
                       const std::function<std::string(const std::string&)>& freshName) {
  return Instantiation(function, call, freshName).run();
}

} // namespace graphspec
