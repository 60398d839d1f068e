#pragma once

#include "engine/runtime/plan/instructions.hpp"

#include <any>
#include <functional>
#include <list>

namespace graphspec::runtime {

/// What a kernel is given: the address of the first element of each of its step's operands.
struct Call {
  /// Null for an operand that was left out.
  std::span<std::byte* const> operands;
  uint64_t batch = 0;

  template <typename T = float> [[nodiscard]] T* at(size_t index) const {
    return reinterpret_cast<T*>(operands[index]);
  }
};

using Kernel = std::move_only_function<void(const Call&)>;

struct Address {
  BufferId buffer;
  int64_t byteOffset;
};

/// One kernel call. It touches no planned memory but its operands' buffers.
struct Step {
  Kernel kernel;
  std::vector<Address> operands;
  Site site;
};

/// Walks a listing, while kernels take instructions from it and emit steps in their place.
class StepBuilder {
public:
  StepBuilder(const Graph& graph, Listing& listing, int threads);

  [[nodiscard]] const Graph& graph() const { return *graph_; }
  [[nodiscard]] int threads() const { return threads_; }

  /// Takes the next instruction; null at the end.
  const Instruction* advance();
  /// The instruction after those taken, if it has the same site and so could join them.
  [[nodiscard]] const Instruction* following() const;
  /// The instructions taken so far, from `first` on.
  [[nodiscard]] std::span<const Instruction> takenFrom(const Instruction& first) const {
    return {&first, listing_->instructions.data() + taken_};
  }
  /// All from `first` on, taken or not.
  [[nodiscard]] std::span<const Instruction> allFrom(const Instruction& first) const {
    return {&first, listing_->instructions.data() + listing_->instructions.size()};
  }
  /// Undoes the taking of instructions after `last`. No step may have been emitted for them.
  void giveBackAfter(const Instruction& last) { taken_ = &last + 1 - listing_->instructions.data(); }
  /// Whether anything can see the buffer after the instructions taken so far.
  [[nodiscard]] bool isNeededLater(BufferId buffer) const;

  /// The address of the view's first element if its buffer never changes, and otherwise null.
  [[nodiscard]] const std::byte* constantData(const View& view) const;
  /// The value of a view that is one constant number.
  [[nodiscard]] std::optional<double> constantValue(const View& view) const;
  [[nodiscard]] View constant(Array value) { return listing_->buffers.add(Home::Constant, std::move(value)); }
  [[nodiscard]] View scratch(Layout layout, DType dtype = DType::Float) {
    return listing_->buffers.add(Home::Scratch, dtype, std::move(layout));
  }
  [[nodiscard]] View scratch(int64_t floats) { return scratch(Layout::dense({floats})); }

  /// The one `T` of this lowering, for what kernels share, such as packed weights.
  template <typename T> [[nodiscard]] T& shared() {
    for (std::any& entry : shared_) {
      if (T* found = std::any_cast<T>(&entry)) {
        return *found;
      }
    }
    return shared_.emplace_back().emplace<T>();
  }

  void emit(std::span<const View> operands, Kernel kernel);
  void emit(std::initializer_list<View> operands, Kernel kernel) {
    emit(std::span(operands), std::move(kernel));
  }
  [[nodiscard]] std::span<Step> emitted() { return steps_; }
  [[nodiscard]] std::vector<Step> finish() && { return std::move(steps_); }

private:
  const Graph* graph_;
  Listing* listing_;
  int threads_;
  size_t taken_ = 0;
  /// By buffer: how many instructions there are through the last that reads it.
  std::vector<size_t> usedUntil_;
  std::vector<Step> steps_;
  std::list<std::any> shared_;
};

} // namespace graphspec::runtime
