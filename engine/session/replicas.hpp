#pragma once

#include "engine/ir/program.hpp"
#include "engine/session/session.hpp"

// Training with `SessionConfig::collective`. One process would give its replicas consecutive
// batches in turn. Here each takes its share of those batches, under the same numbers, so that
// random ops and optimizers do as they would there.
namespace graphspec {

/// Refuses replicas that cannot be shared equally.
void checkReplicas(const SessionConfig& config, const Collective& collective);

/// Makes the ops that combine gradients and running statistics reach across the processes.
void joinReplicas(Graph& graph, const SessionConfig& config);

/// Runs this process's share of the batches, and gathers the anchors of them all.
void runShare(Program& program, const BatchRun& batches, Collective& collective);

} // namespace graphspec
