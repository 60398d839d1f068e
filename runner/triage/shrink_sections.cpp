// Drops keys and list items from the sections, and lowers their counts.

#include "runner/document/edit.hpp"
#include "runner/triage/shrinker.hpp"

namespace graphspec::runner {
namespace {

/// The positions that lead from the top of a document to a value.
using Place = std::vector<size_t>;
using Change = std::function<Value(const Value&)>;

/// Keeps the doubling of a trial value from overflowing.
constexpr int64_t maxLowered = int64_t{1} << 32;

size_t partCount(const Value& value) {
  return value.isList() ? value.list().size() : value.isTable() ? value.table().size() : 0;
}

Value partAt(const Value& whole, std::span<const size_t> place) {
  return place.empty() ? whole
                       : partAt(whole.isList() ? whole.list()[place[0]] : whole.table()[place[0]].value,
                                place.subspan(1));
}

Value changedAt(const Value& whole, std::span<const size_t> place, const Change& change) {
  if (place.empty()) {
    return change(whole);
  }
  const Value part = changedAt(partAt(whole, place.first(1)), place.subspan(1), change);
  if (whole.isTable()) {
    return withValueAt(whole, {whole.table()[place[0]].key}, part);
  }
  List items = whole.list();
  items[place[0]] = part;
  return Value(std::move(items));
}

Value withoutParts(const Value& whole, size_t first, size_t end) {
  const auto without = [&](auto parts) {
    parts.erase(parts.begin() + static_cast<ptrdiff_t>(first), parts.begin() + static_cast<ptrdiff_t>(end));
    return Value(std::move(parts));
  };
  return whole.isList() ? without(whole.list()) : without(whole.table());
}

class SectionShrinker {
public:
  SectionShrinker(Shrinker& shrinker, std::string_view key) : shrinker_(shrinker), key_(key) {}

  void shrinkAt(const Place& place) {
    const Value value = partAt(section(shrinker_.best()), place);
    // Expected values are no settings to lower.
    if (key_ == "expect" && place.size() > 2) {
      return;
    }
    for (int64_t lower = 1; value.isInteger() && lower < std::min(value.integer(), maxLowered);
         lower = lower < 4 ? lower + 1 : 2 * lower) {
      if (shrinker_.attempt([&](Reproducer& draft) {
            return change(draft, place, [&](const Value&) { return Value(lower); });
          })) {
        return;
      }
    }
    const auto count = [&](const Reproducer& draft) {
      return has(draft, place) ? partCount(partAt(section(draft), place)) : 0;
    };
    shrinker_.inChunks(count, [&](Reproducer& draft, size_t first, size_t end) {
      return change(draft, place, [&](const Value& whole) { return withoutParts(whole, first, end); });
    });
    for (size_t index = 0; index < count(shrinker_.best()); ++index) {
      Place inner = place;
      inner.push_back(index);
      shrinkAt(inner);
    }
  }

private:
  [[nodiscard]] const Value& section(const Reproducer& draft) const { return *draft.sections.find(key_); }

  /// Tidying drops a block of annotations that an edit has emptied.
  [[nodiscard]] bool has(const Reproducer& draft, const Place& place) const {
    for (size_t depth = 0; depth < place.size(); ++depth) {
      if (place[depth] >= partCount(partAt(section(draft), std::span(place).first(depth)))) {
        return false;
      }
    }
    return true;
  }

  bool change(Reproducer& draft, const Place& place, const Change& how) const {
    draft.sections = withValueAt(draft.sections, {key_}, changedAt(section(draft), place, how));
    return true;
  }

  Shrinker& shrinker_;
  std::string_view key_;
};

bool dropSections(Reproducer& draft, std::initializer_list<std::string_view> keys) {
  const size_t before = draft.sections.table().size();
  draft.sections =
      keepingNames(draft.sections, [&](const std::string& key) { return !std::ranges::contains(keys, key); });
  return draft.sections.table().size() < before;
}

/// A list of anchors says no more than the model's outputs can.
bool makeAnchorsOutputs(Reproducer& draft) {
  const Value* anchors = findAt(draft.sections, {"dataflow", "anchors"});
  if (anchors == nullptr) {
    return false;
  }
  draft.model.outputs = namesIn(*anchors);
  draft.model.declaredOutputs.assign(draft.model.outputs.size(), {});
  draft.sections = withoutValueAt(draft.sections, {"dataflow", "anchors"});
  return true;
}

} // namespace

void shrinkSections(Shrinker& shrinker) {
  // Settings that need one another go together or not at all.
  shrinker.attempt([](Reproducer& draft) { return dropSections(draft, {"options", "device", "annotate"}); });
  shrinker.attempt(makeAnchorsOutputs);
  for (const std::string_view key :
       {"training", "annotate", "options", "device", "dataflow", "weights", "constants", "expect"}) {
    if (shrinker.best().sections.find(key) != nullptr &&
        !shrinker.attempt([&](Reproducer& draft) { return dropSections(draft, {key}); })) {
      SectionShrinker(shrinker, key).shrinkAt({});
    }
  }
}

} // namespace graphspec::runner
