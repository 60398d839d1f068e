#include "runner/fuzz/campaign.hpp"

#include "runner/engines/rewritten_model.hpp"
#include "runner/workers/activity.hpp"

#include <chrono>

namespace graphspec::runner::fuzz {
namespace {

/// About as many as take a twentieth of a second.
uint64_t modelsPerTask(EngineKind engine) {
  return engine == EngineKind::Graphspec ? 64 : engine == EngineKind::OnnxRuntime ? 16 : 1;
}

} // namespace

Campaign::Campaign(const CampaignSettings& settings, Listener listener)
    : settings_(settings), listener_(std::move(listener)), generator_(settings.spec),
      book_(settings.folder, settings.pool.limits),
      pool_([this](std::string_view task) { return serve(task); }, settings.pool) {
  const Subject simplest = generator_.simplest().toSubject();
  const std::optional<Symptom> symptom = diagnose(simplest.testCase, simplest.examine, settings.pool.limits);
  if (symptom && symptom->kind == Finding::Kind::Fault) {
    invalid({}, "even a model of one Neg fails: {}", symptom->diagnostic.message);
  }
}

std::string Campaign::serve(std::string_view task) const {
  const auto [first, end] = decode<Stretch>(task);
  std::vector<Screening> results;
  for (uint64_t index = first; index < end; ++index) {
    beginStep(index - first);
    try {
      results.push_back(screen(generator_.generate(settings_.seed, index)));
    } catch (const UnverifiableModelError&) {
      results.push_back(Screening::Unverifiable);
    } catch (const SpecError&) { // As when `--set` contradicts what was drawn.
      results.push_back(Screening::Invalid);
    }
  }
  return encode(results);
}

void Campaign::run() {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point start = Clock::now();
  const auto hasTime = [&] {
    return std::chrono::duration<double>(Clock::now() - start).count() < settings_.seconds;
  };
  std::map<uint64_t, Stretch> running;
  uint64_t next = 0;
  while (true) {
    while (pool_.hasRoom() && (!again_.empty() || (next < settings_.count && hasTime()))) {
      if (again_.empty()) {
        const uint64_t end = next + std::min(modelsPerTask(generator_.engine()), settings_.count - next);
        again_.push_back({std::exchange(next, end), end});
      }
      const Stretch stretch = running[again_.back().first] = again_.back();
      again_.pop_back();
      pool_.submit(stretch.first, encode(stretch));
    }
    takeResultsInOrder();
    if (!pool_.isBusy()) {
      return;
    }
    const auto [first, answer] = pool_.next();
    takeAnswer(running.extract(first).mapped(), answer);
  }
}

void Campaign::takeAnswer(const Stretch& stretch, const Answer& answer) {
  if (answer) {
    waiting_[stretch.first] = decode<std::vector<Screening>>(*answer);
    return;
  }
  const uint64_t lost = std::min(stretch.first + answer.error().step, stretch.end - 1);
  waiting_[lost] = {Screening::Failed};
  for (const Stretch rest : {Stretch{lost + 1, stretch.end}, Stretch{stretch.first, lost}}) {
    again_.insert(again_.end(), rest.first < rest.end ? 1 : 0, rest);
  }
  losses_[lost] = answer.error().describe();
}

void Campaign::takeResultsInOrder() {
  while (auto results = waiting_.extract(taken_)) {
    for (const Screening result : results.mapped()) {
      if (result == Screening::Failed) {
        investigate(taken_);
      }
      ++counts_[std::to_underlying(result)];
      ++taken_;
    }
  }
}

void Campaign::investigate(uint64_t index) {
  const WorkerLimits& limits = settings_.pool.limits;
  const std::string origin = fmt::format("model {} of seed {}", index, settings_.seed);
  const auto loss = losses_.extract(index);
  const auto complain = [&](const std::string& trouble) {
    if (troubles_.insert(trouble).second) {
      listener_.onTrouble(fmt::format("{} {}", origin, trouble));
    }
  };
  // Drawing a model runs its kernels, so that may be what crashed.
  if (loss &&
      !isolate([&] { return generator_.generate(settings_.seed, index).model.nodes.size(); }, limits)) {
    complain(loss.mapped());
  } else if (std::optional<Failure> failure = failureOf(generator_.generate(settings_.seed, index), limits)) {
    if (const FoundFault* fault =
            book_.enter(std::move(*failure), fmt::format("{}-{}", settings_.seed, index), origin)) {
      listener_.onFault(*fault);
    }
  } else {
    complain(fmt::format("{}, but passes in a process of its own", loss ? loss.mapped() : "failed"));
  }
}

} // namespace graphspec::runner::fuzz
