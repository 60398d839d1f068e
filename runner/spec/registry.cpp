#include "runner/spec/registry.hpp"

namespace graphspec::runner {
namespace {

const Registry*& chosenRegistry() {
  static const Registry* chosen = &builtinRegistry();
  return chosen;
}

} // namespace

const Registry& registry() { return *chosenRegistry(); }

void useRegistry(const Registry& chosen) { chosenRegistry() = &chosen; }

} // namespace graphspec::runner
