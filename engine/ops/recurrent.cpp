#include "engine/ops/families.hpp"
#include "engine/ops/layer.hpp"
#include "engine/ops/recurrent_cell.hpp"

// RNN, GRU and LSTM: the walk over time and directions. Their gradient ops take the same inputs,
// then the gradients of the outputs, and give one gradient for each input but the lengths.
namespace graphspec::ops {
namespace {

/// LSTM's inputs, then its outputs. The other two ops leave some out.
enum Slot : uint8_t { X, W, R, B, Lengths, InitialHidden, InitialCell, Peepholes, Y, FinalHidden, FinalCell };
constexpr size_t slotCount = FinalCell + 1;

/// The inputs that have gradients, in the order of a gradient op's outputs.
constexpr std::array differentiable{X, W, R, B, InitialHidden, InitialCell, Peepholes};

/// The sizes and settings of one op.
struct Network {
  const CellKind* kind;
  bool batchFirst;
  bool reversed = false;
  int64_t directions = 1;
  int64_t steps = 0;
  int64_t batch = 0;
  int64_t size = 0;
  std::vector<GateActivation> activations;
  std::array<Shape, slotCount> shapes;

  explicit Network(const OpContext& op)
      : kind(&cellKindOf(op.op().def->name)), batchFirst(op.attributes().flag("layout")) {
    requireRank(op, X, 3, 3);
    requireRank(op, R, 3, 3);
    const Attributes& attributes = op.attributes();
    const size_t direction = choice(op, "direction", {"forward", "reverse", "bidirectional"});
    reversed = direction == 1;
    directions = direction == 2 ? 2 : 1;
    const Shape& x = op.inputShape(X);
    steps = x[batchFirst ? 1 : 0];
    batch = x[batchFirst ? 0 : 1];
    size = op.inputShape(R)[2];
    if (attributes.has("hidden_size") && attributes.integer("hidden_size") != size) {
      fail("attribute 'hidden_size' is {}, but R has shape {}", attributes.integer("hidden_size"),
           toString(op.inputShape(R)));
    }
    Strings defaults;
    for (int64_t index = 0; index < directions; ++index) {
      defaults.append_range(kind->activations);
    }
    activations = readActivations(attributes, defaults);

    const int64_t gates = kind->gates * size;
    shapes.fill(batchFirst ? Shape{batch, directions, size} : Shape{directions, batch, size});
    shapes[X] = x;
    shapes[W] = {directions, gates, x[2]};
    shapes[R] = {directions, gates, size};
    shapes[B] = {directions, 2 * gates};
    shapes[Lengths] = {batch};
    shapes[Peepholes] = {directions, 3 * size};
    shapes[Y] = batchFirst ? Shape{batch, steps, directions, size} : Shape{steps, directions, batch, size};
  }
};

/// An array of doubles for each slot. Those that the op lacks are zeros.
using Slots = std::array<Array, slotCount>;

void addRow(const Rows& from, const Rows& to, int64_t row) {
  for (int64_t column = 0; column < from.columns; ++column) {
    to[row, column] += from[row, column];
  }
}

void addRows(const Rows& from, const Rows& to) {
  for (int64_t row = 0; row < from.rows; ++row) {
    addRow(from, to, row);
  }
}

/// Moves one sample's state, and leaves zeros behind.
void moveState(const RecurrentState& from, const RecurrentState& to, int64_t sample) {
  for (int64_t column = 0; column < from.hidden.columns; ++column) {
    to.hidden[sample, column] = std::exchange(from.hidden[sample, column], 0);
    to.cell[sample, column] = std::exchange(from.cell[sample, column], 0);
  }
}

/// One direction of one call. A sample rests, and keeps its state, at the times past its length.
class Sweep {
public:
  Sweep(const KernelContext& call, const Network& network, const Slots& values, const Slots& gradients,
        int64_t direction)
      : network_(&network), values_(&values), gradients_(&gradients), direction_(direction),
        lengths_(call.hasInput(Lengths) ? call.input(Lengths).toInts() : Ints(network.batch, network.steps)),
        fromInput_(projection(W)) {
    for (const int64_t length : lengths_) {
      if (length < 0 || length > network.steps) {
        fail("sequence length {} is out of range for {} steps", length, network.steps);
      }
    }
    const size_t activations = network.kind->activations.size();
    cell_ = {.recurrence = projection(R),
             .activations = std::span(network.activations).subspan(direction * activations, activations),
             .peepholes = elementsOf<double>(values[Peepholes].at(direction)),
             .peepholesGradient = elementsOf<double>(gradients[Peepholes].at(direction)),
             .coupled = isSet(call.attributes(), "input_forget"),
             .projectsFirst = isSet(call.attributes(), "linear_before_reset")};
  }

  void forward() {
    states_.push_back(load(*values_, InitialHidden, InitialCell));
    for (int64_t step = 0; step < network_->steps; ++step) {
      const int64_t time = timeOf(step);
      inputs_.push_back(fromInput_.forward(inputAt(*values_, time)));
      const RecurrentState& before = states_.back();
      RecurrentState after = emptyState();
      network_->kind->step(cell_, inputs_.back(), before, after, nullptr);
      for (int64_t sample = 0; sample < network_->batch; ++sample) {
        if (time < lengths_[sample]) {
          addRow(after.hidden, outputAt(*values_, time), sample);
        } else {
          std::copy_n(&before.hidden[sample, 0], network_->size, &after.hidden[sample, 0]);
          std::copy_n(&before.cell[sample, 0], network_->size, &after.cell[sample, 0]);
        }
      }
      states_.push_back(std::move(after));
    }
    store(states_.back(), *values_, FinalHidden, FinalCell);
  }

  /// After `forward`.
  void backward() const {
    RecurrentState dAfter = load(*gradients_, FinalHidden, FinalCell);
    for (int64_t step = network_->steps; step-- > 0;) {
      const int64_t time = timeOf(step);
      const RecurrentState resting = emptyState();
      for (int64_t sample = 0; sample < network_->batch; ++sample) {
        if (time < lengths_[sample]) {
          addRow(outputAt(*gradients_, time), dAfter.hidden, sample);
        } else {
          moveState(dAfter, resting, sample);
        }
      }
      RecurrentState dBefore = emptyState();
      const Table dInput(network_->batch, inputs_[step].columns);
      const StepGradients gradients{.after = &dAfter, .before = &dBefore, .input = dInput};
      network_->kind->step(cell_, inputs_[step], states_[step], emptyState(), &gradients);
      fromInput_.backward(inputAt(*values_, time), dInput, inputAt(*gradients_, time));
      addRows(resting.hidden, dBefore.hidden);
      addRows(resting.cell, dBefore.cell);
      dAfter = std::move(dBefore);
    }
    store(dAfter, *gradients_, InitialHidden, InitialCell);
  }

private:
  [[nodiscard]] int64_t timeOf(int64_t step) const {
    return network_->reversed || direction_ == 1 ? network_->steps - 1 - step : step;
  }

  /// W takes the first half of the bias, and R the second.
  [[nodiscard]] Projection projection(Slot weights) const {
    const Shape& shape = network_->shapes[weights];
    const auto matrix = [&](const Slots& slots) {
      return Rows{elementsOf<double>(slots[weights].at(direction_)), shape[1], shape[2]};
    };
    const auto bias = [&](const Slots& slots) {
      return elementsOf<double>(slots[B].at(direction_)) + (weights == R ? shape[1] : 0);
    };
    return {matrix(*values_), bias(*values_), matrix(*gradients_), bias(*gradients_)};
  }

  /// The samples' rows at one position of the axes other than the batch's and the last.
  [[nodiscard]] Rows rowsAt(const Array& array, int64_t position) const {
    const int64_t batch = network_->batch;
    const int64_t width = array.shape().back();
    auto* start = elementsOf<double>(array);
    return network_->batchFirst
               ? Rows{start + position * width, batch, width, AxisSplit(array.shape(), 0).inner}
               : Rows{start + position * batch * width, batch, width};
  }

  [[nodiscard]] Rows inputAt(const Slots& slots, int64_t time) const { return rowsAt(slots[X], time); }
  [[nodiscard]] Rows outputAt(const Slots& slots, int64_t time) const {
    return rowsAt(slots[Y], time * network_->directions + direction_);
  }

  [[nodiscard]] RecurrentState emptyState() const { return {network_->batch, network_->size}; }

  [[nodiscard]] RecurrentState load(const Slots& slots, Slot hidden, Slot cell) const {
    RecurrentState state = emptyState();
    addRows(rowsAt(slots[hidden], direction_), state.hidden);
    addRows(rowsAt(slots[cell], direction_), state.cell);
    return state;
  }

  void store(const RecurrentState& state, const Slots& slots, Slot hidden, Slot cell) const {
    addRows(state.hidden, rowsAt(slots[hidden], direction_));
    addRows(state.cell, rowsAt(slots[cell], direction_));
  }

  const Network* network_;
  const Slots* values_;
  const Slots* gradients_;
  int64_t direction_;
  Ints lengths_;
  Projection fromInput_;
  Cell cell_;
  /// For each step: the projected input, and the state before it.
  std::vector<Table> inputs_;
  std::vector<RecurrentState> states_;
};

bool isGradientOp(const OpContext& op) { return op.op().def->domain == graphspecDomain; }

std::vector<TensorType> inferRecurrent(const OpContext& op) {
  const Network network(op);
  const DType dtype = op.inputType(X).dtype;
  for (size_t input = 0; input < op.inputCount(); ++input) {
    if (op.hasInput(input)) {
      requireType(op, input, input == Lengths ? Types::Integers : Types::Floats);
      requireShape(op, input, network.shapes[input]);
      if (input != Lengths && op.inputType(input).dtype != dtype) {
        fail("input {} is {}, but input 0 is {}", input, toString(op.inputType(input).dtype),
             toString(dtype));
      }
    }
  }
  std::vector<TensorType> types(op.outputCount());
  for (size_t index = 0; index < op.outputCount(); ++index) {
    types[index] = {dtype, network.shapes[isGradientOp(op) ? size_t{differentiable[index]} : Y + index]};
  }
  return types;
}

void recurrentKernel(const KernelContext& call) {
  const Network network(call);
  Slots values;
  Slots gradients;
  for (size_t slot = 0; slot < slotCount; ++slot) {
    const TensorType type{DType::Double, network.shapes[slot]};
    values[slot] = slot < Y && call.hasInput(slot) ? call.input(slot).cast(type.dtype) : Array::zeros(type);
    gradients[slot] =
        slot >= Y && call.hasInput(slot) ? call.input(slot).cast(type.dtype) : Array::zeros(type);
  }
  for (int64_t direction = 0; direction < network.directions; ++direction) {
    Sweep sweep(call, network, values, gradients, direction);
    sweep.forward();
    if (isGradientOp(call)) {
      sweep.backward();
    }
  }
  for (size_t index = 0; index < call.outputCount(); ++index) {
    call.output(index).assign(isGradientOp(call) ? gradients[differentiable[index]] : values[Y + index]);
  }
}

void recurrentGradient(GradientBuilder& builder) {
  std::vector<TensorId> inputs = builder.op().inputs;
  inputs.resize(Y, TensorId::None);
  for (size_t index = 0; index < builder.outputCount(); ++index) {
    inputs.push_back(builder.outputGradient(index));
  }
  const size_t count = builder.inputCount() - (builder.inputCount() > Lengths ? 1 : 0);
  const std::string type = fmt::format("{}Grad", builder.op().def->name);
  std::vector<TensorId> gradients =
      builder.addMany(type, type, std::move(inputs), builder.attributes(), count);
  if (count > Lengths) {
    gradients.insert(gradients.begin() + Lengths, TensorId::None);
  }
  setGradients(builder, gradients);
}

void recurrentFromOnnx(OnnxNode& node) {
  if (node.opset < 7) {
    node.attributes.erase("output_sequence");
  }
}

/// The schema's default names two activations even for one direction, and some exporters write it out.
void rnnFromOnnx(OnnxNode& node) {
  recurrentFromOnnx(node);
  if (node.attributes.has("activations") &&
      node.attributes.strings("activations") == Strings{"Tanh", "Tanh"}) {
    node.attributes.erase("activations");
  }
}

void addNetwork(OpRegistry& registry, OpDef def, std::string_view gradName) {
  def.attributes.insert(def.attributes.end(),
                        {attribute("activations", AttributeKind::Strings),
                         attribute("activation_alpha", AttributeKind::Reals),
                         attribute("activation_beta", AttributeKind::Reals),
                         attribute("clip", AttributeKind::Real), attribute("direction", "forward"),
                         attribute("hidden_size", AttributeKind::Int), attribute("layout", 0)});
  def.infer = inferRecurrent;
  def.kernel = recurrentKernel;
  registry.add({.name = gradName,
                .domain = graphspecDomain,
                .inputs = {3, slotCount},
                .outputs = {3, differentiable.size()},
                .attributes = def.attributes,
                .infer = inferRecurrent,
                .kernel = recurrentKernel});
  def.gradient = recurrentGradient;
  registry.add(std::move(def));
}

} // namespace

void addRecurrentOps(OpRegistry& registry) {
  addNetwork(registry,
             {.name = "RNN",
              .inputs = {3, 6},
              .outputs = {1, 2},
              .rounding = Rounding::Absolute,
              .fromOnnx = rnnFromOnnx},
             "RNNGrad");
  addNetwork(registry,
             {.name = "GRU",
              .inputs = {3, 6},
              .outputs = {1, 2},
              .attributes = {attribute("linear_before_reset", 0)},
              .rounding = Rounding::Absolute,
              .fromOnnx = recurrentFromOnnx},
             "GRUGrad");
  addNetwork(registry,
             {.name = "LSTM",
              .inputs = {3, 8},
              .outputs = {1, 3},
              .attributes = {attribute("input_forget", 0)},
              .rounding = Rounding::Absolute,
              .fromOnnx = recurrentFromOnnx},
             "LSTMGrad");
}

} // namespace graphspec::ops
