// Opset 8's Scan has a batch axis in front of everything, so it is a Scan of Scans.

#include "engine/onnx/scope.hpp"

#include <numeric>

namespace graphspec {
namespace {

/// The first opset whose Scan has no batch axis.
constexpr int unbatchedScanOpset = 9;

/// Makes the body take one more entry, which says whether the step lies within its sequence. One
/// that does not keeps the state and gives zeros.
void skipInactiveSteps(DecodedNode& scan, size_t carried, Graph& graph) {
  DecodedGraph body = *scan.graphs.at("body");
  const std::vector<const SourceValue*> parameters = parametersOf(*scan.graphs.at("body"));
  const auto add = [&](const std::string& type, Strings inputs, Attributes attributes = {}) {
    const std::string name = graph.freshName(fmt::format("{}/{}{}", scan.name, type, body.nodes.size()));
    body.nodes.push_back({.name = name,
                          .type = type,
                          .domain = std::string(onnxDomain),
                          .inputs = std::move(inputs),
                          .outputs = {name},
                          .attributes = std::move(attributes),
                          .opset = newestOpset});
    return name;
  };
  const std::string active = scan.name + "/IsActive";
  body.values.push_back({.name = active});
  const std::string zero = add("Constant", {}, {{"value_int", 0}});
  for (size_t index = 0; index < body.outputs.size(); ++index) {
    std::string& output = body.outputs[index];
    const std::string otherwise = index < std::min(carried, parameters.size())
                                      ? parameters[index]->name
                                      : add("CastLike", {zero, output});
    output = add("Where", {active, output, otherwise});
  }
  scan.graphs["body"] = std::make_shared<const DecodedGraph>(std::move(body));
}

/// The same Scan without `sequence_lens` or `directions`. Every sequence takes all the steps, so that
/// shapes stay static. Those past its end reread its first entry, since the padding may be anything.
DecodedNode withoutLengths(ImportScope& scope, DecodedNode node) {
  const int64_t scanned = node.attributes.integer("num_scan_inputs");
  const std::vector<TensorId> inputs = scope.inputsOf(node);
  if (scanned < 1 || scanned >= std::ssize(inputs) || std::ranges::contains(inputs, TensorId::None) ||
      !node.graphs.contains("body")) {
    fail("needs a body, and num_scan_inputs inputs after sequence_lens and the state");
  }
  const Ints directions = node.attributes.intsOr("directions", Ints(static_cast<size_t>(scanned)));
  if (std::ssize(directions) != scanned ||
      std::ranges::any_of(directions, [](int64_t direction) { return direction != 0 && direction != 1; })) {
    fail("attribute 'directions' must have a 0 or a 1 for each scanned input");
  }
  Builder builder(scope.graph(), node.name, {}, Section::Forward, OpId::None);
  const size_t first = inputs.size() - directions.size();
  const TensorType& type = builder.typeOf(inputs[first]);
  if (type.rank() < 2 || builder.shapeOf(inputs[0]) != Shape{type.shape[0]}) {
    fail("sequence_lens is {}, but must have a length for each sequence of {}",
         toString(builder.typeOf(inputs[0])), toString(type));
  }
  const Shape steps{type.shape[0], type.shape[1]};
  Ints positions(static_cast<size_t>(steps[1]));
  std::ranges::iota(positions, 0);
  const TensorId forwards = builder.expand(builder.constant(Array::of({steps[1]}, positions)), steps);
  // This also refuses a length that is out of range.
  const TensorId backwards = builder.addAs("sequence_lens", "ReverseSequence", {forwards, inputs[0]},
                                           {{"batch_axis", 0}, {"time_axis", 1}});
  const TensorId active =
      builder.add("Less", {backwards, builder.reshape(builder.cast(inputs[0], DType::Int64), {steps[0], 1})});
  const auto nameOf = [&](TensorId id) {
    scope.define(scope.graph()[id].name, id);
    return scope.graph()[id].name;
  };
  for (size_t index = 0; index < directions.size(); ++index) {
    const TensorId order = builder.add(
        "Where", {active, directions[index] == 1 ? backwards : forwards, builder.scalar(0, forwards)});
    node.inputs[first + index] = nameOf(
        builder.add("GatherND", {inputs[first + index], builder.reshape(order, {steps[0], steps[1], 1})},
                    {{"batch_dims", 1}}));
  }
  node.inputs[0].clear();
  node.inputs.push_back(nameOf(active));
  node.attributes.erase("directions");
  node.attributes.set("num_scan_inputs", scanned + 1);
  skipInactiveSteps(node, first - 1, scope.graph());
  return node;
}

} // namespace

DecodedNode scanOverBatch(ImportScope& scope, const DecodedNode& spelled) {
  if (spelled.inputs.empty()) {
    fail("has no input");
  }
  const DecodedNode node = spelled.inputs[0].empty() ? spelled : withoutLengths(scope, spelled);
  DecodedNode outer = node;
  outer.inputs.erase(outer.inputs.begin());
  outer.attributes = {{"num_scan_inputs", std::ssize(outer.inputs)}};

  DecodedNode inner = node;
  inner.name += "/Sequence";
  inner.inputs.clear();
  if (const Attribute* directions = node.attributes.find("directions")) {
    inner.attributes.erase("directions");
    inner.attributes.set("scan_input_directions", *directions);
  }
  inner.opset = outer.opset = unbatchedScanOpset;
  DecodedGraph batch{.declaredOutputs = std::vector<DeclaredType>(node.outputs.size())};
  for (size_t index = 0; index < outer.inputs.size(); ++index) {
    batch.values.push_back({.name = inner.inputs.emplace_back(fmt::format("{}/Input{}", inner.name, index))});
  }
  for (size_t index = 0; index < inner.outputs.size(); ++index) {
    inner.outputs[index] = batch.outputs.emplace_back(fmt::format("{}/Output{}", inner.name, index));
  }
  batch.nodes.push_back(std::move(inner));
  outer.graphs = {{"body", std::make_shared<const DecodedGraph>(std::move(batch))}};
  return outer;
}

} // namespace graphspec
