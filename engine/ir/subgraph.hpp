#pragma once

#include "engine/ir/graph.hpp"

// A subgraph's Inputs are its parameters, and its anchors are its results. What it uses of the
// scopes around it comes last among its parameters, and last among its op's inputs; the op's
// attribute `captures` says how many those are.
namespace graphspec {

/// How deep subgraphs may lie inside one another.
inline constexpr size_t maxSubgraphDepth = 16;

/// The op's attributes that are subgraphs, by name.
[[nodiscard]] std::vector<std::pair<std::string, Subgraph>> subgraphsOf(const Op& op);
/// `graph`, and then every subgraph inside it at any depth. One that ops share is there once.
[[nodiscard]] std::vector<const Graph*> withSubgraphs(const Graph& graph);

[[nodiscard]] std::vector<TensorType> parameterTypes(const Graph& graph);
[[nodiscard]] std::vector<TensorType> resultTypes(const Graph& graph);

/// Whether the op, or any in its subgraphs, is random.
[[nodiscard]] bool isRandom(const Op& op);
/// Whether the op reads or makes a dynamic tensor.
[[nodiscard]] bool isDynamic(const Graph& graph, const Op& op);

/// Whether a graph that was compiled for one value of this Input is right for `value` too.
[[nodiscard]] bool isSpecializedFor(const Tensor& input, const Array& value);

/// Adds copies of the ops of `body` ahead of `before`, or at the end, and returns its results.
/// They keep their names, unless `graph` has those already.
std::vector<TensorId> inlineGraph(Graph& graph, const Subgraph& body, std::span<const TensorId> arguments,
                                  OpId before);

} // namespace graphspec
