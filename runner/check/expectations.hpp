#pragma once

#include "runner/check/check.hpp"
#include "runner/document/keys.hpp"
#include "runner/engines/engine.hpp"

namespace graphspec::runner {

/// The keys of an `expect` block. A new expectation is one reader, and one line in this list.
[[nodiscard]] const Keys<Block>& expectationKeys();

/// Refuses a case that expects nothing. If it has to compile the case, to learn the names that
/// another engine makes up, it leaves the result in `compiled`.
[[nodiscard]] Expectations readExpectations(const Case& testCase, std::unique_ptr<Compiled>& compiled);
[[nodiscard]] Expectations readExpectations(const Case& testCase);

/// A pass's own static name. Refuses an unknown one.
[[nodiscard]] std::string_view passNamed(std::string_view name, const Span& span);

/// The outermost graph that has the tensor, or else `graph`.
[[nodiscard]] const Graph& scopeOf(const Graph& graph, const std::string& name);

[[nodiscard]] Form tensorsForm();
[[nodiscard]] Form sameMappingForm();
[[nodiscard]] Form memoryForm();

void readOps(const Entry& entry, Block& block);
void readSchedule(const Entry& entry, Block& block);
void readBefore(const Entry& entry, Block& block);
void readFeeds(const Entry& entry, Block& block);
void readConstraints(const Entry& entry, Block& block);
void readTensors(const Entry& entry, Block& block);
void readTilesUsed(const Entry& field, const std::string& tensor, Block& block);
void readMapping(const Entry& field, const std::string& tensor, Block& block);
void readSameMapping(const Entry& entry, Block& block);
void readMemory(const Entry& entry, Block& block);
void readOutputs(const Entry& entry, Block& block);
void readWeights(const Entry& entry, Block& block);
void readGradients(const Entry& entry, Block& block);
void readGolden(const Entry& entry, Block& block);

/// The items of an expectation. It may have none only if a template left it so.
[[nodiscard]] const Table& entriesOf(const Entry& expectation);
[[nodiscard]] const List& itemsOf(const Entry& expectation);

} // namespace graphspec::runner
