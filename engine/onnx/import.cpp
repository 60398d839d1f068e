#include "engine/onnx/import.hpp"

#include "engine/onnx/scope.hpp"
#include "engine/support/suggest.hpp"
#include "engine/tensor/text.hpp"

#include <ranges>

namespace graphspec {
namespace {

class Importer {
public:
  Importer(const Model& model, const Bindings& bindings, const OpRegistry& registry, ImportPurpose purpose)
      : model_(model), contents_(model.contents()), bindings_(bindings), dims_(bindings.dims),
        source_{model, &registry, purpose}, scope_(source_, bindings.inputs), graph_(scope_.graph()) {}

  void run() {
    if (contents_.defect) {
      throw Error(*contents_.defect);
    }
    for (const NamedArrays* given : {&bindings_.weights, &bindings_.constants, &bindings_.inputs}) {
      bindDimsFrom(*given);
    }
    for (const SourceValue& value : contents_.values) {
      scope_.define(value.name, importValue(value));
    }
    for (const DecodedNode& node : contents_.nodes) {
      scope_.importNode(node);
    }
    checkOutputs();
  }

  Graph finish(const Annotator& annotate) && {
    scope_.annotate(annotate);
    return std::move(graph_);
  }

private:
  void bindDimsFrom(const NamedArrays& given) {
    for (const auto& [name, array] : given) {
      const SourceValue* value = model_.findValue(name);
      if (value == nullptr) {
        auto known = contents_.values | std::views::transform(&SourceValue::name) |
                     std::ranges::to<std::vector<std::string_view>>();
        fail("the model has no input or initializer '{}'{}", name, suggestion(name, known));
      }
      if (array) {
        bindDims(*value, array.type(), dims_);
      }
    }
  }

  TensorId importValue(const SourceValue& value) {
    for (const auto& [kind, given] : {std::pair(TensorKind::Weight, &bindings_.weights),
                                      std::pair(TensorKind::Constant, &bindings_.constants)}) {
      if (const auto bound = given->find(value.name); bound != given->end()) {
        if (!bound->second && !value.initializer) {
          fail("input '{}' has no initializer to keep", value.name);
        }
        if (value.container.sequence || (bound->second && !bound->second.type().isTensor())) {
          fail("'{}' is not a tensor, so it can only be an input", value.name);
        }
        return graph_.addValue(value.name, kind, bound->second ? bound->second : value.initializer);
      }
    }
    if (value.container) {
      return graph_.addInput(value.name, TensorType::dynamic());
    }
    if (const auto fed = bindings_.inputs.find(value.name); fed != bindings_.inputs.end()) {
      return graph_.addInput(value.name, fed->second.type());
    }
    if (value.initializer) {
      const bool isWeight = value.isInput || (isFloat(value.dtype) && value.initializer.type().rank() > 0);
      return graph_.addValue(value.name, isWeight ? TensorKind::Weight : TensorKind::Constant,
                             value.initializer);
    }
    std::optional<TensorType> type = boundType(value, dims_);
    if (!type) {
      fail("input '{}' is {}; bind its dimensions with `dims`, or give it data", value.name,
           toString(value.declared()));
    }
    try {
      return graph_.addInput(value.name, std::move(*type));
    } catch (const Error& error) {
      fail("input '{}': {}", value.name, error.what());
    }
  }

  void checkOutputs() const {
    for (size_t index = 0; index < contents_.outputs.size(); ++index) {
      const Tensor& output = graph_[scope_.tensorNamed(contents_.outputs[index])];
      if (admits(contents_.declaredOutputs[index], output.type)) {
        continue;
      }
      const std::string message =
          fmt::format("output '{}' is declared as {}, but is {}", output.name,
                      toString(contents_.declaredOutputs[index]), toString(output.type));
      const auto producer = std::ranges::find_if(contents_.nodes, [&](const DecodedNode& node) {
        return std::ranges::contains(node.outputs, output.name);
      });
      throw producer == contents_.nodes.end() ? Error(message) : nodeError(*producer, message);
    }
  }

  const Model& model_;
  const Model::Contents& contents_;
  const Bindings& bindings_;
  DimBindings dims_;
  ImportSource source_;
  ImportScope scope_;
  Graph& graph_;
};

} // namespace

Graph importModel(const Model& model, const Bindings& bindings, const OpRegistry& registry,
                  ImportPurpose purpose) {
  return importAnnotated(model, bindings, registry, purpose, {});
}

Graph importAnnotated(const Model& model, const Bindings& bindings, const OpRegistry& registry,
                      ImportPurpose purpose, const Annotator& annotate) {
  Importer importer(model, bindings, registry, purpose);
  try {
    importer.run();
  } catch (const Error& error) {
    const std::string& path = model.contents().path;
    throw path.empty() ? error : inFile(error, path);
  }
  return std::move(importer).finish(annotate);
}

} // namespace graphspec
