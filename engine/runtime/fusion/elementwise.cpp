#include "engine/runtime/fusion/elementwise.hpp"

#include "engine/runtime/fusion/recipes.hpp"

namespace graphspec::runtime {
namespace {

/// The instruction with its operands broadcast, and then reshaped to another shape.
std::optional<Instruction> inShape(Instruction instruction, const Shape& shape) {
  const Shape own = instruction.outputs[0].shape();
  if (elementCount(own) != elementCount(shape)) {
    return std::nullopt;
  }
  for (std::vector<View>* operands : {&instruction.inputs, &instruction.outputs}) {
    for (View& operand : *operands) {
      if (operand.elements() == 1 && elementCount(own) > 1) {
        operand.layout = {.offset = operand.layout.offset};
      } else if (std::optional<Layout> layout = operand.layout.broadcastTo(own).reshaped(shape)) {
        operand.layout = *std::move(layout);
      } else {
        return std::nullopt;
      }
    }
  }
  return instruction;
}

bool hasRoom(const Formula& formula, const Instruction& instruction) {
  return formula.size() + mostRecipeNodes(instruction) <= Formula::capacity;
}

/// A large copy that changes the order of its elements wants tiles that suit it. It gives those up
/// only to take its source from the formula.
bool isBetterAlone(const Formula& formula, const Instruction& instruction) {
  constexpr int64_t leastElements = 1 << 14;
  if (instruction.op != nullptr || formula.size() == 0) {
    return false;
  }
  const View& source = instruction.inputs[0];
  return source.elements() >= leastElements && !sameStrides(source.layout, instruction.outputs[0].layout) &&
         !std::ranges::contains(formula.operands(), source.buffer, &View::buffer);
}

/// Only neighbours fuse, so no instruction passes another, and memory changes as it would have.
bool join(const StepBuilder& steps, Formula& formula, const Instruction& instruction) {
  const Recipe recipe = findRecipe(steps, instruction);
  if (recipe == nullptr || !hasRoom(formula, instruction) || isBetterAlone(formula, instruction)) {
    return false;
  }
  std::optional<Instruction> reshaped;
  const Instruction* joined = &instruction;
  if (instruction.outputs[0].shape() != formula.shape()) {
    reshaped = inShape(instruction, formula.shape());
    joined = reshaped ? &*reshaped : nullptr;
  }
  if (joined == nullptr ||
      !std::ranges::all_of(joined->inputs,
                           [&](const View& view) { return !view || formula.canLoad(view); }) ||
      !std::ranges::all_of(joined->outputs, [&](const View& view) { return formula.canStore(view); })) {
    return false;
  }
  recipe({steps, formula, *joined});
  return true;
}

} // namespace

bool emitElementwise(StepBuilder& steps, const Instruction& instruction) {
  Formula formula(steps, instruction.outputs[0].shape());
  if (!join(steps, formula, instruction)) {
    return false;
  }
  emitFused(steps, std::move(formula));
  return true;
}

bool takeElementwise(StepBuilder& steps, Formula& formula) {
  const Instruction* first = steps.following();
  while (steps.following() != nullptr && join(steps, formula, *steps.following())) {
    steps.advance();
  }
  formula.dropUnreadStores();
  return steps.following() != first;
}

void emitFused(StepBuilder& steps, Formula formula) {
  takeElementwise(steps, formula);
  formula.emit();
}

} // namespace graphspec::runtime
