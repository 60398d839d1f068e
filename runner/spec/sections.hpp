#pragma once

#include "runner/spec/read_case.hpp"

namespace graphspec::runner {

[[nodiscard]] Form modelForm();
[[nodiscard]] Form deviceForm();
[[nodiscard]] Form dataflowForm();
[[nodiscard]] Form trainingForm();

void readModel(const Entry& section, CaseDraft& draft);
void readDevice(const Entry& section, CaseDraft& draft);
/// These two need the model.
void readDataflow(const Entry& section, CaseDraft& draft);
void readTraining(const Entry& section, CaseDraft& draft);

} // namespace graphspec::runner
