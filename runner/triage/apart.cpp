#include "runner/triage/apart.hpp"

namespace graphspec::runner {
namespace {

struct GuardedAnswer {
  std::string bytes;
  std::optional<Diagnostic> invalid;
};

} // namespace

Answer answerApart(const std::function<std::string()>& function, const WorkerLimits& limits) {
  const auto guarded = [&]() -> GuardedAnswer {
    try {
      return {.bytes = function()};
    } catch (const SpecError& error) {
      return {.invalid = error.diagnostic};
    }
  };
  const std::expected<GuardedAnswer, Loss> answer = isolate(guarded, limits);
  if (answer && answer->invalid) {
    throw SpecError(*answer->invalid);
  }
  return answer ? Answer(answer->bytes) : std::unexpected(answer.error());
}

} // namespace graphspec::runner
