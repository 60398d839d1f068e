#include "runner/fuzz/any_op.hpp"
#include "runner/fuzz/motifs.hpp"

namespace graphspec::runner::fuzz {
namespace {

void anyOp(Pen& pen) {
  const Catalogue& catalogue = pen.sketch.catalogue;
  for (int64_t count = pen.dice.between(1, 2); count > 0; --count) {
    tryAnyCall(pen.sketch, catalogue.signatures[pen.dice.pick(catalogue.drawable)]);
  }
}

/// Draws the last few steps again. On the same inputs they are duplicates, and on others a repeat.
void echo(Pen& pen) {
  const std::vector<Sketch::Step>& all = pen.sketch.steps();
  const std::vector steps(all.end() - std::min(pen.dice.between(1, 7), std::ssize(all)), all.end());
  const bool duplicates = pen.dice.chance(0.4);
  for (int64_t count = duplicates ? 1 : pen.dice.between(1, 3); count > 0; --count) {
    std::map<Ref, Ref> copies{{nullptr, nullptr}};
    for (const auto& [original, results] : steps) {
      Call call = original;
      for (Ref& input : call.inputs) {
        if (!duplicates && !copies.contains(input) && input->role != Role::Constant &&
            isFloat(input->dtype())) {
          const Ref other =
              pen.sketch.pick([&](const Drawn& tensor) { return tensor.type() == input->type(); });
          copies[input] = other != nullptr && other != input ? other : pen.parameter(input->shape(), input);
        }
        input = copies.try_emplace(input, input).first->second;
      }
      pen.add(std::move(call));
      for (size_t index = 0; index < results.size(); ++index) {
        copies[results[index]] = pen.sketch.steps().back().results[index];
      }
    }
  }
}

/// Layers that are long enough to be worth outlining. Their near miss is the same ops, wired anew.
void stackOfLayers(Pen& pen) {
  struct Recipe {
    std::string_view binary;
    std::string_view squash;
    /// Which of the layer's earlier tensors joins the latest.
    int64_t other;
  };
  std::vector<Recipe> layer;
  for (int64_t index = 0, length = pen.dice.between(3, 4); index < length; ++index) {
    layer.push_back({pen.dice.pick<std::string_view>({"Add", "Sub", "Mul"}),
                     pen.dice.pick<std::string_view>({"Sin", "Cos", "Tanh"}),
                     pen.dice.between(0, 2 * index)});
  }
  Ref x = pen.start(1, 3);
  for (int count = 0; count < 3; ++count) {
    std::vector values{x};
    for (const auto& [binary, squash, other] : layer) {
      values.push_back(pen(squash, {values.back()}));
      const Ref joined = pen.dice.chance(0.1) ? pen.dice.pick(values) : values[other];
      values.push_back(pen(binary, {values.back(), joined}));
    }
    x = values.back();
  }
}

/// Its gradient is a sum of many parts.
void sharedWeight(Pen& pen) {
  Ref x = pen.start(1, 3);
  const bool multiplies = pen.dice.chance(0.4);
  const int64_t width = sizeOf(x, -1);
  const Ref w = pen.parameter(multiplies && width <= 32 ? Shape{width, width} : Shape{width}, x, {-0.7, 0.7});
  for (int64_t count = pen.dice.between(2, 5); count > 0; --count) {
    x = pen.perhapsActivation(pen(w->rank() == 2 ? "MatMul" : pen.dice.chance(0.5) ? "Mul" : "Add", {x, w}));
  }
}

DecodedNode bodyNode(std::string_view type, Strings inputs, const std::string& output) {
  return {.name = output,
          .type = std::string(type),
          .domain = std::string(onnxDomain),
          .inputs = std::move(inputs),
          .outputs = {output}};
}

/// A subgraph that computes `name` from `carried` and a tensor of the model.
DecodedGraph drawBody(Pen& pen, const std::string& name, const std::string& carried, Ref captured) {
  const auto first = pen.dice.pick<std::string_view>({"Identity", "Neg", "Relu", "Tanh"});
  const auto second = pen.dice.pick<std::string_view>({"Add", "Sub", "Mul"});
  DecodedGraph body{.nodes = {bodyNode(first, {carried}, name + "a")}, .outputs = {name}};
  body.nodes.push_back(pen.dice.chance(0.8) ? bodyNode(second, {name + "a", captured->name}, name)
                                            : bodyNode("Identity", {name + "a"}, name));
  body.declaredOutputs.resize(1);
  return body;
}

void branches(Pen& pen) {
  const Ref x = pen.start(1, 3);
  const Array truth = pen.sketch.drawValues({DType::Bool});
  Call call{.signature = &pen.signature("If"),
            .inputs = {pen.dice.chance(0.5) ? pen.sketch.input(truth) : pen.sketch.constant(truth)},
            .captures = {x}};
  for (const std::string side : {"then", "else"}) {
    const std::string name = fmt::format("{}{}", side, pen.sketch.steps().size());
    call.graphs[side + "_branch"] = std::make_shared<DecodedGraph>(drawBody(pen, name, x->name, x));
  }
  pen.perhapsActivation(pen.add(std::move(call)));
}

void repetition(Pen& pen) {
  const Ref x = pen.start(1, 3);
  const std::string name = fmt::format("loop{}", pen.sketch.steps().size());
  DecodedGraph body = drawBody(pen, name, name + "v", x);
  body.values = {{name + "i", DType::Int64, dimsOf({}), true},
                 {name + "c", DType::Bool, dimsOf({}), true},
                 {name + "v", x->dtype(), dimsOf(x->shape()), true}};
  body.nodes.push_back(bodyNode("Identity", {name + "c"}, name + "go"));
  body.outputs.insert(body.outputs.begin(), name + "go");
  body.declaredOutputs.resize(2);
  pen.perhapsActivation(
      pen.add({.signature = &pen.signature("Loop"),
               .inputs = {pen.sketch.constant(pen.sketch.drawValues({DType::Int64}, {0, 3})),
                          pen.sketch.constant(Array::filled({DType::Bool}, 1)), x},
               .graphs = {{"body", std::make_shared<DecodedGraph>(std::move(body))}},
               .captures = {x}}));
}

} // namespace

std::vector<Motif> structureMotifs() {
  return {{anyOp, 40}, {echo, 9}, {stackOfLayers}, {sharedWeight, 3}, {branches}, {repetition}};
}

} // namespace graphspec::runner::fuzz
