#include "engine/schedule/slides.hpp"

#include <limits>

namespace graphspec::schedule {
namespace {

/// A slide never raises a step to this weight.
constexpr double prohibitiveWeight = 1e3;
/// A gain of a smaller share could be the rounding of the weights.
constexpr double leastGain = 1e-3;

/// The bytes that are live between a step and the one that a slide comes to next.
template <Step direction> int64_t ahead(const Timeline& timeline, Step step) {
  return timeline.before(direction > 0 ? step + 1 : step);
}

} // namespace

Slider::Slider(const Dag& dag, Timeline& timeline)
    : dag_(dag), timeline_(timeline), steps_(dag.size()), buffers_(dag.buffers.size()) {}

Steps Slider::attempt(const Slide& slide, const Weights& weights) {
  ++now_;
  group_.clear();
  tail_ = slide.tail;
  const Step stop = slide.direction > 0 ? findStop<+1>(slide, weights) : findStop<-1>(slide, weights);
  return stop == slide.tail ? Steps() : move(slide, stop);
}

template <Step direction> void Slider::join(Step step) {
  const Node node = timeline_[step];
  const Dag::Info& info = dag_.nodes[node];
  group_.push_back(node);
  steps_[step].follows = now_;
  const std::vector<Node>& followers = direction > 0 ? info.successors : info.predecessors;
  for (const Node follower : followers) {
    steps_[timeline_.stepOf(follower)].follows = now_;
  }
  effort_ += 4 + std::ssize(followers) + std::ssize(info.uses);
  for (const size_t buffer : info.uses) {
    BufferMarks& marks = buffers_[buffer];
    if (std::exchange(marks.held, now_) != now_ || direction > 0) {
      marks.holder = node;
    }
    if constexpr (direction > 0) {
      steps_[timeline_.lastUse(buffer)].shares = now_;
    } else if (timeline_.lastUse(buffer) == step) {
      for (const Node user : dag_.buffers[buffer].users) {
        steps_[timeline_.stepOf(user)].shares = now_;
      }
      effort_ += std::ssize(dag_.buffers[buffer].users);
    }
  }
}

template <Step direction> int64_t Slider::pass(Step step) {
  int64_t bytes = 0;
  for (const size_t buffer : dag_.nodes[timeline_[step]].uses) {
    const Step last = timeline_.lastUse(buffer);
    BufferMarks& marks = buffers_[buffer];
    if constexpr (direction > 0) {
      bytes += last == step && marks.held == now_ ? dag_.buffers[buffer].bytes : 0;
    } else if (last <= tail_ && steps_[last].follows == now_ && std::exchange(marks.outlives, now_) != now_) {
      bytes += dag_.buffers[buffer].bytes;
    }
  }
  return bytes;
}

template <Step direction> void Slider::weighGroup(Step front, const Weights& weights) {
  const auto frees = [&](Node node, size_t buffer) {
    const Step last = timeline_.lastUse(buffer);
    return buffers_[buffer].holder == node &&
           (direction > 0 ? last <= front
                          : last == timeline_.stepOf(node) && buffers_[buffer].outlives != now_);
  };
  rises_.clear();
  int64_t level = 0;
  for (const Node node : group_) {
    const Dag::Info& info = dag_.nodes[node];
    int64_t growth = info.kept;
    for (const size_t buffer : info.uses) {
      growth -= frees(node, buffer) ? dag_.buffers[buffer].bytes : 0;
    }
    rises_.push_back((direction > 0 ? level : level - growth) + info.produced);
    level += direction * growth;
  }
  hill_ = std::ranges::max(rises_);
  breadth_ = 0;
  for (const int64_t rise : rises_) {
    breadth_ += weights.factor(rise - hill_);
  }
  effort_ += 2 * std::ssize(group_);
}

/// The last step to pass, or the tail if no place will do.
template <Step direction> Step Slider::findStop(const Slide& slide, const Weights& weights) {
  const auto [first, end] = timeline_.freeRange(slide.tail);
  const Step steps =
      std::min(slide.length + slide.reach, direction > 0 ? end - slide.tail : slide.tail - first + 1);
  // By how much the steps that are passed from now on differ from what they were.
  int64_t shift = 0;
  // What the steps that change weighed before, and by how much that changes without the group.
  double oldWeight = 0;
  double change = 0;
  bool weighed = false;
  Step stop = slide.tail;
  double best = std::numeric_limits<double>::max();
  for (Step count = 0; count < steps; ++count) {
    const Step step = slide.tail + direction * count;
    if (count < slide.length || steps_[step].follows == now_) {
      if (std::ssize(group_) == slide.length + slide.followers) {
        break;
      }
      join<direction>(step);
      shift -= ahead<direction>(timeline_, step) - ahead<-direction>(timeline_, step);
      const double weight = weights.of(timeline_.live(step));
      oldWeight += weight;
      change -= weight;
      weighed = false;
      continue;
    }
    ++effort_;
    int64_t live = timeline_.live(step) + shift;
    if (steps_[step].shares == now_) {
      const int64_t bytes = pass<direction>(step);
      shift += bytes;
      live += direction > 0 ? 0 : bytes;
      weighed = false;
    }
    const double weight = weights.of(timeline_.live(step));
    const double newWeight = weights.of(live);
    if (newWeight > prohibitiveWeight) {
      break;
    }
    change += newWeight - weight;
    oldWeight += live != timeline_.live(step) ? weight : 0;
    const double allowed = oldWeight * (count - slide.length >= slide.leap ? slide.tolerance : -leastGain);
    const double toBeat = std::min(allowed, best);
    if (change >= toBeat) {
      continue;
    }
    if (!std::exchange(weighed, true)) {
      weighGroup<direction>(step, weights);
    }
    const double total = change + breadth_ * weights.of(ahead<direction>(timeline_, step) + shift + hill_);
    if (total < toBeat) {
      stop = step;
      best = total;
    }
  }
  return stop;
}

Steps Slider::move(const Slide& slide, Step stop) {
  const auto [first, last] = std::minmax(slide.tail, stop);
  rearranged_.clear();
  for (const bool inGroup : {slide.direction < 0, slide.direction > 0}) {
    for (Step step = first; step <= last; ++step) {
      if ((steps_[step].follows == now_) == inGroup) {
        rearranged_.push_back(timeline_[step]);
      }
    }
  }
  timeline_.rearrange(first, rearranged_);
  effort_ += 3 * std::ssize(rearranged_);
  return {first, last + 1};
}

} // namespace graphspec::schedule
