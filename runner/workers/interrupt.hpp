#pragma once

#include <exception>

namespace graphspec::runner {

/// While one lives, Ctrl-C and SIGTERM make a wait for workers raise `Interrupted`, so that the
/// workers can be stopped and the command can say what it finished. When the last one is destroyed,
/// the signal ends the program. Each `Pool` has one.
class DeferredInterrupt {
public:
  DeferredInterrupt();
  DeferredInterrupt(const DeferredInterrupt&) = delete;
  DeferredInterrupt& operator=(const DeferredInterrupt&) = delete;
  ~DeferredInterrupt();
};

class Interrupted : public std::exception {
public:
  [[nodiscard]] const char* what() const noexcept override { return "interrupted"; }
};

[[nodiscard]] bool isInterrupted();
void throwIfInterrupted();
/// Gives the signals their usual effect again, and forgets one that was held back.
void stopDeferringInterrupts();

} // namespace graphspec::runner
