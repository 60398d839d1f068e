#include "engine/ir/program.hpp"

namespace graphspec {

void Program::runAll(const BatchRun& batches) {
  std::vector<Array> inputs(batches.inputs.size());
  std::vector<Array> anchors(batches.anchors.size());
  for (int64_t batch = 0; batch < batches.count; ++batch) {
    const auto entry = [batch](const Stream& stream) { return stream.at(batch); };
    std::ranges::transform(batches.inputs, inputs.begin(), entry);
    std::ranges::transform(batches.anchors, anchors.begin(), entry);
    run(inputs, anchors,
        {.index = batches.firstIndex + static_cast<uint64_t>(batch),
         .updates = (batch + 1) % batches.batchesPerUpdate == 0});
  }
}

} // namespace graphspec
