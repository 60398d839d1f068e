#pragma once

#include "engine/ops/define.hpp"

namespace graphspec::ops {

/// An Einsum's equation, fitted to its inputs. Each axis has a letter: the ellipsis has been
/// replaced by unused ones, and the output is explicit.
struct Equation {
  Strings inputs;
  std::string output;
  /// An input's axis has its letter's length, or else length 1 and is broadcast.
  std::map<char, int64_t> lengths;

  /// Refuses an equation that is malformed or does not fit the inputs.
  explicit Equation(const OpContext& op);

  [[nodiscard]] Shape shapeOf(std::string_view letters) const;
  /// Takes a letter that is not in use yet.
  char addLetter(int64_t length);
};

} // namespace graphspec::ops
