#pragma once

#include "engine/runtime/fusion/formula.hpp"

namespace graphspec::runtime {

/// One instruction on its way into a formula.
struct Ingredients {
  const StepBuilder& steps;
  Formula& formula;
  const Instruction& instruction;

  [[nodiscard]] Formula::Value input(size_t index) const { return formula.load(instruction.inputs[index]); }
  [[nodiscard]] Formula::Value attribute(std::string_view name) const {
    return formula.scalar(instruction.attributes().real(name));
  }
  void yield(Formula::Value value) const { formula.store(instruction.outputs[0], value); }
};

/// Spells an op with the functions of `simd/map.hpp`.
using Recipe = void (*)(const Ingredients&);

/// Null if the instruction has none, or has operands that are neither floats nor bools.
[[nodiscard]] Recipe findRecipe(const StepBuilder& steps, const Instruction& instruction);

/// A bound on how much a recipe adds to a formula's size.
[[nodiscard]] inline size_t mostRecipeNodes(const Instruction& instruction) {
  return 2 * instruction.inputs.size() + 32;
}

} // namespace graphspec::runtime
