#include "engine/ir/op_context.hpp"
#include "engine/runtime/kernels/copy.hpp"
#include "engine/runtime/kernels/tuned.hpp"
#include "engine/runtime/simd/rows.hpp"
#include "engine/runtime/threads.hpp"

namespace graphspec::runtime {
namespace {

/// The loss or its gradient, without weights for the classes. Scores have their classes innermost.
struct CrossEntropy {
  enum Operand : uint8_t { Scores, Labels, Result, Terms, LossGradient = Terms };

  const Op* op;
  int64_t samples;
  int64_t classes;
  std::optional<int64_t> ignored;
  bool averages;
  bool reduces;
  simd::RowKernels rows = simd::rowKernels();

  /// Checks the labels, and gives what the sum of the samples' losses is divided by.
  [[nodiscard]] double divisor(const int64_t* labels) const {
    int64_t counted = 0;
    for (int64_t sample = 0; sample < samples; ++sample) {
      const int64_t label = labels[sample];
      if (label != ignored && (label < 0 || label >= classes)) {
        fail("{}: label {} of sample {} is out of range for {} classes", describe(*op), label, sample,
             classes);
      }
      counted += label != ignored ? 1 : 0;
    }
    return averages ? static_cast<double>(counted) : 1;
  }

  void forward(const Call& call) const {
    const int64_t* labels = call.at<int64_t>(Labels);
    const double count = divisor(labels);
    float* terms = call.at(reduces ? Terms : Result);
    parallelForEach(samples, classes, [&](int64_t sample) {
      terms[sample] = 0;
      if (labels[sample] != ignored) {
        const float* scores = call.at(Scores) + sample * classes;
        const auto [largest, logSum] = rows.softmaxOffset(scores, classes);
        terms[sample] = largest - scores[labels[sample]] + logSum;
      }
    });
    if (reduces) {
      *call.at(Result) = static_cast<float>(rows.sum(terms, samples) / count);
    }
  }

  void backward(const Call& call) const {
    const int64_t* labels = call.at<int64_t>(Labels);
    const double count = divisor(labels);
    parallelForEach(samples, classes, [&](int64_t sample) {
      float* gradient = call.at(Result) + sample * classes;
      if (labels[sample] == ignored) {
        std::fill_n(gradient, classes, 0.F);
        return;
      }
      const auto share = static_cast<float>(call.at(LossGradient)[reduces ? 0 : sample] / count);
      rows.softmax(call.at(Scores) + sample * classes, gradient, classes, share);
      gradient[labels[sample]] -= share;
    });
  }
};

} // namespace

bool emitSoftmax(StepBuilder& steps, const Instruction& instruction) {
  const Shape& shape = instruction.outputs[0].shape();
  const size_t axis = resolveAxis(instruction.attributes().integer("axis"), shape.size());
  const bool flattens = instruction.attributes().flag("flatten");
  const Layout layout = flattens ? Layout::dense(shape) : withInnermost(shape, axis);
  const int64_t length = flattens ? elementCount(std::span(shape).subspan(axis)) : shape[axis];

  StagedOutputs outputs(steps);
  std::vector<View> operands{outputs.arranged(instruction.outputs[0], layout)};
  for (const View& input : instruction.inputs) {
    operands.push_back(arranged(steps, input, layout));
  }
  steps.emit(operands, [length, count = layout.elements() / length, rows = simd::rowKernels(),
                        isLog = instruction.is("LogSoftmax")](const Call& call) {
    parallelForEach(count, length, [&](int64_t row) {
      const auto at = [&](size_t operand) { return call.at(operand) + row * length; };
      if (call.operands.size() == 3) {
        rows.softmaxGrad(at(1), at(2), at(0), length);
      } else if (isLog) {
        rows.logSoftmax(at(1), at(0), length);
      } else {
        rows.softmax(at(1), at(0), length, 1);
      }
    });
  });
  outputs.copyOut();
  return true;
}

bool emitCrossEntropy(StepBuilder& steps, const Instruction& instruction) {
  const bool isGradient = instruction.is("SoftmaxCrossEntropyLossGrad");
  const size_t first = isGradient ? 1 : 0;
  const View& scores = instruction.inputs[first];
  const View& labels = instruction.inputs[first + 1];
  if (labels.dtype != DType::Int64 || instruction.hasInput(first + 2) || instruction.outputs.size() > 1) {
    return false;
  }
  const Attributes& attributes = instruction.attributes();
  const CrossEntropy loss{.op = instruction.op,
                          .samples = labels.elements(),
                          .classes = scores.shape()[1],
                          .ignored = attributes.has("ignore_index")
                                         ? std::optional(attributes.integer("ignore_index"))
                                         : std::nullopt,
                          .averages = attributes.string("reduction") == "mean",
                          .reduces = attributes.string("reduction") != "none"};

  StagedOutputs outputs(steps);
  std::vector<View> operands{image(steps, scores), dense(steps, labels)};
  if (isGradient) {
    operands.push_back(outputs.image(instruction.outputs[0]));
    operands.push_back(dense(steps, instruction.inputs[0]));
    steps.emit(operands, [loss](const Call& call) { loss.backward(call); });
  } else {
    operands.push_back(outputs.dense(instruction.outputs[0]));
    operands.push_back(steps.scratch(loss.samples));
    steps.emit(operands, [loss](const Call& call) { loss.forward(call); });
  }
  outputs.copyOut();
  return true;
}

} // namespace graphspec::runtime
