#pragma once

#include <cstddef>

/// Far above real use, and low enough that a spec past them is refused at once.
/// docs/limits.md lists them.
namespace graphspec::runner::limits {

inline constexpr size_t specBytes = size_t{16} << 20;
/// Of tables, arrays, dotted keys, and the brackets in a template.
inline constexpr size_t nesting = 64;
inline constexpr size_t variables = 1000;
/// Of a matrix, or of one block's `each`.
inline constexpr size_t combinations = 100'000;

/// Of one block, over the whole matrix.
inline constexpr size_t blockCombinations = 10'000'000;
/// Of a list or table that templates fill. Every 16 bytes of a string count as one more.
inline constexpr size_t renderedItems = 16'000'000;

inline constexpr size_t templateTagBytes = 16'384;
inline constexpr size_t templateStatements = 10'000;
/// Of a template's syntax tree, in which each operator of a chain is a level.
inline constexpr size_t templateDepth = 256;
inline constexpr size_t templateRange = 1'000'000;
inline constexpr size_t templateSteps = 10'000'000;
inline constexpr size_t templateOutputBytes = size_t{32} << 20;

inline constexpr size_t regexBytes = 1000;

} // namespace graphspec::runner::limits
