#include "engine/ops/recurrent_cell.hpp"

namespace graphspec::ops {
namespace {

template <typename Visit> void forEachEntry(const Rows& matrix, const Visit& visit) {
  for (int64_t row = 0; row < matrix.rows; ++row) {
    for (int64_t column = 0; column < matrix.columns; ++column) {
      visit(row, column);
    }
  }
}

void rnnStep(const Cell& cell, const Rows& input, const RecurrentState& before, const RecurrentState& after,
             const StepGradients* gradients) {
  const Table recurred = cell.recurrence.forward(before.hidden);
  forEachEntry(after.hidden, [&](int64_t n, int64_t j) {
    const Activated hidden = cell.activations[0](input[n, j] + recurred[n, j]);
    after.hidden[n, j] = hidden.value;
    if (gradients != nullptr) {
      gradients->input[n, j] = gradients->after->hidden[n, j] * hidden.slope;
    }
  });
  if (gradients != nullptr) {
    cell.recurrence.backward(before.hidden, gradients->input, gradients->before->hidden);
  }
}

/// The gates lie in the order update, reset, candidate.
void gruStep(const Cell& cell, const Rows& input, const RecurrentState& before, const RecurrentState& after,
             const StepGradients* gradients) {
  const Rows& hidden = before.hidden;
  const int64_t size = hidden.columns;
  const Projection toGates = cell.recurrence.outputs(0, 2 * size);
  const Projection toCandidate = cell.recurrence.outputs(2 * size, size);
  const Table recurred = toGates.forward(hidden);
  const auto gate = [&](int64_t n, int64_t j) { return cell.activations[0](input[n, j] + recurred[n, j]); };

  // The reset gate scales either the candidate's projection or what goes into it.
  const Table source(hidden.rows, size);
  forEachEntry(hidden, [&](int64_t n, int64_t j) {
    source[n, j] = hidden[n, j] * (cell.projectsFirst ? 1 : gate(n, size + j).value);
  });
  const Table projected = toCandidate.forward(source);
  const Table dProjected(hidden.rows, size);
  forEachEntry(hidden, [&](int64_t n, int64_t j) {
    const Activated update = gate(n, j);
    const Activated reset = cell.projectsFirst ? gate(n, size + j) : Activated{1, 0};
    const Activated candidate = cell.activations[1](input[n, 2 * size + j] + reset.value * projected[n, j]);
    after.hidden[n, j] = (1 - update.value) * candidate.value + update.value * hidden[n, j];
    if (gradients != nullptr) {
      const double dHidden = gradients->after->hidden[n, j];
      const double dCandidate = dHidden * (1 - update.value) * candidate.slope;
      gradients->input[n, j] = dHidden * (hidden[n, j] - candidate.value) * update.slope;
      gradients->input[n, size + j] = dCandidate * projected[n, j] * reset.slope;
      gradients->input[n, 2 * size + j] = dCandidate;
      gradients->before->hidden[n, j] = dHidden * update.value;
      dProjected[n, j] = dCandidate * reset.value;
    }
  });
  if (gradients == nullptr) {
    return;
  }
  const Table dSource(hidden.rows, size);
  toCandidate.backward(source, dProjected, dSource);
  forEachEntry(hidden, [&](int64_t n, int64_t j) {
    const Activated reset = cell.projectsFirst ? Activated{1, 0} : gate(n, size + j);
    gradients->before->hidden[n, j] += dSource[n, j] * reset.value;
    gradients->input[n, size + j] += dSource[n, j] * hidden[n, j] * reset.slope;
  });
  toGates.backward(hidden, gradients->input.columnRange(0, 2 * size), gradients->before->hidden);
}

/// The gates, and the first three's peepholes, lie in the order input, output, forget, candidate.
void lstmStep(const Cell& cell, const Rows& input, const RecurrentState& before, const RecurrentState& after,
              const StepGradients* gradients) {
  const int64_t size = before.hidden.columns;
  const Table recurred = cell.recurrence.forward(before.hidden);
  forEachEntry(after.hidden, [&](int64_t n, int64_t i) {
    const int64_t o = i + size;
    const int64_t f = o + size;
    const int64_t c = f + size;
    const auto gate = [&](int64_t j, double peeped) {
      return cell.activations[0](input[n, j] + recurred[n, j] + cell.peepholes[j] * peeped);
    };
    const double old = before.cell[n, i];
    const Activated admit = gate(i, old);
    const Activated keep = cell.coupled ? Activated{1 - admit.value, 0} : gate(f, old);
    const Activated candidate = cell.activations[1](input[n, c] + recurred[n, c]);
    const double memory = keep.value * old + admit.value * candidate.value;
    const Activated show = gate(o, memory);
    const Activated shown = cell.activations[2].unclipped(memory);
    after.cell[n, i] = memory;
    after.hidden[n, i] = show.value * shown.value;
    if (gradients == nullptr) {
      return;
    }
    const Rows& d = gradients->input;
    const double dHidden = gradients->after->hidden[n, i];
    d[n, o] = dHidden * shown.value * show.slope;
    const double dMemory =
        gradients->after->cell[n, i] + dHidden * show.value * shown.slope + d[n, o] * cell.peepholes[o];
    d[n, i] = dMemory * (candidate.value - (cell.coupled ? old : 0)) * admit.slope;
    d[n, f] = dMemory * old * keep.slope;
    d[n, c] = dMemory * admit.value * candidate.slope;
    gradients->before->cell[n, i] =
        dMemory * keep.value + d[n, i] * cell.peepholes[i] + d[n, f] * cell.peepholes[f];
    cell.peepholesGradient[i] += d[n, i] * old;
    cell.peepholesGradient[o] += d[n, o] * memory;
    cell.peepholesGradient[f] += d[n, f] * old;
  });
  if (gradients != nullptr) {
    cell.recurrence.backward(before.hidden, gradients->input, gradients->before->hidden);
  }
}

} // namespace

Table::Table(int64_t rows, int64_t columns)
    : Rows{nullptr, rows, columns}, storage_(Array::zeros({DType::Double, {rows, columns}})) {
  data = storage_.span<double>().data();
}

Projection Projection::outputs(int64_t first, int64_t count) const {
  return {weights.rowRange(first, count), bias + first, weightsGradient.rowRange(first, count),
          biasGradient + first};
}

Table Projection::forward(const Rows& x) const {
  Table y(x.rows, weights.rows);
  forEachEntry(y, [&](int64_t n, int64_t j) { y[n, j] = bias[j]; });
  addProduct<double>(x, weights.transposed(), y);
  return y;
}

void Projection::backward(const Rows& x, const Rows& dy, const Rows& dx) const {
  addProduct(dy, weights, dx);
  addProduct(dy.transposed(), x, weightsGradient);
  forEachEntry(dy, [&](int64_t n, int64_t j) { biasGradient[j] += dy[n, j]; });
}

const CellKind& cellKindOf(std::string_view type) {
  static const CellKind rnn{1, {"Tanh"}, rnnStep};
  static const CellKind gru{3, {"Sigmoid", "Tanh"}, gruStep};
  static const CellKind lstm{4, {"Sigmoid", "Tanh", "Tanh"}, lstmStep};
  return type.starts_with("LSTM") ? lstm : type.starts_with("GRU") ? gru : rnn;
}

} // namespace graphspec::ops
