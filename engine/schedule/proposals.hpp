#pragma once

#include "engine/schedule/slides.hpp"
#include "engine/tensor/dice.hpp"

namespace graphspec::schedule {

/// Draws changes to try: at all scales, mostly small ones, and mostly where much memory is live.
/// The draws are the same on every run and every machine. The odds were found by trial, and the
/// results depend little on any one of them.
class Proposals {
public:
  Proposals(const Dag& dag, const Timeline& timeline) : dag_(dag), timeline_(timeline) {}

  /// Looks at the order afresh, which takes time in proportion to its size.
  void focus(const Weights& weights, double heat);

  [[nodiscard]] Slide nextSlide();
  /// A window, and a pivot in it.
  [[nodiscard]] std::pair<Steps, Step> nextCut();

private:
  Step below(Step limit) { return static_cast<Step>(dice_.unit() * static_cast<double>(limit)); }
  /// At least 1. It doubles again and again with this probability.
  Step distance(double probability);
  Step highStep();

  void aimAtHighStep(Slide& slide);
  void aimAlong(size_t buffer, Slide& slide);
  void fitToValleys(Slide& slide) const;

  const Dag& dag_;
  const Timeline& timeline_;
  Dice dice_{0, "schedule"};
  double heat_ = 0;
  /// By step: the weight of all steps through it.
  std::vector<double> totals_;
  /// Buffers that are live at one high step, and how many more slides should try to shorten one.
  std::vector<size_t> buffers_;
  Step bufferSlides_ = 0;
};

} // namespace graphspec::schedule
