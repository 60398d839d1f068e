#pragma once

#include "engine/ir/builder.hpp"
#include "engine/ir/op_context.hpp"
#include "engine/ir/op_def.hpp"

#include <functional>

// What op definitions share: attribute declarations, type checks, and kernels' element types.
namespace graphspec::ops {

/// An attribute with a default.
[[nodiscard]] AttributeDef attribute(std::string_view name, Attribute fallback);
/// An attribute that is required, or whose absence means something.
[[nodiscard]] AttributeDef attribute(std::string_view name, AttributeKind kind);
/// An attribute that recent opsets pass as input `index`.
[[nodiscard]] AttributeDef operand(size_t index, AttributeDef attribute, DType type = DType::Int64);

/// A set of element types.
enum class Types : uint8_t { Floats = 1, Integers = 2, Numbers = 3, Bool = 4, Bits = 6, All = 7 };

[[nodiscard]] constexpr bool includes(Types set, Types subset) {
  return (std::to_underlying(set) & std::to_underlying(subset)) == std::to_underlying(subset);
}

void requireType(const OpContext& op, size_t input, Types allowed);
/// All inputs that are present, from `first` on, have one element type, which is allowed.
DType requireSameTypes(const OpContext& op, Types allowed, size_t first = 0);
void requireRank(const OpContext& op, size_t input, size_t least, size_t most);
void requireShape(const OpContext& op, size_t input, const Shape& shape);
/// The position of a string attribute among `choices`.
size_t choice(const OpContext& op, std::string_view name, std::initializer_list<std::string_view> choices);
/// The attribute `axis`, as an axis of input 0.
size_t axisOf(const OpContext& op);
/// Refuses an axis that is outside the rank or is named twice.
[[nodiscard]] std::vector<size_t> resolveAxes(const Ints& axes, size_t rank);
/// Sets every element to the one element of `value`, which has the same type.
void fill(const Array& array, const Array& value);

/// Kernels are written for four types only. Halves compute as float, signed integers as int64_t,
/// and unsigned ones and bool as uint64_t; results are then rounded or wrapped to their own type.
[[nodiscard]] DType computeType(DType dtype);

/// Runs `kernel` on copies, where needed, of the call's arrays in their compute types.
void runWidened(const KernelContext& call, const std::function<void(const KernelContext&)>& kernel);

/// Calls `kernel.template operator()<T>(widened)`, where T is the compute type of `dtype`.
/// Only the types that `Allowed` needs are instantiated.
template <Types Allowed, typename Kernel>
void compute(const KernelContext& call, DType dtype, const Kernel& kernel) {
  runWidened(call, [&, wide = computeType(dtype)](const KernelContext& widened) {
    if constexpr (includes(Allowed, Types::Floats)) {
      if (wide == DType::Float) {
        return kernel.template operator()<float>(widened);
      }
      if (wide == DType::Double) {
        return kernel.template operator()<double>(widened);
      }
    }
    if constexpr (includes(Allowed, Types::Integers)) {
      if (wide == DType::Int64) {
        return kernel.template operator()<int64_t>(widened);
      }
    }
    if constexpr (Allowed != Types::Floats) {
      if (wide == DType::UInt64) {
        return kernel.template operator()<uint64_t>(widened);
      }
    }
    failInternally("{} has no kernel for {}", describe(call.op()), toString(dtype));
  });
}

} // namespace graphspec::ops
