// Det, and the cofactors that are its gradient.

#include "engine/ops/doubles.hpp"
#include "engine/ops/families.hpp"
#include "engine/ops/layer.hpp"
#include "engine/ops/matrix.hpp"
#include "engine/ops/widened_gradient.hpp"

#include <cmath>

namespace graphspec::ops {
namespace {

using Square = Matrix<double>;

void swapRows(const Square& matrix, int64_t first, int64_t second) {
  for (int64_t column = 0; column < matrix.columns; ++column) {
    std::swap(matrix[first, column], matrix[second, column]);
  }
}

void subtractRow(const Square& matrix, int64_t row, double factor, int64_t from) {
  for (int64_t column = 0; column < matrix.columns; ++column) {
    matrix[from, column] -= factor * matrix[row, column];
  }
}

/// The row and column of the largest element, or of a NaN, from `first` on along both axes.
std::pair<int64_t, int64_t> findPivot(const Square& a, int64_t first) {
  std::pair pivot(first, first);
  double largest = 0;
  for (int64_t row = first; row < a.rows; ++row) {
    for (int64_t column = first; column < a.columns; ++column) {
      if (const double size = std::abs(a[row, column]); size > largest || std::isnan(size)) {
        largest = size;
        pivot = {row, column};
      }
    }
  }
  return pivot;
}

/// Gaussian elimination with complete pivoting, which leaves the pivots on the diagonal of `a`.
/// Its row operations also go to the rows of `left`, and its column operations to the rows of
/// `right`; both may have no columns. Returns the sign of the exchanges.
double eliminate(const Square& a, const Square& left, const Square& right) {
  double sign = 1;
  for (int64_t k = 0; k < a.rows; ++k) {
    const auto [row, column] = findPivot(a, k);
    swapRows(a, k, row);
    swapRows(left, k, row);
    swapRows(a.transposed(), k, column);
    swapRows(right, k, column);
    sign *= (row == k) == (column == k) ? 1 : -1;
    const double pivot = a[k, k];
    for (int64_t other = k + 1; other < a.rows && pivot != 0; ++other) {
      const double factor = a[other, k] / pivot;
      subtractRow(a.columnRange(k + 1, a.columns - k - 1), k, factor, other);
      subtractRow(left, k, factor, other);
      subtractRow(right, k, a[k, other] / pivot, other);
    }
  }
  return sign;
}

/// The exponent is kept apart, so that only a result that is out of range overflows.
double pivotProduct(const Square& a, std::optional<int64_t> without = std::nullopt) {
  double mantissa = 1;
  int exponent = 0;
  for (int64_t k = 0; k < a.rows; ++k) {
    int shift = 0;
    mantissa = std::frexp(mantissa * (k == without ? 1 : a[k, k]), &shift);
    exponent += shift;
  }
  return std::ldexp(mantissa, exponent);
}

std::vector<TensorType> inferDet(const OpContext& op) {
  requireRank(op, 0, 2, maxRank);
  Shape shape = op.inputShape(0);
  shape.back() = shape[shape.size() - 2];
  requireShape(op, 0, shape);
  shape.resize(shape.size() - 2);
  return {{requireSameTypes(op, Types::Floats), shape}};
}

void detKernel(const KernelContext& call) {
  const int64_t size = call.inputShape(0).back();
  Reals x = call.input(0).toDoubles();
  Reals y(call.output().elements());
  for (int64_t index = 0; index < std::ssize(y); ++index) {
    const Square a{x.data() + index * size * size, size, size};
    const double sign = eliminate(a, {}, {});
    y[index] = sign * pivotProduct(a);
  }
  store(y, call.output());
}

Reals identityMatrix(int64_t size) {
  Reals elements(size * size);
  for (int64_t k = 0; k < size; ++k) {
    elements[k * size + k] = 1;
  }
  return elements;
}

/// With `L A R' = D` diagonal, the cofactors of A are `L' C R` up to sign, where C has those of D.
/// Unlike `det(A) * inverse(A)'`, this holds for a singular matrix too.
void cofactorsKernel(const KernelContext& call) {
  const int64_t size = call.inputShape(0).back();
  Reals x = call.input(0).toDoubles();
  Reals y(x.size());
  for (int64_t start = 0; start < std::ssize(x); start += size * size) {
    Reals leftElements = identityMatrix(size);
    Reals rightElements = leftElements;
    const Square a{&x[start], size, size};
    const Square left{leftElements.data(), size, size};
    const Square right{rightElements.data(), size, size};
    const double sign = eliminate(a, left, right);
    for (int64_t k = 0; k < size; ++k) {
      const double cofactor = sign * pivotProduct(a, k);
      std::ranges::for_each(std::span(&right[k, 0], size), [&](double& element) { element *= cofactor; });
    }
    addProduct(left.transposed(), right, {&y[start], size, size});
  }
  store(y, call.output());
}

void detGradient(GradientBuilder& builder) {
  Shape shape = builder.outputShape();
  shape.resize(shape.size() + 2, 1);
  const TensorId dy = builder.reshape(builder.outputGradient(), shape);
  builder.set(0, builder.add("Mul", {dy, builder.add("Cofactors", {builder.input(0)})}));
}

} // namespace

void addDeterminantOps(OpRegistry& registry) {
  registry.add({.name = "Det",
                .since = 11,
                .infer = inferDet,
                .kernel = detKernel,
                .gradient = buildWidenedGradient<detGradient>});
  registry.add({.name = "Cofactors",
                .domain = graphspecDomain,
                .infer =
                    [](const OpContext& op) {
                      inferDet(op);
                      return std::vector{op.inputType(0)};
                    },
                .kernel = cofactorsKernel});
}

} // namespace graphspec::ops
