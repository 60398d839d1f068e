#include "engine/passes/outline/repeats.hpp"

#include <map>
#include <numeric>

namespace graphspec::passes {
namespace {

/// Bounds the search to this many steps for each op. A longer repeat becomes several bodies.
constexpr size_t maxBodyOps = 256;

struct Candidate {
  Repeat repeat;
  /// Inputs and outputs of each Call. Until `isExact`, it is an estimate.
  int64_t copies = 0;
  bool isExact = false;

  /// The ops of the runs, less the body, the Calls and their copies.
  [[nodiscard]] int64_t saving() const {
    const auto length = static_cast<int64_t>(repeat.length);
    return std::ssize(repeat.starts) * (length - 1 - copies) - length;
  }

  /// The ops that go, and then the saving. By the saving alone, a layer would be cut wherever its
  /// ops bring as many weights as they number.
  [[nodiscard]] std::pair<int64_t, int64_t> merit() const {
    return {saving() + std::ssize(repeat.starts) * copies, saving()};
  }
};

/// By falling merit.
using Candidates = std::multimap<std::pair<int64_t, int64_t>, Candidate, std::greater<>>;

/// Grows runs from every position, one op at a time, and keeps together those that stay equivalent.
class RepeatFinder {
public:
  explicit RepeatFinder(const OpSequence& ops) : ops_(ops), results_(ops.size()) {}

  Candidates run() && {
    groups_.push_back({.starts = std::vector<uint32_t>(ops_.size())});
    std::ranges::iota(groups_[0].starts, 0U);
    while (!groups_.empty()) {
      Group group = std::move(groups_.back());
      groups_.pop_back();
      split(std::move(group));
    }
    return std::move(candidates_);
  }

private:
  /// Equivalent runs, which may overlap.
  struct Group {
    std::vector<uint32_t> starts;
    size_t length = 0;
    int64_t parameters = 0;
  };

  void split(Group group) {
    std::vector<uint32_t>& starts = group.starts;
    std::erase_if(starts, [&](size_t start) { return !ops_.canGrow(start, group.length); });
    const auto precedes = [&](size_t a, size_t b) { return ops_.compareNext(a, b, group.length) < 0; };
    if (!std::ranges::is_sorted(starts, precedes)) {
      std::ranges::stable_sort(starts, precedes);
    }
    for (auto first = starts.begin(); first != starts.end();) {
      const auto last = std::upper_bound(first, starts.end(), *first, precedes);
      if (*std::prev(last) - *first > group.length) {
        grow({.starts = {first, last}, .length = group.length, .parameters = group.parameters});
      }
      first = last;
    }
  }

  void grow(Group group) {
    const size_t offset = group.length++;
    for (size_t input = 0; input < ops_[group.starts[0] + offset].inputs.size(); ++input) {
      if (ops_.isNewInput(group.starts[0], offset, input) &&
          !ops_.isSharedScalar(group.starts, offset, input)) {
        ++group.parameters;
      }
    }
    Candidate candidate{.repeat = {.length = group.length}};
    std::vector<uint32_t>& apart = candidate.repeat.starts;
    for (const uint32_t start : group.starts) {
      results_[start] += ops_.addedResults(start, offset);
      if (apart.empty() || apart.back() + group.length <= start) {
        apart.push_back(start);
        candidate.copies = std::max(candidate.copies, group.parameters + results_[start]);
      }
    }
    if (const auto merit = candidate.merit(); candidate.saving() > 0) {
      candidates_.emplace(merit, std::move(candidate));
    }
    if (group.length < maxBodyOps) {
      groups_.push_back(std::move(group));
    }
  }

  const OpSequence& ops_;
  /// By start: how many results its run has so far.
  Ints results_;
  std::vector<Group> groups_;
  Candidates candidates_;
};

} // namespace

Boundary boundaryOf(const OpSequence& ops, const Repeat& repeat) {
  Boundary boundary;
  for (size_t offset = 0; offset < repeat.length; ++offset) {
    const Op& op = ops[repeat.starts[0] + offset];
    for (size_t index = 0; index < op.inputs.size(); ++index) {
      if (ops.isNewInput(repeat.starts[0], offset, index)) {
        (ops.isSharedScalar(repeat.starts, offset, index) ? boundary.constants : boundary.parameters)
            .push_back({offset, index});
      }
    }
    for (size_t index = 0; index < op.outputs.size(); ++index) {
      if (std::ranges::any_of(repeat.starts, [&](size_t start) {
            return ops.isReadFrom(ops[start + offset].outputs[index], start + repeat.length);
          })) {
        boundary.results.push_back({offset, index});
      }
    }
  }
  return boundary;
}

std::vector<Repeat> chooseRepeats(const OpSequence& ops) {
  std::vector<Repeat> chosen;
  // The start of each run that is taken, by its end.
  std::map<size_t, size_t> taken;
  for (Candidates candidates = RepeatFinder(ops).run(); !candidates.empty();) {
    Candidate candidate = std::move(candidates.extract(candidates.begin()).mapped());
    Repeat& repeat = candidate.repeat;
    const size_t lost = std::erase_if(repeat.starts, [&](size_t start) {
      const auto next = taken.upper_bound(start);
      return next != taken.end() && next->second < start + repeat.length;
    });
    if (lost == 0 && candidate.isExact) {
      for (const size_t start : repeat.starts) {
        taken.emplace(start + repeat.length, start);
      }
      chosen.push_back(std::move(repeat));
      continue;
    }
    candidate.isExact = lost == 0;
    if (candidate.isExact) {
      const Boundary boundary = boundaryOf(ops, repeat);
      candidate.copies = std::ssize(boundary.parameters) + std::ssize(boundary.results);
    }
    if (const auto merit = candidate.merit(); candidate.saving() > 0) {
      candidates.emplace_hint(candidates.lower_bound(merit), merit, std::move(candidate));
    }
  }
  return chosen;
}

} // namespace graphspec::passes
