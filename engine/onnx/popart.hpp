#pragma once

#include "engine/ir/op_def.hpp"

namespace graphspec {

/// Removes the attributes with which PopART annotates a node, and returns what they say. `def` is
/// null for a node that does not become an op.
Annotations takeAnnotations(Attributes& attributes, const OpDef* def);

} // namespace graphspec
