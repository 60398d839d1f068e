#include "runner/triage/shrinker.hpp"

#include "engine/tensor/value.hpp"
#include "runner/document/edit.hpp"
#include "runner/engines/engine.hpp"
#include "runner/workers/pool.hpp"

#include <ranges>

namespace graphspec::runner {
namespace {

/// The results of the first nodes, in inference.
BatchValues valuesOfFirstNodes(Reproducer reproducer, size_t count) {
  reproducer.sections =
      keepingNames(reproducer.sections, [](const std::string& key) { return key == "reference"; });
  reproducer.settings.tools.command.clear();
  PlainModel& model = reproducer.model;
  model.nodes.resize(count);
  model.outputs.clear();
  for (const DecodedNode& node : model.nodes) {
    model.outputs.append_range(node.outputs | std::views::filter(std::not_fn(&std::string::empty)));
  }
  model.declaredOutputs.assign(model.outputs.size(), {});
  const Case testCase = reproducer.toSubject().testCase;
  const std::unique_ptr<Compiled> reference =
      compileUnoptimised(testCase, testCase.model(), testCase.config.bindings);
  size_t batches = 1;
  for (const auto& [name, given] : reproducer.inputs) {
    batches = std::max(batches, given.size());
  }
  BatchValues values;
  for (size_t batch = 0; batch < batches; ++batch) {
    NamedArrays inputs;
    for (const auto& [name, given] : reproducer.inputs) {
      inputs[name] = given[batch % given.size()];
    }
    for (auto& [name, value] : reference->run(inputs)) {
      values[name].push_back(std::move(value));
    }
  }
  return values;
}

} // namespace

const BatchValues& Shrinker::values() {
  if (!values_) {
    // The fault may stop the reference too, or even crash it.
    const auto gets = [&](size_t count) {
      const auto compute = [&] { return !valuesOfFirstNodes(best_, count).empty(); };
      return isolate(compute, limits_).value_or(false);
    };
    const size_t all = best_.model.nodes.size();
    const auto counts = std::views::iota(size_t{1}, all + 1);
    const size_t count = gets(all) ? all : std::ranges::partition_point(counts, gets) - counts.begin();
    values_ = count == 0 ? BatchValues() : valuesOfFirstNodes(best_, count);
  }
  return *values_;
}

bool Shrinker::attempt(const Edit& edit) {
  Reproducer candidate = best_;
  if (!edit(candidate)) {
    return false;
  }
  candidate.tidy();
  if (candidate.model.outputs.empty() || !stillFails_(candidate)) {
    return false;
  }
  best_ = std::move(candidate);
  values_.reset();
  ++improvements_;
  return true;
}

void Shrinker::inChunks(const std::function<size_t(const Reproducer&)>& count, const ChunkEdit& edit,
                        size_t least) {
  for (size_t chunk = count(best_); chunk >= least;
       chunk = chunk == 1 ? 0 : (std::min(chunk, count(best_)) + 1) / 2) {
    for (size_t end = count(best_); end > 0;) {
      const size_t first = end - std::min(chunk, end);
      attempt([&](Reproducer& candidate) { return edit(candidate, first, end); });
      end = std::min(first, count(best_));
    }
  }
}

void Shrinker::shrink() {
  // An expectation or an annotation may hold on to any op, and a small graph is quick to try.
  shrinkSections(*this);
  shrinkGraphCoarsely(*this);
  for (size_t before = improvements_ + 1; std::exchange(before, improvements_) != improvements_;) {
    for (const auto edits : {shrinkSections, shrinkGraph, shrinkShapes, shrinkData}) {
      edits(*this);
    }
  }
  shrinkNames(*this);
}

} // namespace graphspec::runner
