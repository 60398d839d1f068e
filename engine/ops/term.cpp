#include "engine/ops/term.hpp"

namespace graphspec::ops {

struct Term::Node {
  /// Unset until the node is built.
  TensorId tensor = TensorId::None;
  double number = 0;
  /// Empty for a tensor or a number.
  std::string_view type;
  std::vector<Term> operands;
  Attributes attributes;
};

Term::Term(TensorId tensor) : node_(std::make_shared<Node>(Node{.tensor = tensor})) {}

Term::Term(double number) : node_(std::make_shared<Node>(Node{.number = number})) {}

Term::Term(std::string_view type, std::vector<Term> operands, Attributes attributes)
    : node_(std::make_shared<Node>(
          Node{.type = type, .operands = std::move(operands), .attributes = std::move(attributes)})) {}

TensorId Term::build(Builder& builder, TensorId like) const {
  Node& node = *node_;
  if (node.tensor == TensorId::None) {
    std::vector<TensorId> inputs;
    inputs.reserve(node.operands.size());
    for (const Term& operand : node.operands) {
      inputs.push_back(operand.build(builder, like));
    }
    node.tensor = node.type.empty() ? builder.scalar(node.number, like)
                                    : builder.add(node.type, std::move(inputs), node.attributes);
  }
  return node.tensor;
}

Term operator-(const Term& a) { return call("Neg", a); }
Term operator+(const Term& a, const Term& b) { return {"Add", {a, b}}; }
Term operator-(const Term& a, const Term& b) { return {"Sub", {a, b}}; }
Term operator*(const Term& a, const Term& b) { return {"Mul", {a, b}}; }
Term operator/(const Term& a, const Term& b) { return {"Div", {a, b}}; }
Term operator<(const Term& a, const Term& b) { return {"Less", {a, b}}; }
Term operator>(const Term& a, const Term& b) { return {"Greater", {a, b}}; }
Term operator&(const Term& a, const Term& b) { return {"And", {a, b}}; }
Term equal(const Term& a, const Term& b) { return {"Equal", {a, b}}; }

Term where(const Term& condition, const Term& then, const Term& otherwise) {
  return {"Where", {condition, then, otherwise}};
}

Term call(std::string_view type, const Term& operand) { return {type, {operand}}; }

Term cast(const Term& operand, DType dtype) {
  return {"Cast", {operand}, {{"to", int64_t{std::to_underlying(dtype)}}}};
}

Symbols symbolsOf(const GradientBuilder& g) {
  return {.op = g, .x = g.input(0), .y = g.output(), .dy = g.outputGradient()};
}

void setGradient(GradientBuilder& g, size_t input, const Term& gradient) {
  if (g.needs(input)) {
    g.set(input, gradient.build(g, g.output()));
  }
}

void zeroGradient(GradientBuilder& g) { g.setNone(0); }

} // namespace graphspec::ops
