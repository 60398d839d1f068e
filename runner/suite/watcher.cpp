#include "runner/suite/watcher.hpp"

#include "engine/tensor/random.hpp"

#include <sys/stat.h>

#include <thread>

namespace graphspec::runner {
namespace {

/// Polling sees what notifications miss: network folders, and files whose folder is yet to be made.
constexpr std::chrono::milliseconds watchInterval{100};

uint64_t stampOf(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) {
    return 0;
  }
  return RandomStream(fmt::format("{} {} {}", status.st_size, status.st_ctim.tv_sec, status.st_ctim.tv_nsec),
                      status.st_ino)
      .bits(0);
}

} // namespace

Watcher::Watcher(Strings paths, SuiteSettings settings)
    : paths_(std::move(paths)), settings_(std::move(settings)) {
  settings_.listsSources = true;
}

std::vector<Target> Watcher::findChanged() const {
  std::vector<Target> targets;
  try {
    // An editor may take a file away for a moment, as it saves it.
    Strings present = paths_;
    std::erase_if(present, [](const std::string& path) { return stampOf(path) == 0; });
    targets = discover(present);
  } catch (const SpecError&) {
    return {};
  }
  std::erase_if(targets, [&](const Target& target) {
    const auto seen = seen_.find(target.path);
    return seen != seen_.end() && std::ranges::all_of(seen->second, [](const auto& file) {
             return stampOf(file.first) == file.second;
           });
  });
  return targets;
}

// Each file is stamped before the run reads it, so a change during the run is not missed.
void Watcher::remember(const std::vector<Target>& targets) {
  for (const Target& target : targets) {
    seen_[target.path] = {{target.path, stampOf(target.path)}};
  }
  Suite(settings_).list({.targets = targets}, [&](const TargetResult& result) {
    for (const std::string& source : result.sources) {
      seen_[result.path].emplace(source, stampOf(source));
    }
  });
}

std::vector<Target> Watcher::nextChanged() {
  using Clock = std::chrono::steady_clock;
  const bool isFirst = !std::exchange(started_, true);
  std::vector<Target> changed = isFirst ? discover(paths_) : std::vector<Target>();
  while (!isFirst && changed.empty()) {
    const Clock::time_point start = Clock::now();
    const bool anyChanged = !findChanged().empty();
    // The pause lets a save of several files end, and keeps a large suite from taking a whole core.
    std::this_thread::sleep_for(watchInterval + (anyChanged ? 0 : 10) * (Clock::now() - start));
    if (anyChanged) {
      changed = findChanged();
    }
  }
  remember(changed);
  return changed;
}

} // namespace graphspec::runner
