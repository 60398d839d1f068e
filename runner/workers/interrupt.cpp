#include "runner/workers/interrupt.hpp"

#include <csignal>
#include <cstdio>
#include <initializer_list>

namespace graphspec::runner {
namespace {

volatile std::sig_atomic_t heldSignal = 0;
int deferrals = 0;

void holdSignal(int number) { heldSignal = number; }

/// A signal that the program was started to ignore stays ignored. Without SA_RESTART, a signal
/// also ends a wait for the keyboard.
void handleInterruptsWith(void (*handler)(int)) {
  for (const int number : {SIGINT, SIGTERM}) {
    struct sigaction action{};
    sigaction(number, nullptr, &action);
    if (action.sa_handler != SIG_IGN) {
      action = {};
      action.sa_handler = handler;
      sigaction(number, &action, nullptr);
    }
  }
}

} // namespace

DeferredInterrupt::DeferredInterrupt() {
  ++deferrals;
  handleInterruptsWith(holdSignal);
}

DeferredInterrupt::~DeferredInterrupt() {
  if (--deferrals > 0) {
    return;
  }
  handleInterruptsWith(SIG_DFL);
  if (heldSignal != 0) {
    std::fflush(nullptr);
    std::raise(heldSignal);
  }
}

bool isInterrupted() { return heldSignal != 0; }

void throwIfInterrupted() {
  if (isInterrupted()) {
    throw Interrupted();
  }
}

void stopDeferringInterrupts() {
  handleInterruptsWith(SIG_DFL);
  heldSignal = 0;
  deferrals = 0;
}

} // namespace graphspec::runner
