#include "runner/engines/reference_types.hpp"

#include "runner/engines/engines.hpp"

namespace graphspec::runner {
namespace {

class ReferenceTypes {
public:
  explicit ReferenceTypes(const Case& testCase) : case_(testCase) {}

  TensorType lookUpType(const std::string& name, bool isRequired) {
    try {
      return hasFailed_ ? TensorType::dynamic() : computeType(name, isRequired);
    } catch (const Error&) {
      // The model may have ops that only the engine under test has.
      hasFailed_ = true;
      return TensorType::dynamic();
    }
  }

private:
  TensorType computeType(const std::string& name, bool isRequired) {
    if (!reference_) {
      reference_ = interpretModel(case_, case_.model(), case_.config.bindings);
    }
    const Graph& graph = reference_->graph();
    if (const TensorId id = graph.findTensor(name); id != TensorId::None && !graph[id].type.isDynamic()) {
      return graph[id].type;
    }
    if (!isRequired || !case_.runs) {
      return TensorType::dynamic();
    }
    if (outputs_.empty()) {
      outputs_ = reference_->run(case_.makeInputs());
    }
    const auto output = outputs_.find(name);
    return output == outputs_.end() ? TensorType::dynamic() : output->second.type();
  }

  const Case& case_;
  std::unique_ptr<Compiled> reference_;
  NamedArrays outputs_;
  bool hasFailed_ = false;
};

} // namespace

TypeLookup makeReferenceTypeLookup(const Case& testCase) {
  return std::bind_front(&ReferenceTypes::lookUpType, std::make_shared<ReferenceTypes>(testCase));
}

} // namespace graphspec::runner
