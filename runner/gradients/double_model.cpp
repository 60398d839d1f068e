#include "runner/gradients/double_model.hpp"

#include "engine/interpret/interpreter.hpp"
#include "engine/ir/builder.hpp"
#include "engine/ops/loss.hpp"
#include "engine/passes/registry.hpp"
#include "engine/passes/roots.hpp"
#include "engine/passes/training/differentiable.hpp"
#include "runner/reference/float_format.hpp"

#include <ranges>

namespace graphspec::runner {
namespace {

/// Each element costs two runs of the model.
constexpr int64_t maxCheckedElements = 1 << 16;

Array convertToDouble(const Array& value) {
  return isFloat(value.dtype()) ? value.cast(DType::Double) : value;
}

/// A Detach that always gives what it gave first. The gradient treats its output as a constant, so
/// the differences must too.
struct FrozenDetach : OpDef {
  FrozenDetach()
      : OpDef{.name = "FrozenDetach",
              .domain = graphspecDomain,
              .anyElementType = true,
              .takesAnyValue = true,
              .infer = [](const OpContext& op) { return std::vector{op.inputType(0)}; },
              .kernel = replay} {}

  static void replay(const KernelContext& call) {
    Array& first = static_cast<const FrozenDetach&>(*call.op().def).firstValues[{&call.op(), call.batch()}];
    if (!first) {
      first = call.input(0).clone();
    }
    call.output().assign(first);
  }

  /// By op and batch, which tells the iterations of a loop apart.
  mutable std::map<std::pair<const Op*, uint64_t>, Array> firstValues;
};

Graph convertToDouble(const Graph& graph, const OpDef* detach);

Attributes convertToDouble(const Attributes& attributes, const OpDef* detach) {
  Attributes result;
  for (const auto& [name, value] : attributes) {
    const auto* code = std::get_if<int64_t>(&value);
    if (const auto* array = std::get_if<Array>(&value)) {
      result.set(name, convertToDouble(*array));
    } else if (const auto* body = std::get_if<Subgraph>(&value)) {
      result.set(name, std::make_shared<const Graph>(convertToDouble(**body, detach)));
    } else if (code != nullptr && (name == "to" || name == "dtype" || name == "stash_type") &&
               isFloat(dtypeFromOnnx(*code))) {
      result.set(name, int64_t{std::to_underlying(DType::Double)});
    } else {
      result.set(name, value);
    }
  }
  return result;
}

/// A copy of an imported graph in double precision. Its weights become inputs, so that they can
/// be varied and nothing updates them. Unless it is null, `detach` stands in for every Detach.
Graph convertToDouble(const Graph& graph, const OpDef* detach) {
  Graph result(graph.registry());
  std::vector<TensorId> copies(graph.tensorIdLimit());
  for (const TensorId id : graph.tensors()) {
    const Tensor& tensor = graph[id];
    TensorType type = tensor.type;
    type.dtype = type.isTensor() && isFloat(type.dtype) ? DType::Double : type.dtype;
    if (tensor.kind == TensorKind::Constant) {
      copies[indexOf(id)] = result.addValue(tensor.name, tensor.kind, convertToDouble(tensor.value));
    } else if (tensor.kind != TensorKind::Activation) {
      copies[indexOf(id)] = result.addInput(tensor.name, type);
    }
  }
  for (const OpId id : graph.ops()) {
    const Op& op = graph[id];
    OpRequest request{.name = op.name,
                      .def = detach != nullptr && op.is("Detach") ? detach : op.def,
                      .attributes = convertToDouble(op.attributes, detach)};
    for (const TensorId input : op.inputs) {
      request.inputs.push_back(input == TensorId::None ? input : copies[indexOf(input)]);
    }
    for (const TensorId output : op.outputs) {
      request.outputs.push_back(result.freshName(graph[output].name + "/Narrow"));
    }
    // Some outputs, such as those of random ops, are floats whatever the inputs are.
    const Op& copy = result[result.addOp(std::move(request))];
    for (size_t index = 0; index < op.outputs.size(); ++index) {
      const TensorId output = copy.outputs[index];
      const TensorId wide =
          isFloat(result[output].type.dtype) && !result[output].type.isDynamic()
              ? Builder(result, op.name, {}, Section::Forward, OpId::None).cast(output, DType::Double)
              : output;
      result.rename(copies[indexOf(op.outputs[index])] = wide, graph[op.outputs[index]].name);
    }
  }
  for (const TensorId id : graph.anchors()) {
    result.anchor(copies[indexOf(id)]);
  }
  return result;
}

/// The weights, and the first batch of each input, as doubles that may be changed.
NamedArrays collectFirstValues(const Graph& graph, const NamedArrays& inputs) {
  NamedArrays values;
  for (const TensorId id : graph.tensors(TensorKind::Weight)) {
    values[graph[id].name] = convertToDouble(graph[id].value).clone();
  }
  for (const TensorId id : graph.tensors(TensorKind::Input)) {
    const Tensor& input = graph[id];
    const auto given = inputs.find(input.name);
    const Array batch = given == inputs.end()                             ? Array()
                        : given->second.type().rank() > input.type.rank() ? given->second.at(0)
                                                                          : given->second;
    if (!batch || batch.type() != input.type) {
      fail("the gradient check needs data of type {} for input '{}'", toString(input.type), input.name);
    }
    values[input.name] = convertToDouble(batch).clone();
  }
  return values;
}

Strings findDifferentiableTensors(const Graph& graph, TensorId loss) {
  const passes::LossDependence dependence(graph, loss);
  std::vector<TensorId> candidates = passes::trainableWeights(graph);
  candidates.append_range(graph.tensors(TensorKind::Input));
  Strings names;
  int64_t elements = 0;
  for (const TensorId id : candidates) {
    if (isFloat(graph[id].type.dtype) && dependence.isSmooth(id)) {
      names.push_back(graph[id].name);
      elements += graph[id].type.elements();
    }
  }
  if (elements > maxCheckedElements) {
    fail("the gradient check would vary {} elements, which is past the limit of {}; use smaller tensors",
         elements, maxCheckedElements);
  }
  return names;
}

} // namespace

/// Computes some tensors of a graph from named inputs. Without `training`, its first run freezes each Detach.
class DoubleModel::DoubleProgram {
public:
  DoubleProgram(const Graph& source, const Strings& anchors, const Training* training,
                OpInterceptor* interceptor)
      : graph_(runReferencePipeline(
            [&] { return convertToDouble(source, training == nullptr ? detach_.get() : nullptr); },
            {.registry = builtinRegistry(), .options = Options{}, .training = training, .anchors = anchors})),
        program_(interpretWith(interceptor, graph_)) {}

  NamedArrays run(const NamedArrays& values) {
    std::vector<Array> inputs;
    for (const TensorId id : graph_.tensors(TensorKind::Input)) {
      inputs.push_back(values.at(graph_[id].name));
    }
    NamedArrays results;
    std::vector<Array> anchors;
    for (const TensorId id : graph_.anchors()) {
      anchors.push_back(results[graph_[id].name] = Array::allocate(graph_[id].type));
    }
    program_->run(inputs, anchors, {});
    return results;
  }

private:
  std::shared_ptr<const OpDef> detach_ = std::make_shared<FrozenDetach>();
  Graph graph_;
  std::unique_ptr<Program> program_;
};

DoubleModel::DoubleModel(const Graph& graph, const std::string& loss, const NamedArrays& inputs)
    : graph_(graph), loss_(loss), values_(collectFirstValues(graph, inputs)) {
  Strings tensors = findDifferentiableTensors(graph, graph.findTensor(loss));
  try {
    gradients_ = computeGradients(tensors);
  } catch (const Error&) {
    // Training needs no gradient of an input, so one that has none, as behind a Floor, is not an error.
    std::erase_if(tensors, [&](const std::string& name) {
      try {
        return graph[graph.findTensor(name)].kind == TensorKind::Input && computeGradients({name}).empty();
      } catch (const Error&) {
        return true;
      }
    });
    gradients_ = computeGradients(tensors);
  }
  forward_ = std::make_unique<DoubleProgram>(graph, Strings{loss}, nullptr, &noise_);
  noise_.observer = [this](const KernelContext& call) {
    clampsProbability_ = clampsProbability_ || ops::clampsProbability(call);
  };
  forward_->run(values_);
  noise_.observer = nullptr;
}

DoubleModel::~DoubleModel() = default;

NamedArrays DoubleModel::computeGradients(const Strings& tensors) const {
  const Training training{.loss = loss_};
  const auto anchors = tensors | std::views::transform(getGradientName) | std::ranges::to<Strings>();
  const NamedArrays results = DoubleProgram(graph_, anchors, &training, nullptr).run(values_);
  NamedArrays gradients;
  for (const std::string& name : tensors) {
    gradients[name] = results.at(getGradientName(name));
  }
  return gradients;
}

double DoubleModel::computeLoss() { return forward_->run(values_).begin()->second.toDoubles()[0]; }

double DoubleModel::estimateLossError() {
  constexpr double epsilon = std::numeric_limits<double>::epsilon();
  const double loss = computeLoss();
  // A larger deviation comes from a discontinuity that the noise crossed.
  const double maxDeviation = 1e-8 * std::max(1.0, std::abs(loss));
  double deviation = 0;
  for (uint64_t runIndex = 0; runIndex < 4; ++runIndex) {
    noise_.selectNoise(runIndex);
    try {
      deviation = std::max(deviation, std::fmin(std::abs(computeLoss() - loss), maxDeviation));
    } catch (const Error&) {
      deviation = maxDeviation;
    }
  }
  noise_.selectNoise(std::nullopt);
  // The noise is coarser than the type's own rounding by the ratio of the epsilons.
  return epsilon * (2 * std::abs(loss) + 4 * deviation / getFloatFormat(DType::Double).epsilon);
}

std::string getGradientName(const std::string& tensor) {
  return tensor + std::string(passes::gradientSuffix);
}

} // namespace graphspec::runner
