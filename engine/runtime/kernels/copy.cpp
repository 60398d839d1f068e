#include "engine/runtime/kernels/copy.hpp"

#include "engine/runtime/fusion/formula.hpp"

namespace graphspec::runtime {

void emitCopy(StepBuilder& steps, const View& from, const View& to) {
  if (from.layout.isContiguous() && to.layout.isContiguous()) {
    steps.emit({from, to}, [bytes = to.type().bytes()](const Call& call) {
      std::copy_n(call.operands[0], bytes, call.operands[1]);
    });
    return;
  }
  if (to.dtype == DType::Float) {
    Formula formula(steps, to.shape());
    formula.store(to, formula.load(from));
    formula.emit();
    return;
  }
  std::array layouts{from.layout, to.layout};
  layouts[0].offset = layouts[1].offset = 0;
  steps.emit({from, to}, [layouts, width = byteWidth(to.dtype)](const Call& call) {
    copyElements(call.operands[0], layouts[0], call.operands[1], layouts[1], width);
  });
}

View arranged(StepBuilder& steps, const View& view, const Layout& wanted) {
  if (view.elements() == 0 || sameStrides(view.layout, wanted)) {
    return view;
  }
  View copy = steps.scratch(wanted, view.dtype);
  emitCopy(steps, view, copy);
  return copy;
}

View dense(StepBuilder& steps, const View& view) {
  return view.layout.isContiguous() ? view : arranged(steps, view, Layout::dense(view.shape()));
}

View StagedOutputs::arranged(const View& output, const Layout& wanted) {
  if (output.elements() == 0 || sameStrides(output.layout, wanted)) {
    return output;
  }
  return copies_.emplace_back(steps_->scratch(wanted, output.dtype), output).first;
}

void StagedOutputs::copyOut() {
  for (const auto& [from, to] : copies_) {
    emitCopy(*steps_, from, to);
  }
}

} // namespace graphspec::runtime
