#pragma once

#include "runner/fuzz/faults.hpp"
#include "runner/fuzz/generator.hpp"
#include "runner/fuzz/screen.hpp"
#include "runner/workers/pool.hpp"

namespace graphspec::runner::fuzz {

struct CampaignSettings {
  uint64_t seed = 0;
  /// It ends at whichever of these comes first.
  uint64_t count = 0;
  double seconds = 0;
  std::string folder;
  SpecSettings spec;
  PoolSettings pool;
};

/// Tries the models of one seed in order, on workers, and reduces what fails. Results are taken in
/// the models' order, so the number of workers changes nothing but the speed.
class Campaign {
public:
  /// Gets each new fault, and the text of one that struck before there was a model to write.
  struct Listener {
    std::function<void(const FoundFault&)> onFault;
    std::function<void(const std::string&)> onTrouble;
  };

  /// Refuses an engine that fails even the simplest model.
  Campaign(const CampaignSettings& settings, Listener listener);

  /// Raises `Interrupted`.
  void run();

  [[nodiscard]] uint64_t count(Screening screening) const { return counts_[std::to_underlying(screening)]; }
  [[nodiscard]] const std::vector<FoundFault>& faults() const { return book_.faults(); }

private:
  /// Models from `first` up to `end`.
  struct Stretch {
    uint64_t first;
    uint64_t end;
  };

  [[nodiscard]] std::string serve(std::string_view task) const;
  void takeAnswer(const Stretch& stretch, const Answer& answer);
  void takeResultsInOrder();
  void investigate(uint64_t index);

  const CampaignSettings& settings_;
  Listener listener_;
  Generator generator_;
  FaultBook book_;
  /// What was left of stretches whose worker was lost.
  std::vector<Stretch> again_;
  /// By first model: results that wait for earlier ones.
  std::map<uint64_t, std::vector<Screening>> waiting_;
  uint64_t taken_ = 0;
  std::array<uint64_t, std::to_underlying(Screening::Unverifiable) + 1> counts_{};
  /// By model: what became of its worker.
  std::map<uint64_t, std::string> losses_;
  std::set<std::string> troubles_;
  /// Last, since on all MPI ranks but the first its constructor serves until the end.
  Pool pool_;
};

} // namespace graphspec::runner::fuzz
