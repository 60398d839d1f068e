#include "engine/passes/training/checkpoints.hpp"

#include "engine/analysis/order.hpp"

// While the backward pass works on a segment, memory holds the checkpoints of the segments before
// it, and whatever it reads of that segment. So for a given peak, later segments must be shorter.
namespace graphspec::passes {
namespace {

/// A view of weights or inputs is free, whether it is kept or made again.
constexpr int64_t takesNoMemory = -1;

/// By tensor: the bytes that it holds for the backward pass. Views are expected to go in place,
/// so what is read through them is charged once, to the tensor that they look at.
std::vector<int64_t> stashedBytesByTensor(const Graph& graph, std::span<const OpId> forward) {
  std::vector<int64_t> stashed(graph.tensorIdLimit(), takesNoMemory);
  std::vector<TensorId> owners(graph.tensorIdLimit(), TensorId::None);
  for (const OpId id : forward) {
    const Op& op = graph[id];
    for (const TensorId output : op.outputs) {
      const TensorId owner = owners[indexOf(output)] =
          op.def->isView() && op.inputs.size() == 1 ? owners[indexOf(op.inputs[0])] : output;
      if (owner == TensorId::None) {
        continue;
      }
      stashed[indexOf(output)] = 0;
      if (std::ranges::any_of(graph[output].readers,
                              [&](OpId reader) { return graph[reader].section != Section::Forward; })) {
        stashed[indexOf(owner)] = graph[owner].type.bytes();
      }
    }
  }
  return stashed;
}

class SegmentPlanner {
public:
  explicit SegmentPlanner(const Graph& graph) {
    std::vector<OpId> forward = graph.ops();
    std::erase_if(forward, [&](OpId id) {
      return graph[id].section != Section::Forward || graph[id].def->updatesState;
    });
    const std::vector<size_t> steps = positionsIn(graph, forward);
    made_.resize(forward.size());
    ended_.resize(forward.size());
    const std::vector<int64_t> stashed = stashedBytesByTensor(graph, forward);
    for (size_t step = 0; step < forward.size(); ++step) {
      for (const TensorId output : graph[forward[step]].outputs) {
        Value value{.id = output,
                    .bytes = graph[output].type.bytes(),
                    .stashedBytes = stashed[indexOf(output)],
                    .made = step,
                    .lastRead = step};
        for (const OpId id : graph[output].readers) {
          value.lastRead = graph[id].section == Section::Forward
                               ? std::max(value.lastRead, steps[indexOf(id)])
                               : value.lastRead;
        }
        if (value.stashedBytes != takesNoMemory) {
          made_[step].push_back(value);
          ended_[value.lastRead].push_back(value);
          stashedBytes_ += value.stashedBytes;
        }
      }
    }
  }

  [[nodiscard]] std::vector<TensorId> plan() const {
    int64_t tooLow = 0;
    int64_t enough = stashedBytes_;
    while (enough - tooLow > enough / 256 + 1) {
      const int64_t peak = tooLow + (enough - tooLow) / 2;
      (cutsWithin(peak) ? enough : tooLow) = peak;
    }
    const std::vector<size_t> cuts = *cutsWithin(enough);
    std::vector<TensorId> dropped;
    size_t step = 0;
    for (const size_t cut : cuts) {
      for (; step < cut; ++step) {
        for (const Value& value : made_[step]) {
          if (value.lastRead < cut) {
            dropped.push_back(value.id);
          }
        }
      }
    }
    return dropped;
  }

private:
  struct Value {
    TensorId id;
    int64_t bytes;
    int64_t stashedBytes;
    /// Steps of the forward pass.
    size_t made;
    size_t lastRead;
  };
  struct Cut {
    size_t step;
    /// Of the segment that it ends.
    int64_t checkpointBytes;
    int64_t stashedBytes;
  };

  /// Where to end the segment that begins at `start`: the cut that keeps the fewest bytes for
  /// each byte that it lets go. Unset if the room is too small for any.
  [[nodiscard]] std::optional<Cut> bestCut(size_t start, int64_t room) const {
    const auto price = [](const Cut& cut) {
      return static_cast<double>(cut.checkpointBytes) / static_cast<double>(cut.stashedBytes);
    };
    std::optional<Cut> best;
    Cut cut{.step = start, .checkpointBytes = 0, .stashedBytes = 0};
    while (cut.step < made_.size()) {
      for (const Value& value : made_[cut.step]) {
        cut.checkpointBytes += value.bytes;
        cut.stashedBytes += value.stashedBytes;
      }
      for (const Value& value : ended_[cut.step++]) {
        cut.checkpointBytes -= value.made >= start ? value.bytes : 0;
      }
      if (cut.stashedBytes > room) {
        return best;
      }
      if (cut.stashedBytes > 0 && (!best || price(cut) <= price(*best))) {
        best = cut;
      }
    }
    return cut;
  }

  /// The steps at which all segments but the first begin.
  [[nodiscard]] std::optional<std::vector<size_t>> cutsWithin(int64_t peak) const {
    std::vector<size_t> cuts;
    for (std::optional<Cut> cut = bestCut(0, peak); cut; cut = bestCut(cut->step, peak)) {
      if (cut->step == made_.size()) {
        return cuts;
      }
      cuts.push_back(cut->step);
      peak -= cut->checkpointBytes;
    }
    return std::nullopt;
  }

  /// By step: the values that it makes, and those that it is the last to read.
  std::vector<std::vector<Value>> made_;
  std::vector<std::vector<Value>> ended_;
  int64_t stashedBytes_ = 0;
};

} // namespace

std::vector<TensorId> tensorsWorthRecomputing(const Graph& graph) { return SegmentPlanner(graph).plan(); }

} // namespace graphspec::passes
