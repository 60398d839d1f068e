#include "runner/suite/result_store.hpp"

#include "runner/workers/bytes.hpp"

namespace graphspec::runner {

void ResultStore::add(CaseResult result) {
  constexpr size_t casesInPiece = 512;
  if (latest_.size() == casesInPiece) {
    for (CaseResult& each : latest_) {
      each.name.erase(0, specName_.size());
    }
    packed_.emplace_back(encode(latest_)).shrink_to_fit();
    latest_.clear();
  }
  latest_.push_back(std::move(result));
}

void ResultStore::drain(const std::function<void(std::vector<CaseResult>)>& take) && {
  for (const std::string& bytes : packed_) {
    auto piece = decode<std::vector<CaseResult>>(bytes);
    for (CaseResult& each : piece) {
      each.name.insert(0, specName_);
    }
    take(std::move(piece));
  }
  take(std::move(latest_));
}

} // namespace graphspec::runner
