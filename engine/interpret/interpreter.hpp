#pragma once

#include "engine/ir/program.hpp"

#include <functional>
#include <memory>

namespace graphspec {

class Callees;
class OpInterceptor;

/// Runs one op's generic kernel into fresh arrays. `valueOf` gives its inputs. `callees` keeps
/// the programs of its subgraphs for the next call.
[[nodiscard]] std::vector<Array> evaluate(const Graph& graph, const Op& op,
                                          const std::function<Array(TensorId)>& valueOf, uint64_t batch = 0,
                                          Callees* callees = nullptr, OpInterceptor* interceptor = nullptr);

/// Runs a graph op by op on generic kernels. Every tensor gets an array of its own, so aliases,
/// constraints and the memory plan play no part.
[[nodiscard]] std::unique_ptr<Program> interpret(const Graph& graph);
/// As `interpret`. `interceptor` may be null, and must outlive the program.
[[nodiscard]] std::unique_ptr<Program> interpretWith(OpInterceptor* interceptor, const Graph& graph);

} // namespace graphspec
