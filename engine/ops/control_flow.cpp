// Ops that run subgraphs.

#include "engine/ops/control_flow.hpp"

#include "engine/ir/callees.hpp"
#include "engine/ir/subgraph.hpp"
#include "engine/ops/families.hpp"
#include "engine/ops/join.hpp"
#include "engine/ops/layer.hpp"
#include "engine/tensor/value.hpp"

namespace graphspec::ops {
namespace {

const Graph& bodyOf(const OpContext& op) { return *op.attributes().graph("body"); }

void requireSole(const TensorType& type, DType dtype, std::string_view role) {
  if (!type.isDynamic() && (type.dtype != dtype || type.elements() != 1)) {
    fail("{} is {}, but must be one {}", role, toString(type), toString(dtype));
  }
}

void requireResults(const OpContext& op, size_t results) {
  if (results < op.outputCount()) {
    fail("has {} outputs, but its subgraph gives {}", op.outputCount(), results);
  }
}

void assignOutputs(const KernelContext& call, std::span<const Array> values) {
  for (size_t index = 0; index < call.outputCount(); ++index) {
    call.output(index).assign(values[index]);
  }
}

std::vector<TensorType> inferCall(const OpContext& op) {
  requireArguments(op, bodyOf(op), 0, 0);
  requireResults(op, bodyOf(op).anchors().size());
  return resultTypes(bodyOf(op));
}

void callKernel(const KernelContext& call) {
  assignOutputs(call, call.callees()->call(bodyOf(call), call.inputs(), call.batch()));
}

std::vector<TensorType> inferIf(const OpContext& op) {
  requireSole(op.inputType(0), DType::Bool, "the condition");
  const Graph& thenBranch = *op.attributes().graph("then_branch");
  const Graph& elseBranch = *op.attributes().graph("else_branch");
  requireArguments(op, thenBranch, 1, 0);
  requireArguments(op, elseBranch, 1, 0);
  std::vector<TensorType> types = resultTypes(thenBranch);
  const std::vector<TensorType> others = resultTypes(elseBranch);
  if (types.size() != others.size()) {
    fail("its branches have {} and {} outputs", types.size(), others.size());
  }
  requireResults(op, types.size());
  for (size_t index = 0; index < types.size(); ++index) {
    if (types[index].isTensor() && others[index].isTensor() && types[index].dtype != others[index].dtype) {
      fail("output {} is {} in one branch, and {} in the other", index, toString(types[index]),
           toString(others[index]));
    }
    types[index] = types[index] == others[index] ? types[index] : TensorType::dynamic();
  }
  return types;
}

void ifKernel(const KernelContext& call) {
  const bool holds = soleElement(call.input(0), DType::Bool, "the condition") != 0;
  const Graph& branch = *call.attributes().graph(holds ? "then_branch" : "else_branch");
  assignOutputs(call, call.callees()->call(branch, call.inputs().subspan(1), call.batch()));
}

/// Entry `index` of a list attribute that gives each scanned value an axis or a direction.
int64_t settingOf(const OpContext& op, std::string_view name, size_t index) {
  return op.attributes().has(name) ? op.attributes().ints(name)[index] : 0;
}

void requireSettings(const OpContext& op, std::string_view name, size_t count) {
  if (op.attributes().has(name) && op.attributes().ints(name).size() != count) {
    fail("attribute '{}' has {} entries, but must have {}", name, op.attributes().ints(name).size(), count);
  }
  for (size_t index = 0; name.ends_with("directions") && index < count; ++index) {
    if (const int64_t direction = settingOf(op, name, index); direction != 0 && direction != 1) {
      fail("attribute '{}' has {}, but a direction is 0 or 1", name, direction);
    }
  }
}

TensorType stackedType(TensorType entry, std::optional<int64_t> count, int64_t axis) {
  if (!count || entry.isDynamic()) {
    return TensorType::dynamic();
  }
  entry.shape.insert(entry.shape.begin() + static_cast<ptrdiff_t>(resolveAxis(axis, entry.rank() + 1)),
                     *count);
  return entry;
}

/// Where the values that Loop and Scan carry between iterations stand among their body's parameters
/// and results. The results after them are scanned: each iteration adds an entry.
struct Carried {
  size_t firstParameter;
  size_t firstResult;
  size_t count;

  [[nodiscard]] size_t firstScanned() const { return firstResult + count; }
};

std::vector<TensorType> inferIterations(const OpContext& op, const Carried& carried,
                                        std::optional<int64_t> iterations) {
  const std::vector<TensorType> parameters = parameterTypes(bodyOf(op));
  const std::vector<TensorType> results = resultTypes(bodyOf(op));
  if (results.size() < carried.firstScanned()) {
    fail("its body has {} outputs, but must have at least {}", results.size(), carried.firstScanned());
  }
  requireResults(op, results.size() - carried.firstResult);
  const size_t scanned = results.size() - carried.firstScanned();
  requireSettings(op, "scan_output_axes", scanned);
  requireSettings(op, "scan_output_directions", scanned);
  std::vector<TensorType> types;
  for (size_t index = 0; index < carried.count; ++index) {
    const TensorType& type = types.emplace_back(parameters[carried.firstParameter + index]);
    if (!type.isDynamic() && type != results[carried.firstResult + index]) {
      fail("its body takes {}, but gives {} for the next iteration", toString(type),
           toString(results[carried.firstResult + index]));
    }
  }
  for (size_t index = 0; index < scanned; ++index) {
    types.push_back(stackedType(results[carried.firstScanned() + index], iterations,
                                settingOf(op, "scan_output_axes", index)));
  }
  return types;
}

/// Runs a body again and again. Scanned entries are joined once, at the end.
class Iterations {
public:
  Iterations(const KernelContext& call, const Carried& carried)
      : arguments(std::from_range, call.inputs()), call_(call), carried_(carried),
        entries_(bodyOf(call).anchors().size() - carried.firstScanned()) {
    arguments.resize(std::max(arguments.size(), carried.firstParameter));
  }

  /// Returns the body's results.
  std::vector<Array> run(int64_t iteration) {
    std::vector<Array> results = runIteration(call_, arguments, iteration);
    for (size_t index = 0; index < carried_.count; ++index) {
      arguments[carried_.firstParameter + index] = results[carried_.firstResult + index];
    }
    for (size_t index = 0; index < entries_.size(); ++index) {
      entries_[index].push_back(results[carried_.firstScanned() + index]);
    }
    return results;
  }

  void finish() {
    const auto carried = std::span(arguments).subspan(carried_.firstParameter, carried_.count);
    std::vector<Array> outputs(std::from_range, carried);
    for (size_t index = 0; index < entries_.size(); ++index) {
      outputs.push_back(joined(index));
    }
    assignOutputs(call_, outputs);
  }

  std::vector<Array> arguments;

private:
  Array joined(size_t index) {
    std::vector<Array>& entries = entries_[index];
    if (entries.empty()) {
      return Array::allocate(inferEmptyScanOutput(call_, index));
    }
    if (settingOf(call_, "scan_output_directions", index) == 1) {
      std::ranges::reverse(entries);
    }
    return stack(entries, settingOf(call_, "scan_output_axes", index));
  }

  const KernelContext& call_;
  Carried carried_;
  std::vector<std::vector<Array>> entries_;
};

/// The trip count and the condition come first.
constexpr size_t loopControls = 2;

Carried carriedByLoop(const OpContext& op) {
  return {.firstParameter = loopControls,
          .firstResult = 1,
          .count = std::max(ownInputCount(op), loopControls) - loopControls};
}

std::vector<TensorType> inferLoop(const OpContext& op) {
  if (op.hasInput(0)) {
    requireSole(op.inputType(0), DType::Int64, "the trip count");
  } else if (!op.hasInput(1)) {
    fail("has neither a trip count nor a condition, so it would never end");
  }
  if (op.hasInput(1)) {
    requireSole(op.inputType(1), DType::Bool, "the condition");
  }
  requireArguments(op, bodyOf(op), loopControls, loopControls);
  const Attributes& attributes = op.attributes();
  return inferIterations(op, carriedByLoop(op),
                         attributes.has("trips") ? std::optional(attributes.integer("trips")) : std::nullopt);
}

void loopKernel(const KernelContext& call) {
  const int64_t limit = call.hasInput(0) ? soleElement(call.input(0), DType::Int64, "the trip count")
                                         : std::numeric_limits<int64_t>::max();
  bool holds = !call.hasInput(1) || soleElement(call.input(1), DType::Bool, "the condition") != 0;
  const std::vector<TensorType> parameters = parameterTypes(bodyOf(call));
  Iterations iterations(call, carriedByLoop(call));
  // Without a condition among the inputs, the body's own is passed on but stops nothing.
  for (int64_t iteration = 0; iteration < limit && (holds || !call.hasInput(1)); ++iteration) {
    iterations.arguments[0] = Array::of(parameters[0].shape, Ints{iteration});
    iterations.arguments[1] = Array::filled(parameters[1], holds ? 1 : 0);
    holds = soleElement(iterations.run(iteration)[0], DType::Bool, "the body's condition") != 0;
  }
  iterations.finish();
}

Carried carriedByScan(const OpContext& op) {
  const auto scanned = static_cast<size_t>(op.attributes().integer("num_scan_inputs"));
  return {.firstParameter = 0, .firstResult = 0, .count = ownInputCount(op) - scanned};
}

/// The length that the scanned inputs agree on, unless `typeOf` gives only dynamic types.
template <typename TypeOf> std::optional<int64_t> scanLength(const OpContext& op, const TypeOf& typeOf) {
  std::optional<int64_t> length;
  const size_t first = carriedByScan(op).count;
  for (size_t input = first; input < ownInputCount(op); ++input) {
    if (const TensorType& type = typeOf(input); !type.isDynamic()) {
      const int64_t own =
          type.shape[resolveAxis(settingOf(op, "scan_input_axes", input - first), type.rank())];
      if (length.value_or(own) != own) {
        fail("it scans inputs of lengths {} and {}", *length, own);
      }
      length = own;
    }
  }
  return length;
}

std::vector<TensorType> inferScan(const OpContext& op) {
  const Carried carried = carriedByScan(op);
  requireSettings(op, "scan_input_axes", ownInputCount(op) - carried.count);
  requireSettings(op, "scan_input_directions", ownInputCount(op) - carried.count);
  requireArguments(op, bodyOf(op), ownInputCount(op), ownInputCount(op));
  return inferIterations(op, carried, scanLength(op, [&](size_t input) { return op.inputType(input); }));
}

void scanKernel(const KernelContext& call) {
  const Carried carried = carriedByScan(call);
  const int64_t length = *scanLength(
      call, [&](size_t input) { return requireTensor(call.input(input), "a scanned input").type(); });
  Iterations iterations(call, carried);
  for (int64_t iteration = 0; iteration < length; ++iteration) {
    for (size_t input = carried.count; input < ownInputCount(call); ++input) {
      const Array& whole = call.input(input);
      const size_t index = input - carried.count;
      const bool backwards = settingOf(call, "scan_input_directions", index) == 1;
      iterations.arguments[input] =
          entryAlong(whole, resolveAxis(settingOf(call, "scan_input_axes", index), whole.type().rank()),
                     backwards ? length - 1 - iteration : iteration);
    }
    iterations.run(iteration);
  }
  iterations.finish();
}

} // namespace

OpDef withCaptures(OpDef def) {
  def.attributes.push_back(internalAttribute("captures", 0));
  def.anyElementType = true;
  def.takesAnyValue = true;
  return def;
}

AttributeDef scanTypes() { return internalAttribute("scan_types", Ints()); }

std::optional<TensorType> findDeclaredScanType(const Attributes& attributes, size_t index) {
  if (!attributes.has("scan_shapes")) {
    return std::nullopt;
  }
  auto rank = attributes.ints("scan_shapes").begin();
  for (size_t skipped = 0; skipped < index; ++skipped) {
    rank += 1 + std::max<int64_t>(*rank, 0);
  }
  if (*rank < 0) {
    return std::nullopt;
  }
  return TensorType{.dtype = static_cast<DType>(attributes.ints("scan_types")[index]),
                    .shape = Shape(rank + 1, rank + 1 + *rank)};
}

TensorType inferEmptyScanOutput(const OpContext& op, size_t index) {
  const Carried carried = op.op().is("Loop") ? carriedByLoop(op) : carriedByScan(op);
  TensorType entry = resultTypes(bodyOf(op))[carried.firstScanned() + index];
  if (entry.isDynamic()) {
    const std::optional<TensorType> declared = findDeclaredScanType(op.attributes(), index);
    if (!declared) {
      return {.dtype = static_cast<DType>(op.attributes().ints("scan_types")[index]), .shape = {0}};
    }
    entry = *declared;
    std::ranges::replace(entry.shape, int64_t{-1}, int64_t{0});
  }
  TensorType type = stackedType(std::move(entry), 0, settingOf(op, "scan_output_axes", index));
  checkLimits(type);
  return type;
}

size_t ownInputCount(const OpContext& op) {
  return op.inputCount() - static_cast<size_t>(op.attributes().integer("captures"));
}

void requireArguments(const OpContext& op, const Graph& body, size_t firstInput, size_t firstParameter) {
  const std::vector<TensorType> parameters = parameterTypes(body);
  const size_t count = std::max(op.inputCount(), firstInput) - firstInput;
  if (parameters.size() != firstParameter + count) {
    fail("its subgraph takes {} values, but is given {}", parameters.size(), firstParameter + count);
  }
  for (size_t index = 0; index < count; ++index) {
    const TensorType& parameter = parameters[firstParameter + index];
    if (!parameter.isDynamic() && parameter != op.inputType(firstInput + index)) {
      fail("input {} is {}, but its subgraph takes {}", firstInput + index,
           toString(op.inputType(firstInput + index)), toString(parameter));
    }
  }
}

int64_t soleElement(const Array& value, DType dtype, std::string_view role) {
  requireSole(value.type(), dtype, role);
  return dtype == DType::Bool ? int64_t{value.span<const bool>()[0]} : value.toInts()[0];
}

std::vector<Array> runIteration(const KernelContext& call, std::span<const Array> arguments,
                                int64_t iteration) {
  constexpr uint64_t largePrime = 0x100000001b3;
  return call.callees()->call(bodyOf(call), arguments,
                              call.batch() * largePrime + static_cast<uint64_t>(iteration));
}

void addControlFlowOps(OpRegistry& registry) {
  const AttributeDef body = attribute("body", AttributeKind::Graph);
  const AttributeDef scanShapes{.name = "scan_shapes", .kind = AttributeKind::Ints, .internal = true};
  registry.add({.name = "Call",
                .domain = graphspecDomain,
                .inputs = {0, Arity::many},
                .outputs = {1, Arity::many},
                .attributes = {body},
                .anyElementType = true,
                .takesAnyValue = true,
                .infer = inferCall,
                .kernel = callKernel});
  registry.add(withCaptures({.name = "If",
                             .inputs = {1, Arity::many},
                             .outputs = {1, Arity::many},
                             .attributes = {attribute("then_branch", AttributeKind::Graph),
                                            attribute("else_branch", AttributeKind::Graph)},
                             .branching = Branching::Condition,
                             .infer = inferIf,
                             .kernel = ifKernel,
                             .gradient = ifGradient}));
  // `trips` is there if the loop is known to run that many times.
  registry.add(withCaptures({.name = "Loop",
                             .inputs = {0, Arity::many},
                             .outputs = {1, Arity::many},
                             .attributes = {body,
                                            scanTypes(),
                                            scanShapes,
                                            {.name = "trips", .kind = AttributeKind::Int, .internal = true}},
                             .branching = Branching::TripCount,
                             .infer = inferLoop,
                             .kernel = loopKernel}));
  registry.add(withCaptures(
      {.name = "Scan",
       .since = 8,
       .inputs = {1, Arity::many},
       .outputs = {1, Arity::many},
       .attributes = {body, scanTypes(), scanShapes, attribute("num_scan_inputs", AttributeKind::Int),
                      attribute("scan_input_axes", AttributeKind::Ints),
                      attribute("scan_input_directions", AttributeKind::Ints),
                      attribute("scan_output_axes", AttributeKind::Ints),
                      attribute("scan_output_directions", AttributeKind::Ints)},
       .infer = inferScan,
       .kernel = scanKernel}));
}

} // namespace graphspec::ops
