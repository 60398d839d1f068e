#include "engine/runtime/kernels/generic.hpp"

#include "engine/ir/op_context.hpp"
#include "engine/runtime/kernels/copy.hpp"

namespace graphspec::runtime {

void emitGeneric(StepBuilder& steps, const Instruction& instruction) {
  std::vector<View> operands;
  operands.reserve(instruction.inputs.size() + instruction.outputs.size());
  for (const View& input : instruction.inputs) {
    operands.push_back(dense(steps, input));
  }
  StagedOutputs outputs(steps);
  for (const View& output : instruction.outputs) {
    operands.push_back(outputs.dense(output));
  }

  std::vector<Array> arrays;
  arrays.reserve(operands.size());
  for (const View& operand : operands) {
    arrays.push_back(operand ? Array::borrow(operand.type(), nullptr) : Array());
  }
  const OpContext op(steps.graph(), *instruction.op);
  steps.emit(operands, [op, arrays = std::move(arrays)](const Call& call) mutable {
    for (size_t index = 0; index < arrays.size(); ++index) {
      if (arrays[index].data() != call.operands[index]) {
        arrays[index] = Array::borrow(arrays[index].type(), call.operands[index]);
      }
    }
    const std::span<const Array> all = arrays;
    runKernel({op, all.first(op.inputCount()), all.subspan(op.inputCount()), call.batch});
  });
  outputs.copyOut();
}

} // namespace graphspec::runtime
