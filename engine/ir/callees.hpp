#pragma once

#include "engine/ir/program.hpp"

#include <functional>
#include <list>

namespace graphspec {

/// How many specialisations of one deferred op are kept. The least recently used makes way.
inline constexpr size_t maxSpecializationsPerOp = 16;

/// The programs that one program's ops run: those of their subgraphs, and their specialisations.
/// Arguments and results are plain values, never boxes.
class Callees {
public:
  using Lowering = std::function<std::unique_ptr<Program>(const Graph&)>;

  explicit Callees(Lowering lower) : lower_(std::move(lower)) {}

  /// Lowers a body ahead of its first call. All ops that share it share the result.
  void prepare(const Graph& body) { calleeFor(body); }
  [[nodiscard]] std::vector<Array> call(const Graph& body, std::span<const Array> arguments, uint64_t batch);
  /// Runs a deferred op as the graph that it is for these inputs, some of which may be left out.
  [[nodiscard]] std::vector<Array> callDeferred(const OpDef& def, std::span<const Array> inputs,
                                                uint64_t batch);

private:
  struct Callee {
    std::vector<TensorType> parameters;
    std::vector<TensorType> results;
    std::unique_ptr<Program> program;

    [[nodiscard]] std::vector<Array> run(std::span<const Array> arguments, uint64_t batch) const;
  };
  struct Specialization {
    std::unique_ptr<const Graph> graph;
    Callee callee;
  };

  [[nodiscard]] Callee lowered(const Graph& graph) const;
  const Callee& calleeFor(const Graph& body);

  Lowering lower_;
  std::unordered_map<const Graph*, Callee> bodies_;
  /// Most recently used first.
  std::unordered_map<const OpDef*, std::list<Specialization>> specializations_;
};

} // namespace graphspec
