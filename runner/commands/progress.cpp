#include "runner/commands/progress.hpp"

#include "runner/commands/output.hpp"

#include <utility>

namespace graphspec::runner {
namespace {

constexpr int64_t plainLines = 10;
constexpr size_t barWidth = 30;
constexpr std::chrono::milliseconds drawingInterval{50};

} // namespace

ProgressBar::ProgressBar() : visible_(obeysEscapes(stdout)) {}

ProgressBar::~ProgressBar() {
  if (drawn_) {
    std::fputs("\n", stdout);
    std::fflush(stdout);
  }
}

void ProgressBar::draw(double fraction, std::string_view status) {
  const auto filled = static_cast<size_t>(fraction * barWidth);
  printOut(fmt::format("\r[{:{}}] {}\x1b[K", std::string(filled, '#'), barWidth, status));
  drawn_ = true;
  nextDrawing_ = std::chrono::steady_clock::now() + drawingInterval;
}

void ProgressBar::erase() {
  if (std::exchange(drawn_, false)) {
    printOut("\r\x1b[K");
    nextDrawing_ = {};
  }
}

void Progress::show(int64_t stepsDone, double loss) {
  const bool due =
      bar_.isVisible() ? bar_.isDue() : stepsDone % std::max<int64_t>(steps_ / plainLines, 1) == 0;
  if (!due && stepsDone != 1 && stepsDone != steps_) {
    return;
  }
  const std::string status = fmt::format("step {}/{}  loss {:.6g}", stepsDone, steps_, loss);
  if (bar_.isVisible()) {
    bar_.draw(static_cast<double>(stepsDone) / static_cast<double>(steps_), status);
  } else {
    printOut(status + '\n');
  }
}

} // namespace graphspec::runner
