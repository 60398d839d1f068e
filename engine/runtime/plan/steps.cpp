#include "engine/runtime/plan/steps.hpp"

namespace graphspec::runtime {

StepBuilder::StepBuilder(const Graph& graph, Listing& listing, int threads)
    : graph_(&graph), listing_(&listing), threads_(threads), usedUntil_(listing.buffers.size()) {
  size_t count = 0;
  for (const Instruction& instruction : listing.instructions) {
    ++count;
    for (const View& input : instruction.inputs) {
      if (input) {
        usedUntil_[std::to_underlying(input.buffer)] = count;
      }
    }
  }
}

const Instruction* StepBuilder::advance() {
  return taken_ < listing_->instructions.size() ? &listing_->instructions[taken_++] : nullptr;
}

const Instruction* StepBuilder::following() const {
  const std::vector<Instruction>& all = listing_->instructions;
  const bool joins = taken_ < all.size() && all[taken_].site == all[taken_ - 1].site;
  return joins ? &all[taken_] : nullptr;
}

bool StepBuilder::isNeededLater(BufferId buffer) const {
  const size_t index = std::to_underlying(buffer);
  return !listing_->buffers[buffer].isPlanned() || index >= usedUntil_.size() || usedUntil_[index] > taken_;
}

const std::byte* StepBuilder::constantData(const View& view) const {
  const Buffer& buffer = listing_->buffers[view.buffer];
  return buffer.home == Home::Constant ? buffer.value.data() + view.byteOffset() : nullptr;
}

std::optional<double> StepBuilder::constantValue(const View& view) const {
  const std::byte* data = constantData(view);
  if (data == nullptr || view.elements() != 1) {
    return std::nullopt;
  }
  return Array::borrow({.dtype = view.dtype}, data).toDoubles()[0];
}

void StepBuilder::emit(std::span<const View> operands, Kernel kernel) {
  Step& step = steps_.emplace_back(std::move(kernel));
  step.site = listing_->instructions[taken_ - 1].site;
  step.operands.reserve(operands.size());
  for (const View& operand : operands) {
    step.operands.push_back({.buffer = operand.buffer, .byteOffset = operand.byteOffset()});
  }
}

} // namespace graphspec::runtime
