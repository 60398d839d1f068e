#pragma once

#include "engine/ir/builder.hpp"

#include <memory>

namespace graphspec::ops {

/// A formula over tensors, such as `dy * (1 - y * y)`. It adds no op until it is built, and then
/// adds them from left to right, whatever order C++ evaluated the operands in.
class Term {
public:
  Term(TensorId tensor);
  Term(double number);
  /// The output of an op of that type.
  Term(std::string_view type, std::vector<Term> operands, Attributes attributes = {});

  /// Numbers take the element type of `like`. A part that is used again is built only once.
  TensorId build(Builder& builder, TensorId like) const;

private:
  struct Node;
  std::shared_ptr<Node> node_;
};

[[nodiscard]] Term operator-(const Term& a);
[[nodiscard]] Term operator+(const Term& a, const Term& b);
[[nodiscard]] Term operator-(const Term& a, const Term& b);
[[nodiscard]] Term operator*(const Term& a, const Term& b);
[[nodiscard]] Term operator/(const Term& a, const Term& b);
[[nodiscard]] Term operator<(const Term& a, const Term& b);
[[nodiscard]] Term operator>(const Term& a, const Term& b);
[[nodiscard]] Term operator&(const Term& a, const Term& b);
[[nodiscard]] Term equal(const Term& a, const Term& b);
[[nodiscard]] Term where(const Term& condition, const Term& then, const Term& otherwise);
[[nodiscard]] Term call(std::string_view type, const Term& operand);
[[nodiscard]] Term cast(const Term& operand, DType dtype);

/// What the derivative of y = f(x) is written in. `dy` is the gradient of y.
struct Symbols {
  const OpContext& op;
  Term x;
  Term y;
  Term dy;

  [[nodiscard]] Term input(size_t index) const { return op.op().inputs[index]; }
  [[nodiscard]] double real(std::string_view attribute) const { return op.attributes().real(attribute); }
};

[[nodiscard]] Symbols symbolsOf(const GradientBuilder& g);

/// Builds `gradient` for that input, if the input needs one.
void setGradient(GradientBuilder& g, size_t input, const Term& gradient);

/// The gradient of an op that is constant wherever it is continuous.
void zeroGradient(GradientBuilder& g);

} // namespace graphspec::ops
