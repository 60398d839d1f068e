#include "runner/spec/unread_axes.hpp"

#include "runner/spec/spec.hpp"

#include <algorithm>

namespace graphspec::runner {
namespace {

/// Checks the axes under `axesKey` in `table`. Another axis counts as a reader, because it is checked too.
void checkAxesOfTable(const Value& table, std::string_view axesKey, const Renderer& renderer) {
  const Value* axes = table.find(axesKey);
  if (axes == nullptr) {
    return;
  }
  for (const Entry& axis : axes->table()) {
    const auto readsAxis = [&](const Entry& entry) { return renderer.readsVariable(entry, axis.key); };
    if (std::ranges::none_of(table.table(), readsAxis)) {
      invalid(
          axis.keySpan,
          "no key reads the {0} axis '{1}', so each of its values gives the same test; use \"{{{{ {1} }}}}\" "
          "in a key of this {2}, or remove the axis",
          axesKey, axis.key, axesKey == "each" ? "block" : "spec");
    }
  }
}

} // namespace

void checkAxesAreRead(const Value& document, const Renderer& renderer) {
  checkAxesOfTable(document, "matrix", renderer);
  for (const Entry& section : document.table()) {
    if (isRepeatable(section.key)) {
      for (const Value& block : blocksOf(section.value)) {
        checkAxesOfTable(block, "each", renderer);
      }
    }
  }
}

} // namespace graphspec::runner
