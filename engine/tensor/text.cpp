#include "engine/tensor/text.hpp"

#include <charconv>
#include <cmath>
#include <deque>
#include <mutex>

namespace graphspec {
namespace {

struct TextPool {
  /// The index is 0 in a free slot. The empty text, which has that index, is in no slot.
  struct Slot {
    size_t hash = 0;
    uint64_t index = 0;
  };

  std::mutex mutex;
  /// A deque never moves its strings, so views of them stay valid.
  std::deque<std::string> texts{""};
  /// A flat hash table, at most half full. Once the texts outgrow the cache, a look-up here misses
  /// it once, and one in `std::unordered_map` several times.
  std::vector<Slot> slots = std::vector<Slot>(2);

  /// The slot that has the text, or else the free one where it belongs.
  Slot& slotFor(size_t hash, std::string_view text) {
    for (size_t at = hash;; ++at) {
      Slot& slot = slots[at & (slots.size() - 1)];
      if (slot.index == 0 || (slot.hash == hash && texts[slot.index] == text)) {
        return slot;
      }
    }
  }

  uint64_t intern(std::string_view text) {
    if (2 * texts.size() > slots.size()) {
      for (const Slot& slot : std::exchange(slots, std::vector<Slot>(2 * slots.size()))) {
        if (slot.index != 0) {
          slotFor(slot.hash, "") = slot;
        }
      }
    }
    const size_t hash = std::hash<std::string_view>{}(text);
    Slot& slot = slotFor(hash, text);
    if (slot.index == 0) {
      texts.emplace_back(text);
      slot = {.hash = hash, .index = texts.size() - 1};
    }
    return slot.index;
  }
};

TextPool& textPool() {
  static TextPool pool;
  return pool;
}

template <typename T> std::optional<T> parseWhole(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) {
    text.remove_prefix(1);
  }
  T value{};
  const auto [end, status] = std::from_chars(text.begin(), text.end(), value);
  return status == std::errc{} && end == text.end() ? std::optional(value) : std::nullopt;
}

template <typename T> bool parseInto(std::string_view text, const Array& element) {
  const std::optional<T> value = parseWhole<T>(text);
  if (value) {
    element.assign(Array::borrow({.dtype = dtypeOf<T>}, &*value));
  }
  return value.has_value();
}

} // namespace

Text::Text(std::string_view text) {
  TextPool& pool = textPool();
  const std::scoped_lock lock(pool.mutex);
  index_ = text.empty() ? 0 : pool.intern(text);
}

std::string_view Text::view() const {
  TextPool& pool = textPool();
  const std::scoped_lock lock(pool.mutex);
  ensure(index_ < pool.texts.size(), "a string is written before it is read");
  return pool.texts[index_];
}

Array textArray(const Shape& shape, std::span<const std::string> texts) {
  return Array::of(shape, std::vector<Text>(texts.begin(), texts.end()));
}

void formatNumbers(const Array& numbers, const Array& texts) {
  const Array plain = numbers.dtype() == DType::Bool ? numbers.cast(DType::UInt8) : numbers;
  const std::vector<double> values = plain.toDoubles();
  for (size_t index = 0; index < values.size(); ++index) {
    const double value = values[index];
    texts.span<Text>()[index] = std::isfinite(value)
                                    ? Text(elementToString(plain, static_cast<int64_t>(index)))
                                : std::isnan(value) ? Text("NaN")
                                                    : Text(value > 0 ? "INF" : "-INF");
  }
}

void parseNumbers(const Array& texts, const Array& numbers) {
  const Array flat = numbers.reshaped({numbers.elements()});
  const bool wantsInteger = isInteger(numbers.dtype());
  for (int64_t index = 0; const Text handle : texts.span<const Text>()) {
    const std::string_view text = handle.view();
    const Array element = flat.at(index++);
    // A double cannot hold every 64-bit integer.
    if (!(wantsInteger && (parseInto<int64_t>(text, element) || parseInto<uint64_t>(text, element))) &&
        !parseInto<double>(text, element)) {
      fail("cannot read {:?} as {}", text, toString(numbers.dtype()));
    }
  }
}

} // namespace graphspec
