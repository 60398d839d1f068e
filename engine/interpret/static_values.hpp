#pragma once

#include "engine/ir/graph.hpp"

namespace graphspec {

/// When a tensor's value is settled, from earliest to latest.
enum class Settled : uint8_t {
  /// By constants and static shapes alone.
  ByModel,
  /// Also by weights, or by inputs that are themselves shapes. Using it specialises the program.
  ByBindings,
  AtRunTime,
};

/// Evaluates, on demand, the tensors whose values decide shapes. The ops that compute them stay
/// in the graph. An input that is consulted specialises the program to its value.
class StaticValues {
public:
  StaticValues(Graph& graph, const NamedArrays& inputs) : graph_(graph), inputs_(inputs) {}

  [[nodiscard]] Settled settled(TensorId id);
  /// Whether an op can have the value of this operand at compile time.
  [[nodiscard]] bool isAvailable(TensorId id);
  /// Of a tensor that is available.
  [[nodiscard]] Array valueOf(TensorId id);
  /// The same, noting that it decides a shape.
  [[nodiscard]] Array require(TensorId id);

private:
  [[nodiscard]] Settled settle(const Tensor& tensor) const;
  [[nodiscard]] bool isGiven(const Tensor& tensor) const;
  [[nodiscard]] Array sourceValue(const Tensor& tensor);

  Graph& graph_;
  const NamedArrays& inputs_;
  std::unordered_map<TensorId, Array> known_;
  /// By tensor.
  std::vector<Settled> settled_;
};

/// No shape, nor a list of pads, has more elements.
inline constexpr int64_t maxShapeElements = 2 * maxRank;

} // namespace graphspec
