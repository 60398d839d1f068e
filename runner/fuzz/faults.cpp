#include "runner/fuzz/faults.hpp"

#include "runner/suite/discovery.hpp"
#include "runner/triage/failure_file.hpp"

namespace graphspec::runner::fuzz {
namespace {

std::string causeName(const Failure& failure) { return failure.cause ? failure.cause->name() : "unsteady"; }

/// A cause without a rule, such as the kernels, stands for many faults. The symptom and the ops
/// that were left after reducing tell those apart.
bool explains(const Failure& known, const Failure& fresh) {
  if (causeName(known) != causeName(fresh) || known.symptom.kind != fresh.symptom.kind) {
    return false;
  }
  const auto isInFresh = [&](const DecodedNode& node) {
    return std::ranges::contains(fresh.reproducer.model.nodes, node.type, &DecodedNode::type);
  };
  if (known.cause && !known.cause->rule.empty()) {
    return true;
  }
  return known.symptom.resembles(fresh.symptom) &&
         (known.symptom.kind == Finding::Kind::Fault ||
          std::ranges::all_of(known.reproducer.model.nodes, isInFresh));
}

std::string fileStem(const Failure& failure) {
  std::string stem = failure.cause && !failure.cause->rule.empty() ? failure.cause->rule : causeName(failure);
  std::ranges::replace_if(stem, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
  return stem;
}

} // namespace

const FoundFault* FaultBook::enter(Failure failure, const std::string& label, const std::string& origin) {
  for (FoundFault& known : faults_) {
    if (explains(known.failure, failure)) {
      ++known.models;
      return nullptr;
    }
  }
  const std::string stem = fmt::format("{}/{}-{}", withoutTrailingSlashes(folder_), fileStem(failure), label);
  std::string path = stem + ".toml";
  for (int copy = 2; isFile(path); ++copy) {
    path = fmt::format("{}-{}.toml", stem, copy);
  }
  FoundFault& fault = faults_.emplace_back(std::move(failure), path);
  reduceInto(path, fault.failure, origin, limits_);
  return &fault;
}

} // namespace graphspec::runner::fuzz
