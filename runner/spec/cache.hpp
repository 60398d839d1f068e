#pragma once

#include <memory>
#include <string>
#include <unordered_map>

namespace graphspec::runner {

/// Results that the cases of one spec share. It starts afresh when it is full.
template <typename T> class Cache {
public:
  /// `make()` gives a missing result, and `bytesOf(result)` roughly its size.
  template <typename Make, typename Measure>
  std::shared_ptr<const T> get(const std::string& key, const Make& make, const Measure& bytesOf) {
    std::shared_ptr<const T> result = find(key);
    if (!result) {
      result = std::make_shared<const T>(make());
      insert(key, result, bytesOf(*result));
    }
    return result;
  }

  [[nodiscard]] bool isEmpty() const { return results_.empty(); }

  /// Returns null if `key` has no result.
  [[nodiscard]] std::shared_ptr<const T> find(const std::string& key) const {
    const auto found = results_.find(key);
    return found == results_.end() ? nullptr : found->second;
  }

  void insert(const std::string& key, std::shared_ptr<const T> result, size_t byteCount) {
    if (bytes_ > maxBytes || results_.size() == maxResults) {
      clear();
    }
    bytes_ += key.size() + byteCount;
    results_[key] = std::move(result);
  }

  void clear() {
    results_.clear();
    bytes_ = 0;
  }

private:
  static constexpr size_t maxBytes = size_t{256} << 20;
  static constexpr size_t maxResults = 1024;

  std::unordered_map<std::string, std::shared_ptr<const T>> results_;
  size_t bytes_ = 0;
};

} // namespace graphspec::runner
