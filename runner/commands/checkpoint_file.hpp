#pragma once

#include "engine/session/session.hpp"

namespace graphspec::runner {

/// A checkpoint is one file: the line "graphspec checkpoint 1", the number of batches so far and
/// of tensors, and then each tensor's name, ONNX type code and bytes as `.npy`. Names and bytes
/// have their lengths in front. Numbers are 64 bits, little-endian.
void saveCheckpoint(const std::string& path, const Checkpoint& checkpoint);
[[nodiscard]] Checkpoint loadCheckpoint(const std::string& path);

} // namespace graphspec::runner
