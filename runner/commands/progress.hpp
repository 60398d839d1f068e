#pragma once

#include <chrono>
#include <cstdint>
#include <string_view>

namespace graphspec::runner {

/// A line at the foot of a terminal, drawn again and again. In a pipe it is never due.
class ProgressBar {
public:
  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  /// Leaves the last drawing on a line of its own.
  ~ProgressBar();

  [[nodiscard]] bool isVisible() const { return visible_; }
  [[nodiscard]] bool isDue() const { return visible_ && std::chrono::steady_clock::now() >= nextDrawing_; }
  void draw(double fraction, std::string_view status);
  /// Makes way for other text.
  void erase();

private:
  bool visible_;
  bool drawn_ = false;
  std::chrono::steady_clock::time_point nextDrawing_;
};

/// Shows how far training has got: a bar on a terminal, and about ten plain lines in a pipe.
class Progress {
public:
  explicit Progress(int64_t steps) : steps_(steps) {}

  void show(int64_t stepsDone, double loss);

private:
  int64_t steps_;
  ProgressBar bar_;
};

} // namespace graphspec::runner
