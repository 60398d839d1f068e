#include "engine/runtime/plan/memory.hpp"

#include "engine/device/arena.hpp"
#include "engine/support/memory_limit.hpp"
#include "engine/support/poison.hpp"

#include <ranges>

namespace graphspec::runtime {
namespace {

constexpr int64_t arenaAlignment = 64;

struct BufferUse {
  int64_t ipu;
  Lifetime lifetime;
};

bool canReach(const Site& site, const Buffer& buffer, int64_t ipu) {
  if (buffer.remote) {
    return site.reach == Reach::Remote;
  }
  return ipu == site.ipu || buffer.home == Home::Constant ||
         (site.reach == Reach::OtherIpu && buffer.arrivesOn);
}

Array allocateArena(int64_t bytes, int64_t ipu) {
  if (std::cmp_greater(bytes, memoryLimit())) {
    fail("the arena of IPU {} needs {}, past the limit of {} of memory", ipu, gibibytes(bytes),
         gibibytes(memoryLimit()));
  }
  Array arena = Array::allocate({.dtype = DType::UInt8, .shape = {bytes}});
  poison({arena.data(), arena.bytes()});
  return arena;
}

/// By buffer; unset for those that fusion or packing made needless.
std::vector<std::optional<BufferUse>> findUses(const Buffers& buffers, std::span<const Step> steps,
                                               bool pipelined) {
  std::vector<std::optional<BufferUse>> uses(buffers.size());
  for (size_t index = 0; index < steps.size(); ++index) {
    const Site& site = steps[index].site;
    for (const Address& operand : steps[index].operands) {
      if (operand.buffer == BufferId::None) {
        continue;
      }
      const Buffer& buffer = buffers[operand.buffer];
      std::optional<BufferUse>& use = uses[std::to_underlying(operand.buffer)];
      if (!use) {
        // What arrives at the end of one cycle is read in the next.
        const size_t first = pipelined && buffer.arrivesOn && !site.onlyOnUpdates ? 0 : index;
        use = {.ipu = buffer.arrivesOn.value_or(site.ipu),
               .lifetime = {.bytes = buffer.bytes, .first = first}};
      }
      use->lifetime.last = index;
      if (!canReach(site, buffer, use->ipu)) {
        failInternally("a step on IPU {} touches {}", site.ipu,
                       buffer.remote ? "remote memory" : fmt::format("the memory of IPU {}", use->ipu));
      }
    }
  }
  return uses;
}

} // namespace

Memory::Memory(Buffers buffers, std::span<Step> steps, bool pipelined)
    : buffers_(std::move(buffers)), bases_(buffers_.size()) {
  const std::vector<std::optional<BufferUse>> uses = findUses(buffers_, steps, pipelined);
  std::map<std::pair<int64_t, Home>, std::vector<size_t>> planned;
  for (size_t index = 0; index < uses.size(); ++index) {
    Buffer& buffer = buffers_[static_cast<BufferId>(index)];
    if (!uses[index]) {
      buffer.value = {};
    } else if (buffer.isPlanned()) {
      planned[{uses[index]->ipu, buffer.home}].push_back(index);
    } else if (buffer.value) {
      bases_[index] = buffer.value.data();
    }
  }
  for (const auto& [place, members] : planned) {
    auto lifetimes = members | std::views::transform([&](size_t index) { return uses[index]->lifetime; }) |
                     std::ranges::to<std::vector>();
    const Arena arena = packArena(lifetimes, arenaAlignment);
    arenaBytes_ += place.second == Home::Arena ? arena.bytes : 0;
    std::byte* const start = arenas_.emplace_back(allocateArena(arena.bytes, place.first)).data();
    for (size_t member = 0; member < members.size(); ++member) {
      bases_[members[member]] = start + arena.offsets[member];
    }
  }
  if constexpr (poisonIsChecked) {
    std::ranges::for_each(steps, [&](Step& step) { unpoisonDuring(step); });
  }
}

void Memory::unpoisonDuring(Step& step) const {
  std::vector<std::span<const std::byte>> operands;
  for (const Address& operand : step.operands) {
    if (operand.buffer != BufferId::None && buffers_[operand.buffer].isPlanned()) {
      operands.emplace_back(bases_[std::to_underlying(operand.buffer)], buffers_[operand.buffer].bytes);
    }
  }
  step.kernel = [kernel = std::move(step.kernel), operands = std::move(operands)](const Call& call) mutable {
    std::ranges::for_each(operands, unpoison);
    kernel(call);
    std::ranges::for_each(operands, poison);
  };
}

} // namespace graphspec::runtime
