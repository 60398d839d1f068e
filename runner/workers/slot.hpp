#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <string>

namespace graphspec::runner {

/// The memory that a worker writes and its parent reads. Only `started` is read while it lives.
struct ActivitySlot {
  using Clock = std::chrono::steady_clock;
  static constexpr Clock::time_point idle = Clock::time_point::max();

  std::atomic<Clock::time_point> started = idle;
  size_t step = 0;
  size_t length = 0;
  std::array<char, 232> text{};

  [[nodiscard]] bool isBusy() const { return started.load() != idle; }
  /// Since the clock was restarted, or 0 if the worker is idle.
  [[nodiscard]] double seconds() const {
    const Clock::time_point now = Clock::now();
    return std::chrono::duration<double>(now - std::min(started.load(), now)).count();
  }
  [[nodiscard]] std::string activity() const { return {text.data(), std::min(length, text.size())}; }
};

/// Sends this process's announcements to the slot.
void announceTo(ActivitySlot& slot);

} // namespace graphspec::runner
