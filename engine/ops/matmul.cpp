#include "engine/ops/defined_results.hpp"
#include "engine/ops/families.hpp"
#include "engine/ops/layer.hpp"
#include "engine/ops/matrix.hpp"
#include "engine/ops/scalar_math.hpp"

#include <cmath>

namespace graphspec::ops {
namespace {

/// One side of a product, as a stack of matrices. A vector is one row on the left, and one column
/// on the right.
struct Factor {
  Shape batch;
  /// As stored, so before any transposition.
  int64_t storedRows = 1;
  int64_t storedColumns = 1;
  bool transposed = false;

  Factor(const OpContext& op, size_t side)
      : batch(op.inputShape(side)), transposed(op.attributes().flag(side == 0 ? "transA" : "transB")) {
    requireRank(op, side, transposed ? 2 : 1, maxRank);
    if (batch.size() == 1) {
      batch.insert(side == 0 ? batch.begin() : batch.end(), 1);
    }
    storedRows = batch[batch.size() - 2];
    storedColumns = batch.back();
    batch.resize(batch.size() - 2);
  }

  [[nodiscard]] int64_t rows() const { return transposed ? storedColumns : storedRows; }
  [[nodiscard]] int64_t columns() const { return transposed ? storedRows : storedColumns; }

  template <typename T> [[nodiscard]] Matrix<T> matrix(const Array& array, int64_t index) const {
    T* start = elementsOf<T>(array) + index * storedRows * storedColumns;
    return Matrix<T>{start, storedRows, storedColumns}.transposed(transposed);
  }
};

Shape stackOf(Shape batch, int64_t rows, int64_t columns) {
  batch.push_back(rows);
  batch.push_back(columns);
  return batch;
}

std::vector<TensorType> inferMatMul(const OpContext& op) {
  const DType dtype = requireSameTypes(op, Types::Numbers);
  const Factor lhs(op, 0);
  const Factor rhs(op, 1);
  if (lhs.columns() != rhs.rows()) {
    fail("cannot multiply shapes {} and {}: {} columns meet {} rows", toString(op.inputShape(0)),
         toString(op.inputShape(1)), lhs.columns(), rhs.rows());
  }
  Shape shape = broadcastShapes(lhs.batch, rhs.batch);
  if (op.inputType(0).rank() > 1) {
    shape.push_back(lhs.rows());
  }
  if (op.inputType(1).rank() > 1) {
    shape.push_back(rhs.columns());
  }
  return {{dtype, shape}};
}

template <typename T> void multiply(const KernelContext& call) {
  const Factor lhs(call, 0);
  const Factor rhs(call, 1);
  T* y = zeroed<T>(call.output());
  forEachBroadcast(broadcastShapes(lhs.batch, rhs.batch), lhs.batch, rhs.batch,
                   [&](int64_t index, int64_t left, int64_t right) {
                     addProduct(lhs.matrix<T>(call.input(0), left), rhs.matrix<T>(call.input(1), right),
                                {y + index * lhs.rows() * rhs.columns(), lhs.rows(), rhs.columns()});
                   });
}

void matMulKernel(const KernelContext& call) {
  compute<Types::Numbers>(call, call.output().dtype(),
                          []<typename T>(const KernelContext& wide) { multiply<T>(wide); });
}

/// The gradient of one side as a single op of type `type`, from that of the result and the other side.
/// A Gemm keeps `alpha`, but has no use for `beta`.
TensorId factorGradient(GradientBuilder& builder, std::string_view type, size_t side, TensorId dy,
                        TensorId other) {
  Attributes attributes = builder.attributes();
  attributes.erase("beta");
  if (type == "MatMul") {
    attributes.erase("alpha");
  }
  const bool ownFlag = attributes.flag(side == 0 ? "transA" : "transB");
  const bool otherFlag = attributes.flag(side == 0 ? "transB" : "transA");
  // The gradient of a transposed side is transposed too, which swaps and transposes its factors.
  const bool dyFirst = (side == 0) != ownFlag;
  attributes.set(dyFirst ? "transA" : "transB", int64_t{ownFlag});
  attributes.set(dyFirst ? "transB" : "transA", int64_t{otherFlag == ownFlag});
  return builder.addAs(side == 0 ? "LhsGrad" : "RhsGrad", type, {dyFirst ? dy : other, dyFirst ? other : dy},
                       std::move(attributes));
}

/// Sets the gradients of inputs 0 and 1, of any rank, from the gradient of their product.
void setMatMulGradients(GradientBuilder& builder, TensorId productGradient) {
  const Factor lhs(builder, 0);
  const Factor rhs(builder, 1);
  Shape lhsShape = stackOf(lhs.batch, lhs.storedRows, lhs.storedColumns);
  Shape dyShape = stackOf(broadcastShapes(lhs.batch, rhs.batch), lhs.rows(), rhs.columns());
  if (builder.needs(0)) {
    const TensorId dy = builder.reshape(productGradient, dyShape);
    const Shape rhsShape = stackOf(rhs.batch, rhs.storedRows, rhs.storedColumns);
    builder.set(0, factorGradient(builder, "MatMul", 0, dy, builder.reshape(builder.input(1), rhsShape)));
  }
  if (builder.needs(1)) {
    if (rhs.batch.empty() && !lhs.transposed) {
      // One product over the rows of all batches sums over them as well.
      const int64_t rows = elementCount(lhs.batch) * lhs.rows();
      lhsShape = {rows, lhs.columns()};
      dyShape = {rows, rhs.columns()};
    }
    const TensorId dy = builder.reshape(productGradient, dyShape);
    const TensorId gradient =
        factorGradient(builder, "MatMul", 1, dy, builder.reshape(builder.input(0), lhsShape));
    const bool isVector = builder.inputType(1).rank() == 1;
    builder.set(1, isVector ? builder.reshape(gradient, builder.inputShape(1)) : gradient);
  }
}

TensorId expandMatMul(Builder& builder, const OpContext& op) {
  std::vector<TensorId> inputs = op.op().inputs;
  for (size_t side = 0; side < inputs.size(); ++side) {
    if (Factor(op, side).transposed) {
      Ints permutation = axisRange(0, op.inputType(side).rank());
      std::swap(permutation[permutation.size() - 2], permutation.back());
      inputs[side] = builder.add("Transpose", {inputs[side]}, {{"perm", permutation}});
    }
  }
  return inputs == op.op().inputs ? TensorId::None : builder.add("MatMul", inputs);
}

void importGemm(OnnxNode& node) {
  if (node.opset < 7) {
    node.attributes.erase("broadcast");
  }
  const Tensor& lhs = node.builder.graph()[node.inputs[0]];
  if (node.opset < 29 && lhs.type.rank() != 2) {
    fail("input '{}' has shape {}, but must have rank 2 before opset 29", lhs.name, toString(lhs.type.shape));
  }
  if (lhs.type.rank() == 1) {
    node.attributes.erase("transA"); // It has no effect on a vector.
  }
}

std::vector<TensorType> inferGemm(const OpContext& op) {
  requireRank(op, 1, 2, 2);
  std::vector<TensorType> types = inferMatMul(op);
  requireBroadcastsTo(op, 2, types[0].shape);
  for (const std::string_view name : {"alpha", "beta"}) {
    const double factor = op.attributes().real(name);
    if (!isFloat(types[0].dtype) && (factor != std::trunc(factor) || std::abs(factor) >= 0x1p63)) {
      fail("attribute '{}' is {}, but must be an integer for {}", name, factor, toString(types[0].dtype));
    }
  }
  return types;
}

void gemmKernel(const KernelContext& call) {
  compute<Types::Numbers>(call, call.output().dtype(), []<typename T>(const KernelContext& wide) {
    const auto factor = [&](std::string_view name) {
      using Signed = std::conditional_t<std::is_integral_v<T>, int64_t, T>;
      return static_cast<T>(static_cast<Signed>(wide.attributes().real(name)));
    };
    const T alpha = factor("alpha");
    const T beta = factor("beta");
    multiply<T>(wide);
    // As in BLAS, a `beta` of 0 hides even a NaN.
    const Array addend = wide.hasInput(2) && beta != 0 ? wide.input(2) : Array::zeros({dtypeOf<T>});
    const T* c = elementsOf<T>(addend);
    T* y = elementsOf<T>(wide.output());
    forEachBroadcast(wide.outputShape(), addend.shape(), {}, [&](int64_t i, int64_t j, int64_t) {
      y[i] = plus(times(alpha, y[i]), times(beta, c[j]));
    });
  });
}

void gemmGradient(GradientBuilder& builder) {
  const TensorId dy = builder.outputGradient();
  if (builder.inputType(0).rank() == 2) {
    for (const size_t side : {0, 1}) {
      if (builder.needs(side)) {
        builder.set(side, factorGradient(builder, "Gemm", side, dy, builder.input(1 - side)));
      }
    }
  } else {
    setMatMulGradients(builder, scaled(builder, dy, builder.attributes().real("alpha")));
  }
  if (builder.needs(2)) {
    builder.set(2, scaled(builder, dy, builder.attributes().real("beta")));
  }
}

} // namespace

void addMatMulOps(OpRegistry& registry) {
  registry.add(
      {.name = "MatMul",
       .inputs = {2},
       .attributes = {internalAttribute("transA", 0), internalAttribute("transB", 0)},
       .isDefined = hasNoIntegerOverflow,
       .infer = inferMatMul,
       .kernel = matMulKernel,
       .gradient = [](GradientBuilder& builder) { setMatMulGradients(builder, builder.outputGradient()); },
       .expandForExport = expandMatMul});
  registry.add({.name = "Gemm",
                .inputs = {2, 3},
                .attributes = {attribute("alpha", 1.0), attribute("beta", 1.0), attribute("transA", 0),
                               attribute("transB", 0)},
                .isDefined = hasNoIntegerOverflow,
                .fromOnnx = importGemm,
                .infer = inferGemm,
                .kernel = gemmKernel,
                .gradient = gemmGradient});
}

} // namespace graphspec::ops
