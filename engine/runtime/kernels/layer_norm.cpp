#include "engine/runtime/kernels/copy.hpp"
#include "engine/runtime/kernels/sum.hpp"
#include "engine/runtime/kernels/tuned.hpp"
#include "engine/runtime/simd/rows.hpp"
#include "engine/runtime/threads.hpp"

namespace graphspec::runtime {
namespace {

/// Nothing unless the inputs from `firstParameter` on are each exactly one row long.
std::optional<simd::Normalization> normalizationOf(const Instruction& instruction, size_t firstParameter) {
  const Shape& shape = instruction.inputs[0].shape();
  const auto row =
      std::span(shape).subspan(resolveAxis(instruction.attributes().integer("axis"), shape.size()));
  const int64_t length = elementCount(row);
  for (const View& parameter : std::span(instruction.inputs).subspan(firstParameter)) {
    const std::span<const int64_t> own = parameter.shape();
    if (parameter && (parameter.elements() != length ||
                      elementCount(own.last(std::min(own.size(), row.size()))) != length)) {
      return std::nullopt;
    }
  }
  return simd::Normalization{.length = length,
                             .epsilon = instruction.attributes().real("epsilon"),
                             .centered = instruction.type().starts_with("Layer")};
}

} // namespace

bool emitLayerNorm(StepBuilder& steps, const Instruction& instruction) {
  const std::optional<simd::Normalization> found = normalizationOf(instruction, 1);
  if (!found) {
    return false;
  }
  enum Operand : uint8_t { X, Scale, Bias, Y, Mean, InverseDeviation, Count };
  std::vector<View> operands(Count);
  StagedOutputs outputs(steps);
  std::ranges::transform(instruction.inputs, &operands[X],
                         [&](const View& view) { return dense(steps, view); });
  std::ranges::transform(instruction.outputs, &operands[Y],
                         [&](const View& view) { return outputs.dense(view); });
  steps.emit(operands, [norm = *found, rows = operands[X].elements() / found->length,
                        normalize = simd::rowKernels().normalize](const Call& call) {
    parallelForEach(rows, norm.length, [&](int64_t row) {
      const int64_t start = row * norm.length;
      const auto [mean, factor] =
          normalize(norm, call.at(X) + start, call.at(Scale), call.at(Bias), call.at(Y) + start);
      if (call.at(Mean) != nullptr) {
        call.at(Mean)[row] = static_cast<float>(mean);
      }
      if (call.at(InverseDeviation) != nullptr) {
        call.at(InverseDeviation)[row] = static_cast<float>(factor);
      }
    });
  });
  outputs.copyOut();
  return true;
}

bool emitLayerNormGrad(StepBuilder& steps, const Instruction& instruction) {
  const std::optional<simd::Normalization> found = normalizationOf(instruction, 2);
  // A lone element's gradient is 0. Fused multiply-adds leave a residue, which 1 / sqrt(epsilon) magnifies.
  if (!found || found->length == 1) {
    return false;
  }
  // Each band of rows has its own sums for the parameters, so threads change no result.
  constexpr int64_t band = 32;
  const int64_t rows = instruction.inputs[0].elements() / found->length;
  const int64_t bands = simd::divideUp(rows, band);

  enum Operand : uint8_t { Dy, X, Scale, Dx, ScaleSums, BiasSums };
  StagedOutputs outputs(steps);
  const std::vector<View> operands{
      dense(steps, instruction.inputs[Dy]),    dense(steps, instruction.inputs[X]),
      dense(steps, instruction.inputs[Scale]), outputs.dense(instruction.outputs[0]),
      steps.scratch(bands * found->length),    steps.scratch(bands * found->length)};
  steps.emit(operands,
             [norm = *found, rows, bands, backward = simd::rowKernels().normalizeGrad](const Call& call) {
               parallelForEach(bands, band * norm.length, [&](int64_t index) {
                 float* dscale = call.at(ScaleSums) + index * norm.length;
                 float* dbias = call.at(BiasSums) + index * norm.length;
                 std::fill_n(dscale, norm.length, 0.F);
                 std::fill_n(dbias, norm.length, 0.F);
                 for (int64_t row = index * band; row < std::min(rows, (index + 1) * band); ++row) {
                   const int64_t start = row * norm.length;
                   backward(norm, call.at(Dy) + start, call.at(X) + start, call.at(Scale),
                            call.at(Dx) + start, dscale, dbias);
                 }
               });
             });
  for (size_t index = 1; index < instruction.outputs.size(); ++index) {
    emitColumnSums(steps, {.length = bands, .inner = found->length}, operands[Dx + index],
                   outputs.dense(instruction.outputs[index]));
  }
  outputs.copyOut();
  return true;
}

} // namespace graphspec::runtime
