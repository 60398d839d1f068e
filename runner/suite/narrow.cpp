#include "runner/suite/narrow.hpp"

#include "engine/tensor/random.hpp"
#include "runner/diagnostics/text.hpp"

#include <numeric>

namespace graphspec::runner {
namespace {

struct ListedCase {
  size_t target = 0;
  /// Unset for an invalid spec.
  std::optional<size_t> position;
  bool wanted = true;
};

/// Leaves the folder out, since each machine may have its checkout somewhere else.
uint64_t hashOfCase(std::string_view path, std::string_view label) {
  return RandomStream(fmt::format("{}{}", path.substr(path.rfind('/') + 1), label), 0).bits(0);
}

} // namespace

Shard Shard::parse(std::string_view text) {
  constexpr size_t maxShards = 1'000'000;
  const std::vector<std::string_view> parts = split(text, '/');
  const Shard shard{.number = parseNumber<size_t>(parts.front()).value_or(0),
                    .count = parseNumber<size_t>(parts.back()).value_or(0)};
  if (parts.size() != 2 || shard.number < 1 || shard.number > shard.count || shard.count > maxShards) {
    fail("expected I/N, with I from 1 to N and N at most {}, found '{}'", maxShards, text);
  }
  return shard;
}

std::vector<size_t> dealIntoShards(const std::vector<uint64_t>& hashes, size_t shards) {
  std::vector<size_t> room(shards, hashes.size() / shards);
  std::fill_n(room.begin(), hashes.size() % shards, room.front() + 1);
  std::vector<size_t> order(hashes.size());
  std::ranges::iota(order, 0);
  std::ranges::stable_sort(order, {}, [&](size_t item) { return hashes[item]; });

  std::vector<size_t> shardOf(hashes.size());
  std::vector<size_t> displaced;
  for (const size_t item : order) {
    shardOf[item] = hashes[item] % shards;
    if (room[shardOf[item]] > 0) {
      --room[shardOf[item]];
    } else {
      displaced.push_back(item);
    }
  }
  size_t shard = 0;
  for (const size_t item : displaced) {
    while (room[shard] == 0) {
      ++shard;
    }
    shardOf[item] = shard;
    --room[shard];
  }
  return shardOf;
}

Narrowed narrow(Suite& suite, std::vector<Target> targets, const Shard& shard, const CaseTest& test) {
  const Selection all{.targets = std::move(targets)};
  std::vector<ListedCase> listed;
  std::vector<uint64_t> hashes;
  size_t target = 0;
  size_t position = 0;
  suite.list(all, [&](const TargetResult& piece) {
    for (; all.targets[target].path != piece.path; ++target) {
      position = 0;
    }
    if (piece.invalid) {
      listed.push_back({.target = target, .wanted = test(piece.path, std::nullopt)});
      hashes.push_back(hashOfCase(piece.path, ""));
    }
    for (const CaseResult& each : piece.cases) {
      const std::string_view label = piece.labelOf(each);
      listed.push_back({.target = target, .position = position++, .wanted = test(piece.path, label)});
      hashes.push_back(hashOfCase(piece.path, label));
    }
  });

  const std::vector<size_t> shardOf = dealIntoShards(hashes, shard.count);
  Narrowed narrowed{.wanted = static_cast<size_t>(std::ranges::count(listed, true, &ListedCase::wanted))};
  auto& [kept, positions] = narrowed.selection;
  for (size_t item = 0; item < listed.size(); ++item) {
    const ListedCase& each = listed[item];
    if (!each.wanted || shardOf[item] + 1 != shard.number) {
      continue;
    }
    if (kept.empty() || kept.back() != all.targets[each.target]) {
      kept.push_back(all.targets[each.target]);
      positions.emplace_back();
    }
    if (each.position) {
      positions.back().push_back(*each.position);
    }
  }
  return narrowed;
}

} // namespace graphspec::runner
