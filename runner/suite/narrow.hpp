#pragma once

#include "runner/suite/suite.hpp"

namespace graphspec::runner {

/// One of `count` parts of a suite. Parts count from 1.
struct Shard {
  size_t number = 1;
  size_t count = 1;

  /// Reads "I/N", or raises `Error`.
  [[nodiscard]] static Shard parse(std::string_view text);
};

/// The shard, from 0, of each of these hashes. Each goes where its value says, but for the few that
/// must move to make the shards' sizes differ by at most one.
[[nodiscard]] std::vector<size_t> dealIntoShards(const std::vector<uint64_t>& hashes, size_t shards);

/// Sees a target's path, and what follows the spec's name in a case's; nothing for an invalid spec.
using CaseTest = std::function<bool(const std::string& path, std::optional<std::string_view> label)>;

struct Narrowed {
  Selection selection;
  /// How many cases and invalid specs pass the test, in any shard.
  size_t wanted = 0;
};

/// Lists the targets' cases, and keeps those of the shard that pass the test.
[[nodiscard]] Narrowed narrow(Suite& suite, std::vector<Target> targets, const Shard& shard,
                              const CaseTest& test);

} // namespace graphspec::runner
