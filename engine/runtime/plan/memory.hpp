#pragma once

#include "engine/runtime/plan/steps.hpp"

namespace graphspec::runtime {

/// The program's memory: an arena for each IPU, and the buffers that have values.
class Memory {
public:
  /// `steps` are in the order that they run. In a pipeline that is the order of one cycle.
  /// Refuses a step that touches memory which its IPU cannot reach.
  Memory(Buffers buffers, std::span<Step> steps, bool pipelined);

  /// Over all IPUs, without inputs, weights and kernels' scratch.
  [[nodiscard]] int64_t arenaBytes() const { return arenaBytes_; }

  /// Nothing for an input or an anchor, and null for an operand that was left out.
  [[nodiscard]] std::optional<std::byte*> locateFixed(const Address& address) const {
    if (address.buffer == BufferId::None) {
      return nullptr;
    }
    std::byte* const base = bases_[std::to_underlying(address.buffer)];
    return base == nullptr ? std::nullopt : std::optional(base + address.byteOffset);
  }

  /// `arrayOf(buffer)` gives the caller's array for an input or an anchor.
  template <typename CallersArray>
  [[nodiscard]] std::byte* locate(const Address& address, const CallersArray& arrayOf) const {
    const std::optional<std::byte*> fixed = locateFixed(address);
    return fixed ? *fixed : arrayOf(buffers_[address.buffer]) + address.byteOffset;
  }

private:
  /// Under ASan the arenas are poisoned, but for the operands of the step that is running.
  void unpoisonDuring(Step& step) const;

  Buffers buffers_;
  std::vector<Array> arenas_;
  int64_t arenaBytes_ = 0;
  /// By buffer; null for the caller's arrays.
  std::vector<std::byte*> bases_;
};

} // namespace graphspec::runtime
