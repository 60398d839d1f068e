#include "engine/schedule/proposals.hpp"

namespace graphspec::schedule {

void Proposals::focus(const Weights& weights, double heat) {
  heat_ = heat;
  totals_.clear();
  double total = 0;
  for (Step step = 0; step < timeline_.size(); ++step) {
    totals_.push_back(total += weights.of(timeline_.live(step)));
  }
  buffers_.clear();
  if (dice_.chance(0.8)) {
    const Step step = highStep();
    for (size_t buffer = 0; buffer < dag_.buffers.size(); ++buffer) {
      if (timeline_.lastUse(buffer) >= step && timeline_.stepOf(dag_.buffers[buffer].producer) < step) {
        buffers_.push_back(buffer);
      }
    }
  }
  bufferSlides_ = 8 * std::ssize(buffers_);
}

Slide Proposals::nextSlide() {
  Slide slide{.length = dice_.chance(0.3) ? 1 : distance(0.6), .direction = dice_.chance(0.5) ? +1 : -1};
  if (bufferSlides_-- > 0) {
    aimAlong(buffers_[below(std::ssize(buffers_))], slide);
  } else {
    aimAtHighStep(slide);
  }
  slide.tail = std::clamp<Step>(slide.tail, 0, timeline_.size() - 1);
  if (slide.length > 1) {
    fitToValleys(slide);
  }
  slide.reach += slide.length + 12 * distance(0.75);
  slide.followers = 6 * distance(0.6) - 1;
  slide.leap = below(slide.reach / 2);
  slide.tolerance = 0.05 * heat_ * dice_.unit();
  return slide;
}

std::pair<Steps, Step> Proposals::nextCut() {
  const Step pivot = highStep();
  const Step width = 16 * distance(0.9);
  const Steps free = timeline_.freeRange(pivot);
  const Step first = std::max(free.first, pivot - width / 2 - below(width));
  return {{first, std::min(free.end, pivot + width / 2 + below(width))}, pivot};
}

Step Proposals::distance(double probability) {
  Step least = 1;
  while (least < timeline_.size() && dice_.chance(probability)) {
    least *= 2;
  }
  return least + below(least);
}

Step Proposals::highStep() {
  return std::ranges::lower_bound(totals_, totals_.back() * dice_.unit()) - totals_.begin();
}

void Proposals::aimAtHighStep(Slide& slide) {
  const Step high = highStep();
  const Step offset = distance(0.7) - 1;
  const bool crosses = dice_.chance(0.6);
  slide.tail = high + slide.direction * (crosses ? -offset - below(slide.length) : offset);
  slide.reach = crosses ? offset : 0;
}

/// Slides the producer towards the last user, or that towards the producer.
void Proposals::aimAlong(size_t buffer, Slide& slide) {
  const Step first = timeline_.stepOf(dag_.buffers[buffer].producer);
  const Step last = timeline_.lastUse(buffer);
  slide.tail = (slide.direction > 0 ? first : last) - slide.direction * below(slide.length);
  slide.reach = last - first;
}

/// Steps that start and end where little is live are likely to belong together.
void Proposals::fitToValleys(Slide& slide) const {
  const auto behind = [&](Step step) { return timeline_.before(slide.direction > 0 ? step : step + 1); };
  const auto findValley = [&](Step from, Step direction, Step width) {
    Step valley = std::clamp<Step>(from, 0, timeline_.size() - 1);
    for (Step step = valley; width-- >= 0 && step >= 0 && step < timeline_.size(); step += direction) {
      valley = behind(step) < behind(valley) ? step : valley;
    }
    return valley;
  };
  slide.tail = findValley(slide.tail, -slide.direction, slide.length / 2);
  const Step end =
      findValley(slide.tail + slide.direction * (slide.length + 1) / 2, slide.direction, slide.length);
  slide.length = std::max<Step>(std::abs(end - slide.tail), 1);
}

} // namespace graphspec::schedule
