// Einsum, as a series of batched matrix products of two factors each.

#include "engine/ops/defined_results.hpp"
#include "engine/ops/equation.hpp"
#include "engine/ops/families.hpp"
#include "engine/ops/layer.hpp"
#include "engine/ops/matrix.hpp"
#include "engine/ops/scalar_math.hpp"

namespace graphspec::ops {
namespace {

/// A tensor with a letter for each axis. A repeated letter reads a diagonal.
struct EinsumFactor {
  Array array;
  std::string letters;
};

/// The letters, once each, that pass the test.
std::string lettersWhere(std::string_view letters, const std::function<bool(char)>& test) {
  std::string kept;
  for (const char letter : letters) {
    if (!kept.contains(letter) && test(letter)) {
      kept += letter;
    }
  }
  return kept;
}

/// The letters of the axes that are not broadcast.
std::string withoutUnitAxes(std::string_view letters, const Shape& shape) {
  std::string kept;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    kept.append(shape[axis] == 1 ? 0 : 1, letters[axis]);
  }
  return kept;
}

template <typename T> class Contraction {
public:
  explicit Contraction(const KernelContext& call) : equation_(call) {
    countUses(equation_.output, 1);
    for (size_t index = 0; index < call.inputCount(); ++index) {
      factors_.push_back(
          {call.input(index), withoutUnitAxes(equation_.inputs[index], call.inputShape(index))});
      countUses(factors_.back().letters, 1);
    }
  }

  /// Each step joins the two factors that give the smallest product.
  Array run() {
    while (factors_.size() > 1) {
      const auto [first, second] = cheapestPair();
      const EinsumFactor rhs = take(second);
      const EinsumFactor lhs = take(first);
      factors_.push_back(multiply(lhs, rhs));
      countUses(factors_.back().letters, 1);
    }
    return arrange(factors_[0], equation_.output);
  }

private:
  void countUses(std::string_view letters, int change) {
    for (const char letter : lettersWhere(letters, [](char) { return true; })) {
      uses_[letter] += change;
    }
  }

  std::pair<size_t, size_t> cheapestPair() {
    // Searching all of very many factors at each step would be cubic.
    constexpr size_t candidates = 12;
    const size_t start = factors_.size() - std::min(candidates, factors_.size());
    std::pair best(start, start + 1);
    double least = std::numeric_limits<double>::infinity();
    for (size_t first = start; first < factors_.size(); ++first) {
      for (size_t second = first + 1; second < factors_.size(); ++second) {
        if (const double size = productSize(factors_[first].letters, factors_[second].letters);
            size < least) {
          least = size;
          best = {first, second};
        }
      }
    }
    return best;
  }

  EinsumFactor take(size_t index) {
    EinsumFactor factor = std::move(factors_[index]);
    factors_.erase(factors_.begin() + static_cast<ptrdiff_t>(index));
    countUses(factor.letters, -1);
    return factor;
  }

  /// Of two factors that have not been taken yet. A double cannot overflow.
  double productSize(const std::string& lhs, const std::string& rhs) {
    const auto survives = [&](char letter) {
      return uses_[letter] > int{lhs.contains(letter)} + int{rhs.contains(letter)};
    };
    return std::ranges::fold_left(
        equation_.shapeOf(lettersWhere(lhs + rhs, survives)), 1.0,
        [](double size, int64_t length) { return size * static_cast<double>(length); });
  }

  [[nodiscard]] int64_t sizeOf(std::string_view letters) const {
    return elementCount(equation_.shapeOf(letters));
  }

  /// The factor with its axes in this order, summed over the others.
  [[nodiscard]] Array arrange(const EinsumFactor& factor, const std::string& order) const {
    if (order == factor.letters) {
      return factor.array;
    }
    const std::string all = lettersWhere(order + factor.letters, [](char) { return true; });
    const Ints strides = Layout::dense(equation_.shapeOf(factor.letters)).strides;
    Layout from{.shape = equation_.shapeOf(all), .strides = Ints(all.size())};
    for (size_t axis = 0; axis < strides.size(); ++axis) {
      from.strides[all.find(factor.letters[axis])] += strides[axis];
    }
    Layout to{.shape = from.shape, .strides = Layout::dense(equation_.shapeOf(order)).strides};
    to.strides.resize(all.size());

    if (all == order) {
      Array moved = Array::allocate({dtypeOf<T>, {sizeOf(order)}});
      copyElements(factor.array.data(), from, moved.data(), to, sizeof(T));
      return moved;
    }
    const Array totals = Array::zeros({dtypeOf<Total<T>>, {sizeOf(order)}});
    auto* sums = elementsOf<Total<T>>(totals);
    const T* terms = elementsOf<T>(factor.array);
    forEachRow(std::array{from, to}, [&](const auto at, const auto step, int64_t length) {
      for (int64_t i = 0; i < length; ++i) {
        Total<T>& sum = sums[at[1] + i * step[1]];
        sum = plus(sum, Total<T>{terms[at[0] + i * step[0]]});
      }
    });
    return totals.cast(dtypeOf<T>);
  }

  EinsumFactor multiply(const EinsumFactor& lhs, const EinsumFactor& rhs) {
    const auto select = [&](const EinsumFactor& own, const EinsumFactor& other, bool shared, bool survives) {
      return lettersWhere(own.letters, [&](char letter) {
        return other.letters.contains(letter) == shared && (uses_[letter] > 0) == survives;
      });
    };
    const std::string batch = select(lhs, rhs, true, true);
    const std::string inner = select(lhs, rhs, true, false);
    const std::string down = select(lhs, rhs, false, true);
    const std::string across = select(rhs, lhs, false, true);
    const Array left = arrange(lhs, batch + down + inner);
    const Array right = arrange(rhs, batch + inner + across);
    const Array product = Array::zeros({dtypeOf<T>, {sizeOf(batch + down + across)}});
    const int64_t rows = sizeOf(down);
    const int64_t depth = sizeOf(inner);
    const int64_t columns = sizeOf(across);
    for (int64_t index = 0, count = sizeOf(batch); index < count; ++index) {
      T* a = elementsOf<T>(left) + index * rows * depth;
      T* b = elementsOf<T>(right) + index * depth * columns;
      T* sum = elementsOf<T>(product) + index * rows * columns;
      if (rows == 1 && columns == 1) {
        // Packing would cost far more than a dot product does.
        Total<T> total = 0;
        for (int64_t k = 0; k < depth; ++k) {
          total = plus(total, Total<T>{times(a[k], b[k])});
        }
        *sum = static_cast<T>(total);
      } else {
        addProduct<T>({a, rows, depth}, {b, depth, columns}, {sum, rows, columns});
      }
    }
    return {product, batch + down + across};
  }

  Equation equation_;
  std::vector<EinsumFactor> factors_;
  /// For each letter, how many of the output and the remaining factors have it.
  std::map<char, int> uses_;
};

std::vector<TensorType> inferEinsum(const OpContext& op) {
  const DType dtype = requireSameTypes(op, Types::Numbers);
  const Equation equation(op);
  return {{dtype, equation.shapeOf(equation.output)}};
}

void einsumKernel(const KernelContext& call) {
  compute<Types::Numbers>(call, call.output().dtype(), []<typename T>(const KernelContext& wide) {
    wide.output().assign(Contraction<T>(wide).run());
  });
}

/// An Einsum of the output's gradient and the other inputs. Ones supply an axis that none of them
/// has, and an identity matrix puts a diagonal back.
TensorId einsumInputGradient(GradientBuilder& builder, size_t input) {
  Equation equation(builder);
  const TensorId dy = builder.outputGradient();
  std::vector<TensorId> factors;
  std::string terms;
  std::string supplied;
  const auto multiplyBy = [&](TensorId factor, const std::string& letters) {
    terms += (factors.empty() ? "" : ",") + letters;
    supplied += withoutUnitAxes(letters, builder.shapeOf(factor));
    factors.push_back(factor);
  };
  const auto ones = [&](const std::string& letters) {
    return builder.expand(builder.scalar(1, dy), equation.shapeOf(letters));
  };

  multiplyBy(dy, equation.output);
  for (size_t other = 0; other < builder.inputCount(); ++other) {
    if (other != input) {
      multiplyBy(builder.input(other), equation.inputs[other]);
    }
  }
  std::string result;
  for (const char letter : withoutUnitAxes(equation.inputs[input], builder.inputShape(input))) {
    if (result.contains(letter)) {
      const std::string pair{letter, equation.addLetter(equation.lengths[letter])};
      multiplyBy(builder.add("EyeLike", {ones(pair)}), pair);
      result += pair.back();
      continue;
    }
    if (!supplied.contains(letter)) {
      multiplyBy(ones({letter}), {letter});
    }
    result += letter;
  }
  const TensorId gradient = builder.add("Einsum", std::move(factors), {{"equation", terms + "->" + result}});
  return builder.reshape(gradient, builder.inputShape(input));
}

void einsumGradient(GradientBuilder& builder) {
  for (size_t input = 0; input < builder.inputCount(); ++input) {
    if (builder.needs(input)) {
      builder.set(input, einsumInputGradient(builder, input));
    }
  }
}

} // namespace

void addEinsumOp(OpRegistry& registry) {
  registry.add({.name = "Einsum",
                .since = 12,
                .inputs = {1, Arity::many},
                .attributes = {attribute("equation", AttributeKind::String)},
                .isDefined = hasNoIntegerOverflow,
                .infer = inferEinsum,
                .kernel = einsumKernel,
                .gradient = einsumGradient});
}

} // namespace graphspec::ops
