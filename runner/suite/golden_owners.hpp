#pragma once

#include "runner/spec/spec.hpp"
#include "runner/suite/results.hpp"

namespace graphspec::runner {

/// The sections of a spec's golden files that none of its cases, selected or not, asks for.
[[nodiscard]] std::vector<GoldenNotice> findUnownedSections(const Spec& spec);

/// The golden files whose specs would be in these folders, and are gone. Other paths are ignored.
[[nodiscard]] std::vector<GoldenNotice> findUnownedFiles(const Strings& paths);

/// Removes what the notices name, and marks them so.
void pruneGoldens(std::vector<GoldenNotice>& unowned);

} // namespace graphspec::runner
