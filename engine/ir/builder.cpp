#include "engine/ir/builder.hpp"

namespace graphspec {

Builder::Builder(Graph& graph, const Op& origin)
    : Builder(graph, origin.name, origin.annotations, origin.section, origin.id) {}

Builder::Builder(Graph& graph, std::string origin, Annotations annotations, Section section, OpId before)
    : graph_(&graph), origin_(std::move(origin)), annotations_(std::move(annotations)), section_(section),
      before_(before) {}

TensorId Builder::add(std::string_view type, std::vector<TensorId> inputs, Attributes attributes) {
  const std::string_view name = type.substr(type.rfind('.') + 1);
  const std::string role =
      name.contains(rolePrefix_) ? std::string(name) : fmt::format("{}{}", rolePrefix_, name);
  return addAs(role, type, std::move(inputs), std::move(attributes));
}

TensorId Builder::addAs(std::string_view role, std::string_view type, std::vector<TensorId> inputs,
                        Attributes attributes) {
  return addMany(role, type, std::move(inputs), std::move(attributes), 1)[0];
}

std::vector<TensorId> Builder::addMany(std::string_view role, std::string_view type,
                                       std::vector<TensorId> inputs, Attributes attributes, size_t outputs) {
  OpRequest request{.name = graph_->freshName(fmt::format("{}/{}", origin_, role)),
                    .def = &graph_->registry().get(type),
                    .inputs = std::move(inputs),
                    .attributes = std::move(attributes),
                    .annotations = annotations_,
                    .section = section_};
  request.outputs.push_back(request.name);
  for (size_t index = 1; index < outputs; ++index) {
    request.outputs.push_back(graph_->freshName(fmt::format("{}:{}", request.name, index)));
  }
  return (*graph_)[graph_->addOp(std::move(request), before_)].outputs;
}

TensorId Builder::constant(Array value, std::string_view role) {
  return graph_->addValue(graph_->freshName(fmt::format("{}/{}", origin_, role)), TensorKind::Constant,
                          std::move(value));
}

TensorId Builder::scalar(double value, TensorId like) {
  return constant(Array::filled({.dtype = typeOf(like).dtype}, value));
}

TensorId Builder::reshape(TensorId input, const Shape& shape) {
  return shapeOf(input) == shape ? input : add("Reshape", {input}, {{"shape", shape}, {"allowzero", 1}});
}

TensorId Builder::expand(TensorId input, const Shape& shape) {
  return shapeOf(input) == shape ? input : add("Expand", {input}, {{"shape", shape}});
}

TensorId Builder::cast(TensorId input, DType dtype) {
  return typeOf(input).dtype == dtype ? input
                                      : add("Cast", {input}, {{"to", int64_t{std::to_underlying(dtype)}}});
}

GradientBuilder::GradientBuilder(Graph& graph, const Op& forward, std::vector<TensorId> outputGradients,
                                 std::vector<bool> needed)
    : Builder(graph, forward.name, forward.annotations, Section::Backward, OpId::None),
      OpContext(graph, forward), outputGradients_(std::move(outputGradients)), needed_(std::move(needed)),
      results_(forward.inputs.size()) {
  setRolePrefix("Grad");
}

void GradientBuilder::set(size_t index, TensorId gradient) {
  const Shape& shape = inputShape(index);
  const Shape& broadcast = shapeOf(gradient);
  ensure(broadcastShapes(shape, broadcast) == broadcast,
         "a gradient has its input's shape, or a broadcast of it");
  const size_t lead = broadcast.size() - shape.size();
  Ints axes;
  for (size_t axis = 0; axis < broadcast.size(); ++axis) {
    if (broadcast[axis] != (axis < lead ? 1 : shape[axis - lead])) {
      axes.push_back(static_cast<int64_t>(axis));
    }
  }
  if (!axes.empty()) {
    gradient = add("ReduceSum", {gradient}, {{"axes", axes}, {"keepdims", int64_t{lead == 0}}});
  }
  results_[index] = cast(reshape(gradient, shape), inputType(index).dtype);
}

void GradientBuilder::setNone(size_t index) { results_[index] = TensorId::None; }

} // namespace graphspec
