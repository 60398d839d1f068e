#pragma once

#include "engine/onnx/plain_model.hpp"
#include "engine/onnx/signature.hpp"

namespace graphspec::runner::fuzz {

/// The ops that models of one opset may use.
class Catalogue {
public:
  /// `portable` leaves out what only our engine has, or can repeat: its own domains and random ops.
  Catalogue(const OpRegistry& registry, int opset, bool portable);

  /// Null if there is none. ONNX's own domain comes first.
  [[nodiscard]] const Signature* find(std::string_view type) const;

  const OpRegistry* registry;
  int opset;
  /// No node, and an opset for every domain.
  PlainModel blank;
  Model opsets;
  /// By name.
  std::vector<Signature> signatures;
  /// Those that need nothing but tensors and plain attributes.
  std::vector<size_t> drawable;
};

} // namespace graphspec::runner::fuzz
