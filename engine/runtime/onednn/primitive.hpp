#pragma once

#include "engine/runtime/plan/steps.hpp"

#include <oneapi/dnnl/dnnl.hpp>

// Steps that call oneDNN. Its activations lose NaN, so none is ever fused into a primitive.
namespace graphspec::runtime::onednn {

using Format = dnnl::memory::desc;

[[nodiscard]] const dnnl::engine& cpu();
/// Makes a primitive take its working space from the arena.
[[nodiscard]] dnnl::primitive_attr plannedScratch();

/// Of float, int32, int8 or uint8. The strides must be positive.
[[nodiscard]] Format formatOf(const Layout& layout, DType dtype = DType::Float);
/// Lets the primitive choose.
[[nodiscard]] Format anyFormat(const Shape& shape, DType dtype = DType::Float);

/// False if oneDNN has no kernel for the case, or only its slow reference one.
[[nodiscard]] bool isFast(const dnnl::primitive_desc_base& description);

/// Of a primitive's arguments, such as `DNNL_ARG_SRC`. Those left out are skipped.
struct Argument {
  int role;
  View view;
};

void emitPrimitive(StepBuilder& steps, const dnnl::primitive_desc_base& description,
                   std::vector<Argument> arguments);

/// Room for a tensor in a format of oneDNN's.
[[nodiscard]] View scratchFor(StepBuilder& steps, const Format& format);
void emitReorder(StepBuilder& steps, const View& from, const Format& fromFormat, const View& to,
                 const Format& toFormat);
/// Weights in the format that a primitive chose: packed now if they are constant, and otherwise
/// by a step.
[[nodiscard]] View packWeights(StepBuilder& steps, const View& weights, const Format& format);

} // namespace graphspec::runtime::onednn
