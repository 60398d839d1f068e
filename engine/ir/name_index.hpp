#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <utility>
#include <vector>

namespace graphspec {

/// Finds an id by its name. It keeps no names itself, and asks `nameOf(id)` for them, so that it
/// is small enough to stay in the cache.
template <typename Id> class NameIndex {
public:
  /// `Id::None` if there is none.
  [[nodiscard]] Id find(std::string_view name, const auto& nameOf) const {
    return entries_[locate(name, hashOf(name), nameOf)].id;
  }

  /// `Id::None` takes the name away, and must be set before its owner's name changes.
  void set(std::string_view name, Id id, const auto& nameOf) {
    const uint32_t hash = hashOf(name);
    Entry& entry = entries_[locate(name, hash, nameOf)];
    used_ += entry.hash == 0 ? 1 : 0;
    entry = {hash, id};
    if (2 * used_ > entries_.size()) {
      grow();
    }
  }

private:
  /// It is free if its hash is 0. One that has lost its id still carries searches on.
  struct Entry {
    uint32_t hash = 0;
    Id id = Id::None;
  };

  static uint32_t hashOf(std::string_view name) {
    return static_cast<uint32_t>(std::hash<std::string_view>()(name)) | uint32_t{1} << 31U;
  }

  /// The first entry on the way of this hash that is free or that `matches`.
  [[nodiscard]] size_t probe(uint32_t hash, const auto& matches) const {
    const size_t mask = entries_.size() - 1;
    size_t index = hash & mask;
    while (entries_[index].hash != 0 && !matches(entries_[index])) {
      index = (index + 1) & mask;
    }
    return index;
  }

  [[nodiscard]] size_t locate(std::string_view name, uint32_t hash, const auto& nameOf) const {
    return probe(hash, [&](const Entry& entry) {
      return entry.hash == hash && entry.id != Id::None && nameOf(entry.id) == name;
    });
  }

  void grow() {
    used_ = 0;
    for (const Entry& entry : std::exchange(entries_, std::vector<Entry>(2 * entries_.size()))) {
      if (entry.id != Id::None) {
        entries_[probe(entry.hash, [](const Entry&) { return false; })] = entry;
        ++used_;
      }
    }
  }

  /// As many as a power of two.
  std::vector<Entry> entries_ = std::vector<Entry>(32);
  size_t used_ = 0;
};

} // namespace graphspec
