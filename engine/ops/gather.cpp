#include "engine/ops/families.hpp"
#include "engine/ops/indexing.hpp"
#include "engine/ops/scalar_math.hpp"
#include "engine/ops/term.hpp"
#include "engine/ops/widened_gradient.hpp"

#include <unordered_map>

// Gathers, and the scatters that mirror them.
namespace graphspec::ops {
namespace {

enum class Merge : uint8_t { None, Add, Mul, Max, Min, Mean };

Merge mergeOf(const OpContext& op) {
  return op.attributes().has("reduction")
             ? static_cast<Merge>(choice(op, "reduction", {"none", "add", "mul", "max", "min", "mean"}))
             : Merge::None;
}

template <const Indexing& By> Shape gatheredShape(const OpContext& op, const Shape& data) {
  requireType(op, 1, Types::Integers);
  return By.gatheredShape(op, data);
}

template <const Indexing& By> std::vector<TensorType> inferGather(const OpContext& op) {
  return {{op.inputType(0).dtype, gatheredShape<By>(op, op.inputShape(0))}};
}

template <const Indexing& By> std::vector<TensorType> inferGatherGrad(const OpContext& op) {
  const Shape& data = op.attributes().ints("shape");
  requireType(op, 0, Types::Floats);
  requireShape(op, 0, gatheredShape<By>(op, data));
  return {{op.inputType(0).dtype, data}};
}

template <const Indexing& By> std::vector<TensorType> inferScatter(const OpContext& op) {
  if ((mergeOf(op) != Merge::None && !isNative(op.inputType(0).dtype)) ||
      (mergeOf(op) == Merge::Mean && op.inputType(0).dtype == DType::Bool)) {
    fail("cannot reduce elements of type {}", toString(op.inputType(0).dtype));
  }
  requireShape(op, 2, gatheredShape<By>(op, op.inputShape(0)));
  if (op.inputType(2).dtype != op.inputType(0).dtype) {
    fail("the updates are {}, but the data is {}", toString(op.inputType(2).dtype),
         toString(op.inputType(0).dtype));
  }
  return {op.inputType(0)};
}

template <const Indexing& By> void gatherKernel(const KernelContext& call) {
  const Picks picks = By.pick(call, call.inputShape(0));
  const size_t width = byteWidth(call.output().dtype());
  std::byte* next = call.output().data();
  for (const int64_t start : picks.starts) {
    next = std::copy_n(call.input(0).data() + start * width, picks.length * width, next);
  }
}

template <typename T, typename Combine>
void combine(const Picks& picks, const T* updates, T* data, const Combine& combined) {
  for (const int64_t start : picks.starts) {
    std::transform(data + start, data + start + picks.length, updates, data + start, combined);
    updates += picks.length;
  }
}

/// Replaces each element of `data` with the mean of itself and its updates. An integer mean is rounded down.
template <typename T> void scatterMean(const Picks& picks, const T* updates, T* data) {
  // A sum of 64-bit elements cannot overflow these types.
  using Sum = std::conditional_t<std::is_integral_v<T>, __int128_t, long double>;
  // Two ranges either coincide or are disjoint.
  std::unordered_map<int64_t, std::vector<const T*>> updatesByStart;
  for (const int64_t start : picks.starts) {
    updatesByStart[start].push_back(updates);
    updates += picks.length;
  }
  for (const auto& [start, rangeUpdates] : updatesByStart) {
    const auto count = static_cast<Sum>(rangeUpdates.size()) + 1;
    for (int64_t index = 0; index < picks.length; ++index) {
      Sum sum = data[start + index];
      for (const T* update : rangeUpdates) {
        sum += update[index];
      }
      if constexpr (std::is_integral_v<T>) {
        sum -= sum < 0 ? count - 1 : 0;
      }
      data[start + index] = static_cast<T>(sum / count);
    }
  }
}

template <typename T> void scatter(const Picks& picks, Merge reduction, const T* updates, T* data) {
  switch (reduction) {
  case Merge::None: return combine(picks, updates, data, [](T, T b) { return b; });
  case Merge::Add: return combine(picks, updates, data, plus);
  case Merge::Mul: return combine(picks, updates, data, times);
  case Merge::Max: return combine(picks, updates, data, larger);
  case Merge::Min: return combine(picks, updates, data, smaller);
  case Merge::Mean: return scatterMean(picks, updates, data);
  }
}

template <const Indexing& By> void gatherGradKernel(const KernelContext& call) {
  compute<Types::Floats>(call, call.output().dtype(), []<typename T>(const KernelContext& wide) {
    scatter(By.pick(wide, wide.outputShape()), Merge::Add, elementsOf<T>(wide.input(0)),
            zeroed<T>(wide.output()));
  });
}

template <const Indexing& By> void scatterKernel(const KernelContext& call) {
  if (!isNative(call.output().dtype())) {
    const std::array inputs{call.input(0).bits(), call.input(1), call.input(2).bits()};
    const std::array outputs{call.output().bits()};
    return scatterKernel<By>({call, inputs, outputs, call.batch()});
  }
  compute<Types::All>(call, call.output().dtype(), []<typename T>(const KernelContext& wide) {
    wide.output().assign(wide.input(0));
    scatter(By.pick(wide, wide.outputShape()), mergeOf(wide), elementsOf<T>(wide.input(2)),
            elementsOf<T>(wide.output()));
  });
}

/// Without a reduction, the result of duplicate indices depends on an order that ONNX does not define.
template <const Indexing& By> bool isScatterDefined(const KernelContext& call) {
  if (mergeOf(call) != Merge::None) {
    return true;
  }
  Ints starts = By.pick(call, call.outputShape()).starts;
  std::ranges::sort(starts);
  return std::ranges::adjacent_find(starts) == starts.end();
}

void gatherGradient(GradientBuilder& builder) {
  Attributes attributes = builder.attributes();
  attributes.set("shape", builder.inputShape(0));
  builder.set(0, builder.add(fmt::format("{}Grad", builder.op().def->name),
                             {builder.outputGradient(), builder.input(1)}, std::move(attributes)));
}

/// Builds the gradients of a scatter's data and updates from gathers and scatters at its indices.
template <const Indexing& By> void scatterGradient(GradientBuilder& builder) {
  const auto [op, data, y, dy] = symbolsOf(builder);
  const Term indices = builder.input(1);
  const Term updates = builder.input(2);
  Attributes placement = op.attributes();
  placement.erase("reduction");
  const auto gathered = [&](const Term& from) { return Term(By.gather, {from, indices}, placement); };
  const auto scattered = [&](const Term& into, const Term& values, const char* reduction) {
    Attributes attributes = placement;
    attributes.set("reduction", reduction);
    return Term(By.scatter, {into, indices, values}, std::move(attributes));
  };
  const auto oneWhere = [&](const Term& condition) { return cast(condition, op.outputType().dtype); };
  const auto set = [&](const Term& ofData, const Term& ofUpdates) {
    setGradient(builder, 0, ofData);
    setGradient(builder, 2, ofUpdates);
  };

  switch (mergeOf(op)) {
  case Merge::None: return set(scattered(dy, zerosLike(builder, builder.input(2)), "none"), gathered(dy));
  case Merge::Add: return set(dy, gathered(dy));
  case Merge::Mean: {
    const auto makeOnes = [&](size_t input) {
      return builder.expand(builder.scalar(1, builder.input(input)), builder.inputShape(input));
    };
    const Term dataOnes = makeOnes(0);
    const Term share = dy / scattered(dataOnes, makeOnes(2), "add");
    return set(share, gathered(share));
  }
  case Merge::Mul: {
    // An update's gradient is the product of the other factors. Zeros are counted, not divided by.
    const Term isZero = oneWhere(equal(updates, 0));
    const Term nonZero = updates + isZero;
    const Term zeros = gathered(scattered(zerosLike(builder, builder.input(0)), isZero, "add"));
    const Term others = gathered(scattered(dy * data, nonZero, "mul")) / nonZero;
    return set(scattered(dy, updates, "mul"), where(equal(zeros, isZero), others, 0));
  }
  case Merge::Max:
  case Merge::Min: {
    // As in PyTorch, the elements that tie share the gradient evenly.
    const Term dataWins = oneWhere(equal(data, y));
    const Term updateWins = oneWhere(equal(updates, gathered(y)));
    const Term share = dy / scattered(dataWins, updateWins, "add");
    return set(share * dataWins, gathered(share) * updateWins);
  }
  }
}

/// Without a reduction, or with a sum, the gradients only move elements.
template <const Indexing& By> void buildScatterGradient(GradientBuilder& builder) {
  const Merge merge = mergeOf(builder);
  if (merge == Merge::None || merge == Merge::Add) {
    scatterGradient<By>(builder);
  } else {
    differentiateWidened(builder, scatterGradient<By>, merge == Merge::Mul ? DType::Double : DType::Float);
  }
}

template <const Indexing& By>
void addGather(OpRegistry& registry, int since, std::string_view gradName, const AttributeDef& placement) {
  registry.add({.name = By.gather,
                .since = since,
                .inputs = {2},
                .attributes = {placement},
                .anyElementType = true,
                .rounding = Rounding::Exact,
                .infer = inferGather<By>,
                .kernel = gatherKernel<By>,
                .gradient = gatherGradient});
  registry.add({.name = gradName,
                .domain = graphspecDomain,
                .inputs = {2},
                .attributes = {placement, attribute("shape", AttributeKind::Ints)},
                .infer = inferGatherGrad<By>,
                .kernel = gatherGradKernel<By>});
}

template <const Indexing& By>
OpDef scatterOp(std::string_view name, int since, const std::vector<AttributeDef>& attributes) {
  return {.name = name,
          .since = since,
          .inputs = {3},
          .attributes = attributes,
          .anyElementType = true,
          .isDefined = isScatterDefined<By>,
          .infer = inferScatter<By>,
          .kernel = scatterKernel<By>,
          .gradient = buildScatterGradient<By>};
}

} // namespace

void addGatherOps(OpRegistry& registry) {
  const AttributeDef axis = attribute("axis", 0);
  addGather<bySlices>(registry, 1, "GatherGrad", axis);
  addGather<byElements>(registry, 11, "GatherElementsGrad", axis);
  addGather<byCoordinates>(registry, 11, "GatherNDGrad", attribute("batch_dims", 0));

  const AttributeDef reduction = attribute("reduction", "none");
  registry.add(scatterOp<byElements>("ScatterElements", 11, {axis, reduction}));
  registry.add(scatterOp<byCoordinates>("ScatterND", 11, {reduction}));
  OpDef deprecated = scatterOp<byElements>("Scatter", 9, {axis});
  deprecated.expandForExport = [](Builder& builder, const OpContext& op) {
    return builder.add("ScatterElements", op.op().inputs, op.attributes());
  };
  registry.add(std::move(deprecated));
}

} // namespace graphspec::ops
