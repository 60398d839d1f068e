#include "runner/check/expect_values.hpp"
#include "runner/check/expectations.hpp"
#include "runner/gradients/gradient_check.hpp"

namespace graphspec::runner {

void readGradients(const Entry& entry, Block& block) {
  if (!entry.value.boolean()) {
    return;
  }
  requireTraining(entry, block);
  block.add(entry.span(), Needs::Run,
            [span = entry.span(), tolerance = block.tolerance](const Inspection& inspection) {
              for (std::string& failure : checkGradients(inspection.testCase, inspection.inputs, tolerance)) {
                inspection.refute(span, std::move(failure));
              }
            });
}

} // namespace graphspec::runner
