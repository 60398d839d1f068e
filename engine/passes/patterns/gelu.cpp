#include "engine/passes/patterns/patterns.hpp"

#include <cmath>
#include <numbers>

// gelu(x) = x/2 * (1 + erf(x / sqrt(2))), or x/2 * (1 + tanh(sqrt(2/pi) * (x + 0.044715 x^3))).
// Exporters bracket the products in many ways, so each is flattened before it is compared.
namespace graphspec::passes {
namespace {

/// No product in either form has more ops.
constexpr int maxProductOps = 4;

struct Product {
  double coefficient = 1;
  std::vector<TensorId> factors;
};

/// Constants may be rounded to the tensor's type, and are often floats in a model of doubles.
double constantRounding(DType dtype) {
  return dtype == DType::BFloat16 ? 0x1p-8 : dtype == DType::Float16 ? 0x1p-10 : 0x1p-21;
}

class GeluMatcher {
public:
  GeluMatcher(const Rewriter& rewriter, double tolerance) : rewriter_(rewriter), tolerance_(tolerance) {}

  /// The input and the `approximate` attribute of the Gelu that `op` ends.
  [[nodiscard]] std::optional<std::pair<TensorId, std::string>> match(const Op& op) const {
    const Product outer = flatten(op.inputs);
    for (size_t side = 0; near(outer.coefficient, 0.5) && outer.factors.size() == 2 && side < 2; ++side) {
      const TensorId x = outer.factors[side];
      const Op* sum = rewriter_.soleProducer(outer.factors[1 - side], "Add");
      if (sum == nullptr ||
          (rewriter_.scalar(sum->inputs[0]) != 1 && rewriter_.scalar(sum->inputs[1]) != 1)) {
        continue;
      }
      const TensorId curve = sum->inputs[rewriter_.scalar(sum->inputs[1]) == 1 ? 0 : 1];
      if (const Op* erf = rewriter_.soleProducer(curve, "Erf");
          erf != nullptr && isProduct(erf->inputs[0], 1 / std::numbers::sqrt2, {x})) {
        return std::pair(x, "none");
      }
      if (const Op* tanh = rewriter_.soleProducer(curve, "Tanh");
          tanh != nullptr && isCubic(tanh->inputs[0], x)) {
        return std::pair(x, "tanh");
      }
    }
    return std::nullopt;
  }

private:
  [[nodiscard]] bool near(double value, double wanted) const {
    return std::abs(value - wanted) <= tolerance_ * wanted;
  }

  [[nodiscard]] Product flatten(std::vector<TensorId> pending) const {
    Product product;
    for (int budget = maxProductOps; !pending.empty();) {
      const TensorId id = pending.back();
      pending.pop_back();
      const Op* multiply = budget > 0 ? rewriter_.soleProducer(id, "Mul") : nullptr;
      const Op* divide = budget > 0 ? rewriter_.soleProducer(id, "Div") : nullptr;
      const Op* power = rewriter_.soleProducer(id, "Pow");
      if (const std::optional<double> value = rewriter_.scalar(id)) {
        product.coefficient *= *value;
      } else if (multiply != nullptr) {
        pending.append_range(multiply->inputs);
        --budget;
      } else if (divide != nullptr && rewriter_.scalar(divide->inputs[1])) {
        product.coefficient /= *rewriter_.scalar(divide->inputs[1]);
        pending.push_back(divide->inputs[0]);
        --budget;
      } else if (power != nullptr && rewriter_.scalar(power->inputs[1]) == 3) {
        product.factors.insert(product.factors.end(), 3, power->inputs[0]);
      } else {
        product.factors.push_back(id);
      }
    }
    return product;
  }

  [[nodiscard]] bool isProduct(TensorId id, double coefficient, const std::vector<TensorId>& factors) const {
    const Product product = flatten({id});
    return near(product.coefficient, coefficient) && product.factors == factors;
  }

  [[nodiscard]] bool isCubic(TensorId id, TensorId x) const {
    const Product scaled = flatten({id});
    const Op* sum = scaled.factors.size() == 1 ? rewriter_.soleProducer(scaled.factors[0], "Add") : nullptr;
    return sum != nullptr && near(scaled.coefficient, std::numbers::sqrt2 * std::numbers::inv_sqrtpi) &&
           std::ranges::contains(sum->inputs, x) && isProduct(otherInput(*sum, x), 0.044715, {x, x, x});
  }

  const Rewriter& rewriter_;
  double tolerance_;
};

} // namespace

void fuseGelu(Rewriter& rewriter, const Op& op) {
  const TensorType& type = rewriter.typeOf(op.outputs[0]);
  if (!op.is("Mul") || !isFloat(type.dtype)) {
    return;
  }
  const auto match = GeluMatcher(rewriter, constantRounding(type.dtype)).match(op);
  if (!match) {
    // Constants this close were meant to be Gelu's.
    constexpr double sloppy = 0.02;
    if (rewriter.wantsRemarks() && GeluMatcher(rewriter, sloppy).match(op)) {
      rewriter.refuse(op, "{} ends a formula like Gelu's, but a constant is off by more than rounding",
                      op.name);
    }
  } else if (rewriter.typeOf(match->first) != type) {
    rewriter.refuse(op, "{} ends Gelu's formula, but a constant broadcasts the result", op.name);
  } else {
    rewriter.apply(match->second == "tanh" ? "gelu/tanh" : "gelu/erf", op, [&] {
      rewriter.replace(
          op, Builder(rewriter.graph(), op).add("Gelu", {match->first}, {{"approximate", match->second}}));
    });
  }
}

} // namespace graphspec::passes
