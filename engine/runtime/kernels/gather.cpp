#include "engine/ir/op_context.hpp"
#include "engine/ops/indexing.hpp"
#include "engine/runtime/kernels/copy.hpp"
#include "engine/runtime/kernels/tuned.hpp"
#include "engine/runtime/threads.hpp"

#include <cstring>

namespace graphspec::runtime {
namespace {

/// Copies the slices that indices pick from row-major data.
class SlicePicker {
public:
  enum Operand : uint8_t { Data, Indices, Output };

  SlicePicker(const Instruction& gather, size_t axis)
      : op_(gather.op), shape_(gather.inputs[Data].shape()), axis_(axis), split_(shape_, axis),
        count_(gather.inputs[Indices].elements()),
        sliceBytes_(split_.inner * static_cast<int64_t>(byteWidth(gather.inputs[Data].dtype))),
        wide_(gather.inputs[Indices].dtype == DType::Int64) {}

  void operator()(const Call& call) const { wide_ ? pickBy<int64_t>(call) : pickBy<int32_t>(call); }

private:
  template <typename Index> void pickBy(const Call& call) const {
    const std::span<const Index> indices(call.at<Index>(Indices), static_cast<size_t>(count_));
    for (const int64_t index : indices) {
      if (index < -split_.length || index >= split_.length) {
        fail("{}: {}", describe(*op_), ops::indexOutOfRange(index, shape_, axis_));
      }
    }
    // With a known size, the copy of one element is one move.
    sliceBytes_ == sizeof(float) ? pick(call, indices, std::integral_constant<int64_t, sizeof(float)>())
                                 : pick(call, indices, sliceBytes_);
  }

  void pick(const Call& call, auto indices, auto bytes) const {
    parallelForEach(split_.outer, count_ * split_.inner, [&, length = split_.length](int64_t outer) {
      const std::byte* from = call.operands[Data] + outer * length * bytes;
      std::byte* to = call.operands[Output] + outer * count_ * bytes;
      for (const int64_t index : indices) {
        std::memcpy(to, from + (index < 0 ? index + length : index) * bytes, bytes);
        to += bytes;
      }
    });
  }

  const Op* op_;
  Shape shape_;
  size_t axis_;
  ops::AxisSplit split_;
  int64_t count_;
  int64_t sliceBytes_;
  bool wide_;
};

} // namespace

bool emitGather(StepBuilder& steps, const Instruction& instruction) {
  const View& data = instruction.inputs[0];
  const View& indices = instruction.inputs[1];
  const View& output = instruction.outputs[0];
  if (data.elements() == 0 || (indices.dtype != DType::Int64 && indices.dtype != DType::Int32)) {
    return false;
  }
  const size_t axis = resolveAxis(instruction.attributes().integer("axis"), data.shape().size());
  const int64_t length = data.shape()[axis];
  if (const std::optional<double> only = steps.constantValue(indices);
      only && std::abs(*only + 0.5) < static_cast<double>(length)) {
    const Layout slice = data.layout.sliced(axis, (static_cast<int64_t>(*only) + length) % length, 1);
    emitCopy(steps, *data.with(slice).reshaped(output.shape()), output);
    return true;
  }
  StagedOutputs outputs(steps);
  steps.emit({dense(steps, data), dense(steps, indices), outputs.dense(output)},
             SlicePicker(instruction, axis));
  outputs.copyOut();
  return true;
}

} // namespace graphspec::runtime
