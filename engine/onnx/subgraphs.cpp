// Imports the nodes that have subgraphs. A body is typed by what its node passes to it.

#include "engine/ir/subgraph.hpp"
#include "engine/onnx/scope.hpp"

namespace graphspec {
namespace {

/// Whether the condition that a Loop's body gives is true whenever the one that it takes is.
bool keepsGoing(const Graph& body) {
  TensorId id = body.anchors()[0];
  while (body.producerOf(id) != nullptr && body.producerOf(id)->is("Identity")) {
    id = body.producerOf(id)->inputs[0];
  }
  return body[id].kind == TensorKind::Constant ? body[id].value.toInts() == Ints{1}
                                               : id == body.tensors(TensorKind::Input)[1];
}

class ControlFlowImporter {
public:
  ControlFlowImporter(ImportScope& scope, const DecodedNode& node, const OpDef& def)
      : scope_(scope), values_(scope.staticValues()), node_(node), def_(def), inputs_(scope.inputsOf(node)),
        attributes_(node.attributes) {
    for (const std::string& name : node.captures) {
      const TensorId id = scope.tensorNamed(name);
      const Tensor& tensor = scope.graph()[id];
      // What is as small as a shape may decide one inside.
      if (tensor.kind == TensorKind::Constant ||
          (values_.settled(id) == Settled::ByModel && tensor.type.elements() <= maxShapeElements)) {
        constants_.emplace_back(name, values_.valueOf(id));
      } else {
        captures_.emplace_back(name, id);
      }
    }
  }

  void importIf() {
    if (inputs_.size() != 1 || inputs_[0] == TensorId::None) {
      fail("must have one input, the condition");
    }
    const TensorId condition = inputs_[0];
    const bool decidable =
        typeOf(0).dtype == DType::Bool && typeOf(0).elements() == 1 && values_.isAvailable(condition);
    const bool constant = decidable && values_.settled(condition) == Settled::ByModel;
    try {
      const Subgraph thenBranch = importAttribute("then_branch", {});
      const Subgraph elseBranch = importAttribute("else_branch", {});
      // A constant condition is left to const_fold, unless shapes or gradients depend on it.
      if (!constant || (scope_.source().purpose == ImportPurpose::Inference && isStatic(*thenBranch) &&
                        isStatic(*elseBranch) && resultTypes(*thenBranch) == resultTypes(*elseBranch))) {
        addOp();
        return;
      }
    } catch (const Error&) {
      // The condition may guard a branch against the very shapes that it is imported for.
      if (!decidable) {
        throw;
      }
    }
    const bool holds = values_.require(condition).toInts()[0] != 0;
    const ImportScope::Mark start = scope_.mark();
    scope_.replaceNode(node_, scope_.importInline(decoded(holds ? "then_branch" : "else_branch"), {}), start);
  }

  void importLoop() {
    inputs_.resize(std::max<size_t>(inputs_.size(), 2), TensorId::None);
    std::vector<TensorType> types = typesFrom(2);
    const std::vector<const SourceValue*> declared = parametersOf(decoded("body"));
    for (const auto& [index, dtype] : {std::pair(1UZ, DType::Bool), std::pair(0UZ, DType::Int64)}) {
      const size_t rank =
          index < declared.size() && declared[index]->dims ? declared[index]->dims->size() : 0;
      types.insert(types.begin(), {.dtype = dtype, .shape = Shape(rank, 1)});
    }
    const Subgraph body = importIterated(std::move(types), 2, 1, inputs_.size() - 2);
    const std::optional<int64_t> limit = constantInput(0);
    if (limit && (inputs_[1] == TensorId::None || (constantInput(1) == 1 && keepsGoing(*body)))) {
      attributes_.set("trips", std::max<int64_t>(*limit, 0));
    }
    unrollForTraining(scope_, node_, addOp());
  }

  void importScan() {
    const int64_t scanned = attributes_.integer("num_scan_inputs");
    if (scanned < 1 || scanned > std::ssize(inputs_)) {
      fail("num_scan_inputs is {}, but it has {} inputs", scanned, inputs_.size());
    }
    const size_t carried = inputs_.size() - static_cast<size_t>(scanned);
    Ints axes = attributes_.intsOr("scan_input_axes", {});
    axes.resize(static_cast<size_t>(scanned));
    std::vector<TensorType> types = typesFrom(0);
    for (size_t index = 0; index < axes.size(); ++index) {
      if (TensorType& type = types[carried + index]; !type.isDynamic()) {
        type.shape.erase(type.shape.begin() + static_cast<ptrdiff_t>(resolveAxis(axes[index], type.rank())));
      }
    }
    importIterated(std::move(types), 0, 0, carried);
    unrollForTraining(scope_, node_, addOp());
  }

  /// A sequence is dynamic, and so are its entries.
  void importSequenceMap() {
    importAttribute("body", typesFrom(0));
    declareScanned(0);
    unrollForTraining(scope_, node_, addOp());
  }

private:
  static bool isStatic(const Graph& graph) {
    return std::ranges::none_of(graph.ops(), [&](OpId id) { return isDynamic(graph, graph[id]); });
  }

  [[nodiscard]] const TensorType& typeOf(size_t input) const {
    if (inputs_[input] == TensorId::None) {
      fail("input {} is not optional", input);
    }
    return scope_.graph()[inputs_[input]].type;
  }

  [[nodiscard]] std::vector<TensorType> typesFrom(size_t first) const {
    std::vector<TensorType> types;
    for (size_t input = first; input < inputs_.size(); ++input) {
      types.push_back(typeOf(input));
    }
    return types;
  }

  std::optional<int64_t> constantInput(size_t input) {
    const TensorId id = inputs_[input];
    return id != TensorId::None && typeOf(input).elements() == 1 && values_.settled(id) == Settled::ByModel
               ? std::optional(values_.valueOf(id).toInts()[0])
               : std::nullopt;
  }

  [[nodiscard]] const DecodedGraph& decoded(const std::string& attribute) const {
    const auto found = node_.graphs.find(attribute);
    if (found == node_.graphs.end()) {
      fail("attribute '{}' is missing, or is not a graph", attribute);
    }
    return *found->second;
  }

  Subgraph importAttribute(const std::string& attribute, std::span<const TensorType> types) {
    const DecodedGraph& body = decoded(attribute);
    const std::vector<const SourceValue*> parameters = parametersOf(body);
    if (parameters.size() != types.size()) {
      fail("its {} has {} inputs, but must have {}", attribute, parameters.size(), types.size());
    }
    const NamedArrays noValues;
    ImportScope inner(scope_.source(), noValues);
    Graph& graph = inner.graph();
    std::vector<TensorId> ids;
    ids.reserve(types.size());
    for (size_t index = 0; index < types.size(); ++index) {
      ids.push_back(graph.addInput(parameters[index]->name, types[index]));
    }
    for (const auto& [name, id] : captures_) {
      inner.define(name, graph.addInput(graph.freshName(name), scope_.graph()[id].type));
    }
    for (const auto& [name, value] : constants_) {
      inner.define(name, graph.addValue(graph.freshName(name), TensorKind::Constant, value));
    }
    for (size_t index = 0; index < ids.size(); ++index) {
      inner.define(parameters[index]->name, ids[index]);
    }
    for (TensorId result : inner.importBody(body)) {
      // Each result is a tensor of its own, which can take an output's name when the body is inlined.
      if (graph[result].anchored || graph[result].kind == TensorKind::Input) {
        result = inner.copyOf(result);
      }
      graph.anchor(result);
    }
    inner.annotate({});
    auto subgraph = std::make_shared<const Graph>(std::move(graph));
    attributes_.set(attribute, subgraph);
    return subgraph;
  }

  /// A carried value whose type changes from one iteration to the next is dynamic throughout.
  Subgraph importIterated(std::vector<TensorType> types, size_t firstParameter, size_t firstResult,
                          size_t carried) {
    if (const size_t results = decoded("body").outputs.size(); results < firstResult + carried) {
      fail("its body has {} outputs, but must have at least {}", results, firstResult + carried);
    }
    declareScanned(firstResult + carried);
    while (true) {
      Subgraph body = importAttribute("body", types);
      const std::vector<TensorType> results = resultTypes(*body);
      bool stable = true;
      for (size_t index = 0; index < carried; ++index) {
        TensorType& type = types[firstParameter + index];
        const TensorType& next = results[firstResult + index];
        if (type.isTensor() && next.isTensor() && type.dtype != next.dtype) {
          fail("its body takes {}, but gives {} for the next iteration", toString(type), toString(next));
        }
        if (!type.isDynamic() && type != next) {
          type = TensorType::dynamic();
          stable = false;
        }
      }
      if (stable) {
        recordScanShapes(results, firstResult + carried);
        return body;
      }
    }
  }

  void declareScanned(size_t firstResult) {
    Ints codes;
    for (const DeclaredType& declared : std::span(decoded("body").declaredOutputs).subspan(firstResult)) {
      codes.push_back(std::to_underlying(declared.dtype.value_or(DType::Float)));
    }
    attributes_.set("scan_types", std::move(codes));
  }

  /// Sets `scan_shapes` (see `ops::findDeclaredScanType`) if a scan output needs its declared shape.
  void recordScanShapes(std::span<const TensorType> results, size_t firstResult) {
    Ints encoded;
    bool isNeeded = false;
    for (size_t index = firstResult; index < results.size(); ++index) {
      const DeclaredType& declared = decoded("body").declaredOutputs[index];
      if (!results[index].isDynamic() || !declared.dtype || !declared.dims) {
        encoded.push_back(-1);
        continue;
      }
      isNeeded = true;
      encoded.push_back(std::ssize(*declared.dims));
      for (const Dim& dim : *declared.dims) {
        encoded.push_back(dim.size.value_or(-1));
      }
    }
    if (isNeeded) {
      attributes_.set("scan_shapes", std::move(encoded));
    }
  }

  const Op& addOp() {
    std::vector<TensorId> inputs = inputs_;
    for (const auto& [name, id] : captures_) {
      inputs.push_back(id);
    }
    attributes_.set("captures", std::ssize(captures_));
    return scope_.addAsSpelled(node_, def_, std::move(inputs), attributes_);
  }

  ImportScope& scope_;
  StaticValues& values_;
  const DecodedNode& node_;
  const OpDef& def_;
  std::vector<TensorId> inputs_;
  Attributes attributes_;
  /// What the subgraphs use of this scope, by the model's names.
  std::vector<std::pair<std::string, TensorId>> captures_;
  std::vector<std::pair<std::string, Array>> constants_;
};

} // namespace

std::vector<const SourceValue*> parametersOf(const DecodedGraph& body) {
  std::vector<const SourceValue*> parameters;
  for (const SourceValue& value : body.values) {
    if (!value.initializer) {
      parameters.push_back(&value);
    }
  }
  return parameters;
}

void importControlFlow(ImportScope& scope, const DecodedNode& node, const OpDef& def) {
  if (def.name == "If") {
    ControlFlowImporter(scope, node, def).importIf();
  } else if (def.name == "Loop") {
    ControlFlowImporter(scope, node, def).importLoop();
  } else if (def.name == "SequenceMap") {
    ControlFlowImporter(scope, node, def).importSequenceMap();
  } else {
    ControlFlowImporter(scope, scope.opsetOf(node) < 9 ? scanOverBatch(scope, node) : node, def).importScan();
  }
}

} // namespace graphspec
