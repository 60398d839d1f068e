#pragma once

#include "engine/ops/define.hpp"

namespace graphspec::ops {

/// An op of another type with one output, which does part of an op's work. It has the op's
/// attributes, and inputs with the names and shapes of some of the op's.
class StandIn {
public:
  StandIn(const OpContext& op, std::string_view type, std::initializer_list<size_t> inputs, DType dtype);

  [[nodiscard]] const Shape& shape() const { return graph_[output_].type.shape; }
  [[nodiscard]] Array run(const std::vector<Array>& inputs) const;

private:
  Graph graph_;
  TensorId output_;
};

} // namespace graphspec::ops
