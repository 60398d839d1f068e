#pragma once

#include "engine/runtime/plan/steps.hpp"
#include "engine/runtime/simd/map.hpp"

namespace graphspec::runtime {

/// A kernel that cuts operands of one shape into tiles and runs a list of actions on each. A tile
/// is used where it lies if its columns are adjacent floats, and otherwise moves through a
/// register: a tile's worth of the stack.
class TiledLoop {
public:
  /// Names a tile.
  enum class Place : uint16_t {};

  /// The loop follows the first operand through memory. They must outlive it.
  explicit TiledLoop(std::span<const View> operands);

  [[nodiscard]] bool isAddressable(size_t operand) const;
  /// The tile of an addressable operand.
  [[nodiscard]] Place inMemory(size_t operand);
  [[nodiscard]] Place newRegister();
  /// Lets a later action have the place's register, if it has one.
  void release(Place place);

  // These add actions.
  [[nodiscard]] Place read(size_t operand);
  void apply(simd::MapFunction function, Place output, std::span<const Place> inputs);
  void write(size_t operand, Place from);

  [[nodiscard]] Kernel finish() &&;

private:
  enum class Kind : uint8_t { Point, Spread, Gather, Widen, Apply, Scatter, Narrow };

  struct Action {
    Kind kind;
    Place place;
    size_t operand = 0;
    simd::MapFunction function = nullptr;
    std::array<Place, 3> inputs{};
  };

  struct Slot {
    std::optional<int64_t> registerIndex;
    /// For a register: whether it holds one value for each row.
    bool spread = false;
    /// For a tile in memory, or one that is spread.
    int64_t rowStride = 0;
    bool released = false;
  };

  class Runner;

  [[nodiscard]] simd::Strides stridesOf(size_t operand) const;
  void swapAxes(size_t a, size_t b);
  Place addSlot(Slot slot);

  std::span<const View> views_;
  /// The operands' layouts, with the axis of rows and that of columns last.
  std::vector<Layout> layouts_;
  bool transposes_ = false;
  std::vector<Action> actions_;
  std::vector<Slot> slots_;
  Ints freeRegisters_;
  int64_t registers_ = 0;
};

} // namespace graphspec::runtime
