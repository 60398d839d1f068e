#include "runner/workers/activity.hpp"

#include "runner/workers/slot.hpp"

namespace graphspec::runner {
namespace {

/// Only a worker's main thread speaks for it.
thread_local ActivitySlot* ownSlot = nullptr;

void writeToSlot(std::string_view doing, std::string_view subject) {
  auto& text = ownSlot->text;
  const size_t length = doing.copy(text.data(), text.size());
  ownSlot->length = length + subject.copy(text.data() + length, text.size() - length);
}

} // namespace

void announceTo(ActivitySlot& slot) {
  ownSlot = &slot;
  listenToActivity(writeToSlot);
}

std::string currentActivity() { return ownSlot != nullptr ? ownSlot->activity() : ""; }

void restartClock() {
  if (ownSlot != nullptr) {
    ownSlot->started = ActivitySlot::Clock::now();
  }
}

void beginStep(size_t step) {
  if (ownSlot != nullptr) {
    ownSlot->step = step;
    ownSlot->length = 0;
  }
  restartClock();
}

} // namespace graphspec::runner
