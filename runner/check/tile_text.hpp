#pragma once

#include "engine/device/mapping_reader.hpp"
#include "runner/check/check.hpp"

namespace graphspec::runner {

/// A note for each of the first tiles on which two lists differ, saying what each side has there.
/// The lists need only be in rising order, with neighbours joined.
[[nodiscard]] std::vector<Note> notesOnDifferingTiles(std::string_view firstName, const TileIntervals& first,
                                                      std::string_view secondName,
                                                      const TileIntervals& second);

/// The `mapping` artifact.
[[nodiscard]] std::string printMapping(const Graph& graph, const Results& results);

} // namespace graphspec::runner
