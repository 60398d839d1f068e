// Ops whose outputs' shapes depend on their inputs' values.

#include "engine/ops/define.hpp"
#include "engine/ops/families.hpp"
#include "engine/ops/join.hpp"
#include "engine/tensor/text.hpp"

#include <cmath>
#include <numeric>
#include <ranges>

namespace graphspec::ops {
namespace {

std::vector<TensorType> sizedAtRunTime(const OpContext& op) {
  return {op.outputCount(), TensorType::dynamic()};
}

Array listOf(const Ints& values) { return Array::of({std::ssize(values)}, values); }

/// The row-major positions of the elements that are not zero, false or the empty string.
Ints truePositions(const Array& array) {
  const Array truths = (array.dtype() == DType::String ? array.bits() : array).cast(DType::Bool);
  Ints positions;
  for (int64_t position = 0; const bool truth : truths.span<const bool>()) {
    if (truth) {
      positions.push_back(position);
    }
    ++position;
  }
  return positions;
}

void nonZeroKernel(const KernelContext& call) {
  const Shape& shape = call.inputShape(0);
  Ints positions = truePositions(call.input(0));
  const Array result =
      Array::allocate({.dtype = DType::Int64, .shape = {std::ssize(shape), std::ssize(positions)}});
  for (size_t axis = shape.size(); axis-- > 0;) {
    int64_t* row = result.span<int64_t>().data() + axis * positions.size();
    for (int64_t& position : positions) {
      *row++ = position % shape[axis];
      position /= shape[axis];
    }
  }
  call.output().assign(result);
}

/// Input 0 and the axis that the op works along. Without the attribute, the input is flattened.
std::pair<Array, size_t> inputAndAxis(const KernelContext& call) {
  const Array& input = call.input(0);
  return call.attributes().has("axis") ? std::pair(input, axisOf(call))
                                       : std::pair(input.reshaped({input.elements()}), 0UZ);
}

std::vector<TensorType> inferAlongOptionalAxis(const OpContext& op) {
  if (op.attributes().has("axis")) {
    axisOf(op);
  }
  return sizedAtRunTime(op);
}

std::vector<TensorType> inferCompress(const OpContext& op) {
  requireType(op, 1, Types::Bool);
  requireRank(op, 1, 1, 1);
  return inferAlongOptionalAxis(op);
}

void compressKernel(const KernelContext& call) {
  const auto [input, axis] = inputAndAxis(call);
  const Ints kept = truePositions(call.input(1));
  if (!kept.empty() && kept.back() >= input.shape()[axis]) {
    fail("the condition selects entry {} of only {}", kept.back(), input.shape()[axis]);
  }
  call.output().assign(takeAlong(input, axis, kept));
}

/// NaNs are equal, and come last.
template <typename T> std::weak_ordering orderOf(const T& a, const T& b) {
  if constexpr (std::is_floating_point_v<T>) {
    if (std::isnan(a) || std::isnan(b)) {
      return std::isnan(a) <=> std::isnan(b);
    }
  }
  return a < b   ? std::weak_ordering::less
         : b < a ? std::weak_ordering::greater
                 : std::weak_ordering::equivalent;
}

using ElementOrder = std::function<std::weak_ordering(int64_t, int64_t)>;

template <typename T> ElementOrder orderAs(const Array& array) {
  return [wide = array.cast(dtypeOf<T>)](int64_t a, int64_t b) {
    const T* values = wide.template span<const T>().data();
    return orderOf(values[a], values[b]);
  };
}

/// Compares the elements at two row-major positions.
ElementOrder elementOrder(const Array& array) {
  if (array.dtype() == DType::String) {
    auto texts = array.span<const Text>() | std::views::transform(&Text::view) |
                 std::ranges::to<std::vector<std::string_view>>();
    return [texts = std::move(texts)](int64_t a, int64_t b) {
      return texts[static_cast<size_t>(a)] <=> texts[static_cast<size_t>(b)];
    };
  }
  return array.dtype() == DType::Int64    ? orderAs<int64_t>(array)
         : array.dtype() == DType::UInt64 ? orderAs<uint64_t>(array)
                                          : orderAs<double>(array);
}

/// The indices of an axis's entries, in groups of equal ones. Groups and their members ascend.
std::vector<Ints> groupEqualEntries(const Array& input, size_t axis) {
  const int64_t length = input.shape()[axis];
  const int64_t inner = elementCount(std::span(input.shape()).subspan(axis + 1));
  const int64_t perEntry = input.elements() / std::max<int64_t>(length, 1);
  const ElementOrder order = elementOrder(input);
  const auto precedes = [&](int64_t a, int64_t b) {
    for (int64_t element = 0; element < perEntry; ++element) {
      const int64_t base = element / inner * length * inner + element % inner;
      if (const auto result = order(base + a * inner, base + b * inner); result != 0) {
        return result < 0;
      }
    }
    return false;
  };
  Ints indices(static_cast<size_t>(length));
  std::ranges::iota(indices, 0);
  std::ranges::stable_sort(indices, precedes);
  std::vector<Ints> groups;
  for (const int64_t index : indices) {
    if (groups.empty() || precedes(groups.back()[0], index)) {
      groups.emplace_back();
    }
    groups.back().push_back(index);
  }
  return groups;
}

void uniqueKernel(const KernelContext& call) {
  const auto [input, axis] = inputAndAxis(call);
  std::vector<Ints> groups = groupEqualEntries(input, axis);
  if (!call.attributes().flag("sorted")) {
    std::ranges::sort(groups);
  }
  Ints firsts;
  Ints inverse(static_cast<size_t>(input.shape()[axis]));
  Ints counts;
  for (const Ints& group : groups) {
    for (const int64_t index : group) {
      inverse[static_cast<size_t>(index)] = std::ssize(firsts);
    }
    firsts.push_back(group[0]);
    counts.push_back(std::ssize(group));
  }
  const std::array results{takeAlong(input, axis, firsts), listOf(firsts), listOf(inverse), listOf(counts)};
  for (size_t index = 0; index < call.outputCount(); ++index) {
    call.output(index).assign(results[index]);
  }
}

} // namespace

void addDataDependentOps(OpRegistry& registry) {
  registry.add({.name = "NonZero",
                .since = 9,
                .anyElementType = true,
                .rounding = Rounding::Exact,
                .infer = sizedAtRunTime,
                .kernel = nonZeroKernel});
  registry.add({.name = "Compress",
                .since = 9,
                .inputs = {2},
                .attributes = {attribute("axis", AttributeKind::Int)},
                .anyElementType = true,
                .rounding = Rounding::Exact,
                .infer = inferCompress,
                .kernel = compressKernel});
  registry.add({.name = "Unique",
                .since = 11,
                .outputs = {1, 4},
                .attributes = {attribute("axis", AttributeKind::Int), attribute("sorted", 1)},
                .anyElementType = true,
                .rounding = Rounding::Exact,
                .branching = Branching::Ordering,
                .infer = inferAlongOptionalAxis,
                .kernel = uniqueKernel});
}

} // namespace graphspec::ops
