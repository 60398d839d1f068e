// LSTM and GRU in their usual forms. One product projects the inputs of all times, and then each
// time takes a product and a formula.

#include "engine/runtime/fusion/formula.hpp"
#include "engine/runtime/kernels/copy.hpp"
#include "engine/runtime/kernels/product.hpp"
#include "engine/runtime/kernels/tuned.hpp"
#include "engine/runtime/plan/stack.hpp"

namespace graphspec::runtime {
namespace {

enum Input : uint8_t { X, W, R, B, Lengths, InitialHidden, InitialCell, Peepholes };
enum Output : uint8_t { Y, FinalHidden, FinalCell };

/// Without the axis.
View entry(View view, size_t axis, int64_t index) {
  Layout& layout = view.layout;
  layout.offset += index * layout.strides[axis];
  layout.shape.erase(layout.shape.begin() + static_cast<int64_t>(axis));
  layout.strides.erase(layout.strides.begin() + static_cast<int64_t>(axis));
  return view;
}

/// One of the equal parts of the last axis.
View part(const View& view, int64_t index, int64_t parts) {
  const int64_t length = view.shape().back() / parts;
  return view.with(view.layout.sliced(view.shape().size() - 1, index * length, length));
}

bool hasUsualCell(const Instruction& network) {
  const Attributes& attributes = network.attributes();
  const bool isLstm = network.is("LSTM");
  if (attributes.has("activations")) {
    const Strings& names = attributes.strings("activations");
    for (size_t index = 0; index < names.size(); ++index) {
      if (names[index] != (index % (isLstm ? 3 : 2) == 0 ? "Sigmoid" : "Tanh")) {
        return false;
      }
    }
  }
  return !attributes.has("clip") && (isLstm ? !attributes.flag("input_forget") && !network.hasInput(Peepholes)
                                            : attributes.flag("linear_before_reset"));
}

/// One direction of a network.
class Sweep {
public:
  Sweep(StepBuilder& steps, const Instruction& network, int64_t direction)
      : steps_(steps), network_(network), direction_(direction),
        timeAxis_(network.attributes().flag("layout") ? 1 : 0),
        y_(entry(network.outputs[Y], timeAxis_ + 1, direction)),
        stateShape_{y_.shape()[1 - timeAxis_], y_.shape().back()} {}

  void emitLstm() {
    enum Gate : uint8_t { Admit, Show, Keep, Candidate, Gates };
    View cell = initial(InitialCell);
    const View nextCell = network_.outputs.size() > FinalCell ? state(network_.outputs[FinalCell])
                                                              : steps_.scratch(Layout::dense(stateShape_));
    forEachTime(summedBias(), [&](const View& gates, const View& hidden, const View& nextHidden) {
      emitProduct(steps_, {.lhs = hidden, .rhs = weights(R), .result = gates, .accumulates = true});
      Formula f(steps_, stateShape_);
      const auto gate = [&](Gate which) {
        return f.apply(which == Candidate ? "Tanh" : "Sigmoid", {f.load(part(gates, which, Gates))});
      };
      const Formula::Value kept = f.multiply(gate(Keep), f.load(std::exchange(cell, nextCell)));
      const Formula::Value memory = f.multiplyAdd(gate(Admit), gate(Candidate), kept);
      f.store(nextCell, memory);
      f.store(nextHidden, f.multiply(gate(Show), f.apply("Tanh", {memory})));
      f.emit();
    });
  }

  void emitGru() {
    enum Gate : uint8_t { Update, Reset, Candidate, Gates };
    const View recurred = steps_.scratch(Layout::dense({stateShape_[0], Gates * stateShape_[1]}));
    forEachTime(bias(W), [&](const View& gates, const View& hidden, const View& nextHidden) {
      emitProduct(steps_, {.lhs = hidden, .rhs = weights(R), .result = recurred, .bias = bias(R)});
      Formula f(steps_, stateShape_);
      const auto load = [&](const View& all, Gate which) { return f.load(part(all, which, Gates)); };
      const auto gate = [&](Gate which) {
        return f.apply("Sigmoid", {f.add(load(gates, which), load(recurred, which))});
      };
      const Formula::Value candidate =
          f.apply("Tanh", {f.multiplyAdd(gate(Reset), load(recurred, Candidate), load(gates, Candidate))});
      const Formula::Value retained = f.apply("Sub", {f.load(hidden), candidate});
      f.store(nextHidden, f.multiplyAdd(gate(Update), retained, candidate));
      f.emit();
    });
  }

private:
  [[nodiscard]] View weights(Input which) const {
    return transposed(entry(network_.inputs[which], 0, direction_));
  }
  [[nodiscard]] View state(const View& all) const { return entry(all, timeAxis_, direction_); }

  /// The half of B that goes with W or R, if there is a B.
  [[nodiscard]] View bias(Input which) const {
    return network_.hasInput(B) ? part(entry(network_.inputs[B], 0, direction_), which == W ? 0 : 1, 2)
                                : View();
  }

  [[nodiscard]] View summedBias() {
    if (!network_.hasInput(B)) {
      return {};
    }
    View sum = steps_.scratch(bias(W).elements());
    Formula f(steps_, sum.shape());
    f.store(sum, f.add(f.load(bias(W)), f.load(bias(R))));
    f.emit();
    return sum;
  }

  [[nodiscard]] View initial(Input which) {
    return network_.hasInput(which) ? state(network_.inputs[which])
                                    : steps_.constant(Array::zeros({.shape = stateShape_}));
  }

  /// Calls `emitCell(projectedInput, hidden, nextHidden)` for each time, in this direction's order.
  template <typename EmitCell> void forEachTime(const View& inputBias, const EmitCell& emitCell) {
    const View& input = network_.inputs[X];
    const View x = input.with(input.layout.permuted(timeAxis_ == 1 ? Ints{1, 0, 2} : Ints{0, 1, 2}));
    const int64_t times = x.shape()[0];
    const View projected = steps_.scratch(Layout::dense({times, stateShape_[0], weights(W).shape().back()}));
    emitProduct(steps_, {.lhs = x, .rhs = weights(W), .result = projected, .bias = inputBias});

    const bool reversed = direction_ == 1 || network_.attributes().string("direction") == "reverse";
    View hidden = initial(InitialHidden);
    for (int64_t step = 0; step < times; ++step) {
      const int64_t time = reversed ? times - 1 - step : step;
      const View nextHidden = entry(y_, timeAxis_, time);
      emitCell(entry(projected, 0, time), std::exchange(hidden, nextHidden), nextHidden);
    }
    if (network_.outputs.size() > FinalHidden) {
      emitCopy(steps_, hidden, state(network_.outputs[FinalHidden]));
    }
  }

  StepBuilder& steps_;
  const Instruction& network_;
  int64_t direction_;
  size_t timeAxis_;
  View y_;
  Shape stateShape_;
};

} // namespace

bool emitRecurrent(StepBuilder& steps, const Instruction& instruction) {
  if (!hasUsualCell(instruction) || instruction.hasInput(Lengths)) {
    return false;
  }
  for (int64_t direction = 0; direction < instruction.inputs[W].shape()[0]; ++direction) {
    Sweep sweep(steps, instruction, direction);
    instruction.is("LSTM") ? sweep.emitLstm() : sweep.emitGru();
  }
  return true;
}

} // namespace graphspec::runtime
