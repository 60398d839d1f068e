#pragma once

#include "engine/ops/define.hpp"
#include "engine/ops/term.hpp"
#include "engine/ops/widened_gradient.hpp"

#include <array>

// Defines an elementwise op from a formula and a derivative, both lambdas without captures.
//
// A formula takes one element of each input and then the op's numeric attributes, in the order of
// their declaration. It returns the output's element, which is of the same type or bool.
// A derivative takes `Symbols` and returns a `Term`, or for two inputs a pair of them.
namespace graphspec::ops {

/// The values of an op's numeric attributes. Integers are flags.
using Parameters = std::array<double, 2>;

/// A run of output elements, and where their operands lie.
struct Row {
  void* output;
  std::array<const void*, 2> inputs;
  std::array<int64_t, 2> strides;
  int64_t length;
  Parameters parameters;
};

/// A formula compiled for each compute type that it allows. Integers fall back on double.
struct RowKernels {
  void (*onFloat)(const Row&) = nullptr;
  void (*onDouble)(const Row&) = nullptr;
  void (*onSigned)(const Row&) = nullptr;
  void (*onUnsigned)(const Row&) = nullptr;
  bool givesBool = false;
};

/// Broadcasts one or two inputs to the output's shape and applies a formula to them, in the
/// compute type of `dtype`. The output may be one of the inputs.
void mapElements(const RowKernels& kernels, DType dtype, std::span<const Array> inputs, const Array& output,
                 const Parameters& parameters = {});
/// The same for a whole call, in the type of its first input.
void mapElements(const RowKernels& kernels, const KernelContext& call);

/// The shape that all inputs broadcast to.
[[nodiscard]] Shape broadcastInputs(const OpContext& op);

template <Types Allowed, bool GivesBool = false> std::vector<TensorType> inferBroadcast(const OpContext& op) {
  const DType dtype = requireSameTypes(op, Allowed);
  return {{.dtype = GivesBool ? DType::Bool : dtype, .shape = broadcastInputs(op)}};
}

/// Converts the attributes `broadcast` and `axis`, which opset 7 removed.
void fromEarlyOpset(OnnxNode& node);

namespace detail {

template <typename T, typename Formula>
auto evaluate(const Formula& formula, const std::array<T, 2>& parameters, auto... operands) {
  if constexpr (std::is_invocable_v<Formula, decltype(operands)...>) {
    return formula(operands...);
  } else if constexpr (std::is_invocable_v<Formula, decltype(operands)..., T>) {
    return formula(operands..., parameters[0]);
  } else {
    return formula(operands..., parameters[0], parameters[1]);
  }
}

template <typename T, size_t Inputs, typename Formula>
auto element(const Row& row, const std::array<T, 2>& parameters, int64_t index) {
  const auto operand = [&](size_t k) { return static_cast<const T*>(row.inputs[k])[index * row.strides[k]]; };
  if constexpr (Inputs == 1) {
    return evaluate(Formula{}, parameters, operand(0));
  } else {
    return evaluate(Formula{}, parameters, operand(0), operand(1));
  }
}

template <typename T, size_t Inputs, typename Formula>
using Result = decltype(element<T, Inputs, Formula>({}, {}, 0));

template <typename T, size_t Inputs, typename Formula> void mapRow(const Row& row) {
  using Output = Result<T, Inputs, Formula>;
  static_assert(std::is_same_v<Output, T> || std::is_same_v<Output, bool>);
  const std::array parameters{static_cast<T>(row.parameters[0]), static_cast<T>(row.parameters[1])};
  for (int64_t index = 0; index < row.length; ++index) {
    static_cast<Output*>(row.output)[index] = element<T, Inputs, Formula>(row, parameters, index);
  }
}

template <typename Derivative> void differentiate(GradientBuilder& g) {
  const auto gradients = Derivative{}(symbolsOf(g));
  if constexpr (std::is_same_v<decltype(gradients), const Term>) {
    setGradient(g, 0, gradients);
  } else {
    setGradient(g, 0, gradients.first);
    setGradient(g, 1, gradients.second);
  }
}

/// Fills in whatever `def` leaves open.
[[nodiscard]] OpDef complete(OpDef def, size_t inputs, decltype(OpDef::infer) infer,
                             decltype(OpDef::kernel) kernel, decltype(OpDef::gradient) gradient);

} // namespace detail

template <Types Allowed, size_t Inputs, typename Formula>
constexpr RowKernels rowKernels(Formula /*formula*/) {
  RowKernels kernels;
  if constexpr (includes(Allowed, Types::Floats)) {
    kernels.onFloat = detail::mapRow<float, Inputs, Formula>;
    kernels.onDouble = detail::mapRow<double, Inputs, Formula>;
  }
  if constexpr (includes(Allowed, Types::Integers)) {
    kernels.onSigned = detail::mapRow<int64_t, Inputs, Formula>;
  }
  if constexpr (Allowed != Types::Floats) {
    kernels.onUnsigned = detail::mapRow<uint64_t, Inputs, Formula>;
  }
  using Sample = std::conditional_t<Allowed == Types::Floats, float, uint64_t>;
  kernels.givesBool = std::is_same_v<detail::Result<Sample, Inputs, Formula>, bool>;
  return kernels;
}

/// Completes `def`. Functions that it already has are kept.
template <Types Allowed, size_t Inputs, typename Formula, typename Derivative = std::nullptr_t>
OpDef elementwise(OpDef def, Formula /*formula*/, Derivative /*derivative*/ = nullptr) {
  static constexpr RowKernels kernels = rowKernels<Allowed, Inputs>(Formula{});
  decltype(OpDef::gradient) gradient = nullptr;
  if constexpr (requires { typename Derivative::Inner; }) {
    gradient = buildWidenedGradient<detail::differentiate<typename Derivative::Inner>>;
  } else if constexpr (!std::is_null_pointer_v<Derivative>) {
    gradient = detail::differentiate<Derivative>;
  }
  return detail::complete(
      std::move(def), Inputs, inferBroadcast<Allowed, kernels.givesBool>,
      [](const KernelContext& call) { mapElements(kernels, call); }, gradient);
}

template <Types Allowed = Types::Floats> OpDef unary(OpDef def, auto... formulas) {
  return elementwise<Allowed, 1>(std::move(def), formulas...);
}

template <Types Allowed = Types::Floats> OpDef binary(OpDef def, auto... formulas) {
  return elementwise<Allowed, 2>(std::move(def), formulas...);
}

} // namespace graphspec::ops
