#pragma once

#include "engine/ops/gate_activation.hpp"
#include "engine/ops/matrix.hpp"

// One time step of RNN, GRU and LSTM, forwards and backwards. Matrices have a row for each sample.
namespace graphspec::ops {

using Rows = Matrix<double>;

/// A dense matrix that owns its elements, which start as zeros.
class Table : public Rows {
public:
  Table() = default;
  Table(int64_t rows, int64_t columns);

private:
  Array storage_;
};

/// `y = x * weights' + bias`, with where its parameters' gradients are summed.
struct Projection {
  Rows weights;
  double* bias = nullptr;
  Rows weightsGradient;
  double* biasGradient = nullptr;

  /// The part that gives `count` of the outputs.
  [[nodiscard]] Projection outputs(int64_t first, int64_t count) const;
  [[nodiscard]] Table forward(const Rows& x) const;
  /// Adds to `dx` and to the parameters' gradients.
  void backward(const Rows& x, const Rows& dy, const Rows& dx) const;
};

/// The hidden state, or its gradient. Only LSTM uses `cell`.
struct RecurrentState {
  Table hidden;
  Table cell;

  RecurrentState(int64_t batch, int64_t size) : hidden(batch, size), cell(batch, size) {}
};

/// The parameters of one direction, but for the projection of the input.
struct Cell {
  Projection recurrence;
  std::span<const GateActivation> activations;
  const double* peepholes = nullptr;
  double* peepholesGradient = nullptr;
  /// LSTM's `input_forget`.
  bool coupled = false;
  /// GRU's `linear_before_reset`.
  bool projectsFirst = false;
};

/// What a step's backward pass reads and writes. Its outputs start as zeros.
struct StepGradients {
  const RecurrentState* after;
  const RecurrentState* before;
  /// Of the projected input.
  Rows input;
};

/// Computes the state `after` one step from the projected input. Given `gradients`, it also runs
/// the step backwards.
using Step = void (*)(const Cell& cell, const Rows& input, const RecurrentState& before,
                      const RecurrentState& after, const StepGradients* gradients);

struct CellKind {
  int64_t gates;
  /// The default activations of one direction.
  Strings activations;
  Step step;
};

/// For the type of a recurrent op or of its gradient op.
[[nodiscard]] const CellKind& cellKindOf(std::string_view type);

} // namespace graphspec::ops
