#pragma once

#include "engine/passes/pipeline.hpp"

namespace graphspec::runner {

/// The whole `graphspec` program. Pass it a registry of your own to get one with your ops,
/// patterns and passes.
[[nodiscard]] int main(int argc, char** argv, const Registry& registry = builtinRegistry());

} // namespace graphspec::runner
