#pragma once

#include "engine/schedule/timeline.hpp"
#include "engine/schedule/weights.hpp"

namespace graphspec::schedule {

/// Consecutive steps slide past their neighbours, and take along the nodes that they cannot pass.
struct Slide {
  /// The step at the back, as seen in the direction of travel.
  Step tail = 0;
  Step length = 1;
  /// +1 or -1.
  Step direction = 1;
  /// It looks at this many steps ahead, and takes this many nodes along, at most.
  Step reach = 1;
  Step followers = 0;
  /// If it goes further than this, it may make the weights it changes worse by this share.
  Step leap = 0;
  double tolerance = 0;
};

class Slider {
public:
  Slider(const Dag& dag, Timeline& timeline);

  /// Moves the steps to the best place within their reach, if it is good enough. Returns the
  /// steps that changed.
  Steps attempt(const Slide& slide, const Weights& weights);

  [[nodiscard]] int64_t effort() const { return effort_; }

private:
  template <Step direction> Step findStop(const Slide& slide, const Weights& weights);
  template <Step direction> void join(Step step);
  /// Returns the bytes that are live longer, or going back sooner, because the group passes this step.
  template <Step direction> int64_t pass(Step step);
  template <Step direction> void weighGroup(Step front, const Weights& weights);
  Steps move(const Slide& slide, Step stop);

  /// What is known of a step or a buffer counts only if it carries the number of this attempt.
  using Stamp = uint32_t;
  struct StepMarks {
    Stamp follows = 0;
    /// It shares a buffer with the group, so passing it may change who frees that.
    Stamp shares = 0;
  };
  struct BufferMarks {
    Stamp held = 0;
    /// The last node of the group to use it.
    Node holder = 0;
    /// A node that the group has passed, going back, uses it.
    Stamp outlives = 0;
  };

  const Dag& dag_;
  Timeline& timeline_;
  Stamp now_ = 0;
  std::vector<StepMarks> steps_;
  std::vector<BufferMarks> buffers_;
  Step tail_ = 0;
  /// The nodes that move, from the tail on.
  std::vector<Node> group_;
  std::vector<int64_t> rises_;
  /// By how much the group's highest step exceeds the bytes that are live behind the group, and how
  /// many such steps would weigh as much as the group.
  int64_t hill_ = 0;
  double breadth_ = 0;
  Order rearranged_;
  int64_t effort_ = 0;
};

} // namespace graphspec::schedule
