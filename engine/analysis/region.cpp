#include "engine/analysis/region.hpp"

#include "engine/analysis/piece_limit.hpp"

#include <numeric>

namespace graphspec {
namespace {

void appendRuns(Layout layout, std::vector<Run>& runs) {
  if (layout.elements() == 0) {
    return;
  }
  // A set has no order and no repeats, so walk the axes in whichever way makes the longest rows.
  for (size_t axis = 0; axis < layout.shape.size(); ++axis) {
    layout.shape[axis] = layout.strides[axis] == 0 ? 1 : layout.shape[axis];
  }
  straighten({&layout, 1});
  const int64_t width = layout.strides.back() == 1 ? layout.shape.back() : 1;
  requireRoomForPieces(std::ssize(runs) + layout.elements() / width);
  forEachRow<1>({std::move(layout)}, [&](const auto& at, const auto& step, int64_t length) {
    for (int64_t index = 0; index < length; index += width) {
      runs.push_back({.begin = at[0] + index * step[0], .end = at[0] + index * step[0] + width});
    }
  });
}

std::vector<Run> runsOf(const Layout& layout) {
  std::vector<Run> runs;
  appendRuns(layout, runs);
  return runs;
}

/// How many elements of `block`, whose positions rise in row-major order, lie below `position`.
int64_t countBelow(const Layout& block, const Ints& sizes, int64_t position) {
  int64_t rest = position - block.offset;
  int64_t count = 0;
  for (size_t axis = 0; axis < block.shape.size() && rest > 0; ++axis) {
    const int64_t steps = rest / block.strides[axis];
    if (steps >= block.shape[axis]) {
      return count + block.shape[axis] * sizes[axis];
    }
    count += steps * sizes[axis];
    rest -= steps * block.strides[axis];
  }
  return count + (rest > 0 ? 1 : 0);
}

/// Appends the positions of elements [first, last) of `block`, as a few boxes.
void appendRange(const Layout& block, const Ints& sizes, int64_t first, int64_t last,
                 std::vector<Run>& runs) {
  while (first < last) {
    Layout box = block;
    for (size_t axis = 0;; ++axis) {
      const int64_t start = first / sizes[axis] % block.shape[axis];
      const int64_t whole =
          first % sizes[axis] == 0 ? std::min((last - first) / sizes[axis], block.shape[axis] - start) : 0;
      box.offset += start * block.strides[axis];
      box.shape[axis] = std::max<int64_t>(whole, 1);
      if (whole > 0) {
        break;
      }
    }
    first += box.elements();
    appendRuns(std::move(box), runs);
  }
}

} // namespace

Region::Region(std::vector<Run> runs) : runs_(std::move(runs)) {
  if (!std::ranges::is_sorted(runs_, {}, &Run::begin)) {
    std::ranges::sort(runs_, {}, &Run::begin);
  }
  size_t kept = 0;
  for (const Run run : runs_) {
    if (kept > 0 && run.begin <= runs_[kept - 1].end) {
      runs_[kept - 1].end = std::max(runs_[kept - 1].end, run.end);
    } else if (run.begin < run.end) {
      runs_[kept++] = run;
    }
  }
  runs_.resize(kept);
}

Region::Region(const Layout& layout) : Region(runsOf(layout)) {}

int64_t Region::count() const {
  return std::transform_reduce(runs_.begin(), runs_.end(), int64_t{0}, std::plus{},
                               [](const Run& run) { return run.end - run.begin; });
}

bool Region::intersects(const Region& other) const {
  auto mine = runs_.begin();
  auto theirs = other.runs_.begin();
  while (mine != runs_.end() && theirs != other.runs_.end()) {
    if (mine->end <= theirs->begin) {
      ++mine;
    } else if (theirs->end <= mine->begin) {
      ++theirs;
    } else {
      return true;
    }
  }
  return false;
}

Region Region::without(const Region& other) const {
  std::vector<Run> rest;
  for (Run run : runs_) {
    auto hole = std::ranges::upper_bound(other.runs_, run.begin, {}, &Run::end);
    for (; hole != other.runs_.end() && hole->begin < run.end; ++hole) {
      rest.push_back({.begin = run.begin, .end = hole->begin});
      run.begin = hole->end;
    }
    rest.push_back(run);
  }
  std::erase_if(rest, [](const Run& run) { return run.begin >= run.end; });
  return Region(std::move(rest));
}

void Region::add(const Region& other) {
  std::vector<Run> merged;
  std::ranges::merge(runs_, other.runs_, std::back_inserter(merged), {}, &Run::begin, &Run::begin);
  *this = Region(std::move(merged));
}

Region Region::pulledBack(const Transfer& transfer) const {
  if (transfer.to.elements() == 0) {
    return {};
  }
  std::array blocks{transfer.from, transfer.to};
  coalesce(blocks);
  const auto& [from, to] = blocks;
  const Ints sizes = Layout::dense(to.shape).strides;
  std::vector<Run> sources;
  for (const Run& run : runs_) {
    appendRange(from, sizes, countBelow(to, sizes, run.begin), countBelow(to, sizes, run.end), sources);
  }
  return Region(std::move(sources));
}

} // namespace graphspec
