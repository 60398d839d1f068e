#include "engine/runtime/plan/rematerialize.hpp"

#include <map>

namespace graphspec::runtime {
namespace {

/// A smaller result saves too little to be worth another step.
constexpr int64_t leastRematerializedBytes = 256 << 10;

/// Whether computing it takes about as long as fetching its result from memory.
bool isCheap(const Instruction& instruction) {
  static constexpr auto types = std::to_array<std::string_view>(
      {"Add",       "Cast",    "Clip",      "Div",   "Equal", "Gelu", "Greater", "HardSigmoid",
       "HardSwish", "IsNaN",   "LeakyRelu", "Less",  "Mul",   "Not",  "PRelu",   "Relu",
       "Scale",     "Sigmoid", "Sub",       "Swish", "Tanh",  "Where"});
  const auto isTuned = [](const View& view) {
    return view.dtype == DType::Float || view.dtype == DType::Bool;
  };
  return std::ranges::contains(types, instruction.type()) &&
         std::ranges::all_of(instruction.inputs, isTuned) && isTuned(instruction.outputs[0]);
}

/// Each entry is the position of an instruction, and then of one to repeat just ahead of it.
using Repeats = std::multimap<size_t, size_t>;

/// Goes from the last instruction to the first, so that it knows what is to come of each buffer.
class RepeatFinder {
public:
  explicit RepeatFinder(const Listing& listing)
      : buffers_(listing.buffers), code_(listing.instructions), futures_(buffers_.size()) {}

  Repeats find() && {
    for (size_t position = code_.size(); position-- > 0;) {
      const Instruction& instruction = code_[position];
      const Section section = instruction.origin == nullptr ? Section::Forward : instruction.origin->section;
      if (section == Section::Forward) {
        repeatOrKeep(position);
      }
      for (const View& output : instruction.outputs) {
        futureOf(output).nextWrite = position;
      }
      noteReads(instruction, position, section != Section::Forward);
    }
    return std::move(repeats_);
  }

private:
  static constexpr size_t never = std::numeric_limits<size_t>::max();

  /// Positions of instructions.
  struct Future {
    size_t nextWrite = never;
    size_t firstBackwardRead = never;
    size_t lastRead = 0;
  };

  Future& futureOf(const View& view) { return futures_[std::to_underlying(view.buffer)]; }

  void noteReads(const Instruction& reader, size_t position, bool isBackward) {
    for (const View& input : reader.inputs) {
      if (input) {
        Future& future = futureOf(input);
        future.lastRead = std::max(future.lastRead, position);
        future.firstBackwardRead = std::min(future.firstBackwardRead, isBackward ? position : never);
      }
    }
  }

  void repeatOrKeep(size_t position) {
    const Instruction& instruction = code_[position];
    const View& output = instruction.outputs[0];
    const Buffer& buffer = buffers_[output.buffer];
    const size_t reader = futureOf(output).firstBackwardRead;
    if (reader == never || buffer.home != Home::Arena) {
      return;
    }
    // The room is of use only if results that are kept later can fill it.
    if (buffer.bytes >= leastRematerializedBytes && buffer.bytes <= keptBytes_ &&
        canRepeat(instruction, reader)) {
      // What it reads comes earlier in the list, and so must go ahead of it.
      repeats_.emplace_hint(repeats_.lower_bound(reader), reader, position);
      noteReads(instruction, reader, true);
    } else if (futureOf(output).nextWrite == never) {
      keptBytes_ += buffer.bytes;
    }
  }

  bool canRepeat(const Instruction& instruction, size_t reader) {
    const View& output = instruction.outputs[0];
    const auto isThereAnyway = [&](const View& input) {
      return input.buffer != output.buffer && futureOf(input).nextWrite >= reader &&
             (futureOf(input).lastRead >= reader || !buffers_[input.buffer].isPlanned());
    };
    return isCheap(instruction) && code_[reader].site == instruction.site &&
           std::cmp_equal(output.type().bytes(), buffers_[output.buffer].bytes) &&
           futureOf(output).nextWrite >= reader &&
           std::ranges::all_of(instruction.inputs,
                               [&](const View& input) { return !input || isThereAnyway(input); });
  }

  const Buffers& buffers_;
  std::span<const Instruction> code_;
  /// By buffer.
  std::vector<Future> futures_;
  /// What the forward instructions from here on leave for the backward pass.
  int64_t keptBytes_ = 0;
  Repeats repeats_;
};

} // namespace

void rematerialize(Listing& listing) {
  const Repeats repeats = RepeatFinder(listing).find();
  if (repeats.empty()) {
    return;
  }
  const std::vector<Instruction> original = std::exchange(listing.instructions, {});
  std::map<BufferId, BufferId> successors;
  const auto append = [&](const Instruction& instruction) {
    Instruction& added = listing.instructions.emplace_back(instruction);
    for (std::vector<View>* operands : {&added.inputs, &added.outputs}) {
      for (View& operand : *operands) {
        if (const auto successor = successors.find(operand.buffer); successor != successors.end()) {
          operand.buffer = successor->second;
        }
      }
    }
  };
  for (size_t position = 0; position < original.size(); ++position) {
    for (auto [entry, end] = repeats.equal_range(position); entry != end; ++entry) {
      const View& result = original[entry->second].outputs[0];
      successors[result.buffer] = listing.buffers.add(Home::Arena, result.dtype, result.layout).buffer;
      append(original[entry->second]);
    }
    append(original[position]);
  }
}

} // namespace graphspec::runtime
