#include "engine/tensor/value.hpp"

#include <mutex>
#include <set>

namespace graphspec {
namespace {

/// Sequences that were edited from one another share a store, and each sees a window of it.
struct EntryStore {
  explicit EntryStore(size_t capacity) : entries(capacity) {}

  std::vector<Array> entries;
  /// Both ends of every window. No sequence sees the slots outside them, so those may be written.
  std::multiset<size_t> bounds;
  std::recursive_mutex mutex;
};

struct EntryWindow {
  EntryWindow(std::shared_ptr<EntryStore> shared, size_t from, size_t to)
      : store(std::move(shared)), first(from), end(to) {
    const std::scoped_lock lock(store->mutex);
    store->bounds.insert({first, end});
  }
  EntryWindow(const EntryWindow&) = delete;
  EntryWindow& operator=(const EntryWindow&) = delete;
  ~EntryWindow() {
    const std::scoped_lock lock(store->mutex);
    store->bounds.extract(first);
    store->bounds.extract(end);
  }

  std::shared_ptr<EntryStore> store;
  size_t first;
  size_t end;
};

template <typename T> Array holding(ValueKind kind, DType dtype, std::shared_ptr<T> owner) {
  const T* address = owner.get();
  return Array::borrow({.dtype = dtype, .shape = {0}, .kind = kind}, address, std::move(owner));
}

/// A borrowed tensor, such as one in an executor's arena, may change once its reader returns.
Array retained(const Array& value) { return !value || value.hasOwner() ? value : value.clone(); }

Array checkedEntry(DType dtype, const Array& entry) {
  if (requireTensor(entry, "an entry of a sequence").dtype() != dtype) {
    fail("a sequence of {} cannot hold {}", toString(dtype), toString(entry.type()));
  }
  return retained(entry);
}

const EntryWindow& windowOf(const Array& sequence) {
  if (sequence.type().kind != ValueKind::Sequence) {
    fail("expected a sequence, found {}", toString(sequence.type()));
  }
  return *reinterpret_cast<const EntryWindow*>(sequence.data());
}

Array sequenceIn(const std::shared_ptr<EntryStore>& store, DType dtype, size_t first, size_t end) {
  return holding(ValueKind::Sequence, dtype, std::make_shared<EntryWindow>(store, first, end));
}

/// With `room` free slots at either end.
Array sequenceWithRoom(DType dtype, std::span<const Array> entries, size_t room) {
  const auto store = std::make_shared<EntryStore>(entries.size() + 2 * room);
  std::ranges::transform(entries, store->entries.begin() + static_cast<ptrdiff_t>(room),
                         [&](const Array& entry) { return checkedEntry(dtype, entry); });
  return sequenceIn(store, dtype, room, room + entries.size());
}

} // namespace

Array emptyBox() {
  return holding(ValueKind::Dynamic, TensorType::dynamic().dtype, std::make_shared<Array>());
}

Array contentsOf(const Array& array) {
  return array.type().isDynamic() ? *reinterpret_cast<const Array*>(array.data()) : array;
}

void fillBox(const Array& box, const Array& value) {
  ensure(box.type().isDynamic(), "only a box is filled");
  *reinterpret_cast<Array*>(box.data()) = retained(contentsOf(value));
}

Array passedAs(const TensorType& type, const Array& value) {
  if (!type.isDynamic()) {
    return value;
  }
  Array box = emptyBox();
  fillBox(box, value);
  return box;
}

Array nothing() { return Array::borrow({.shape = {0}, .kind = ValueKind::Nothing}, nullptr); }

Array makeSequence(DType dtype, std::span<const Array> entries) {
  return sequenceWithRoom(dtype, entries, 0);
}

std::span<const Array> entriesOf(const Array& sequence) {
  const auto& [store, first, end] = windowOf(sequence);
  return std::span(store->entries).subspan(first, end - first);
}

Array inserted(const Array& sequence, size_t position, const Array& entry) {
  const auto& [store, first, end] = windowOf(sequence);
  const DType dtype = sequence.dtype();
  const std::scoped_lock lock(store->mutex);
  if (first + position == end && end < store->entries.size() && end == *store->bounds.rbegin()) {
    store->entries[end] = checkedEntry(dtype, entry);
    return sequenceIn(store, dtype, first, end + 1);
  }
  if (position == 0 && first > 0 && first == *store->bounds.begin()) {
    store->entries[first - 1] = checkedEntry(dtype, entry);
    return sequenceIn(store, dtype, first - 1, end);
  }
  const std::span<const Array> old = entriesOf(sequence);
  std::vector<Array> entries(std::from_range, old);
  entries.insert(entries.begin() + static_cast<ptrdiff_t>(position), entry);
  return sequenceWithRoom(dtype, entries, entries.size() / 2);
}

Array erased(const Array& sequence, size_t position) {
  const auto& [store, first, end] = windowOf(sequence);
  if (position == 0) {
    return sequenceIn(store, sequence.dtype(), first + 1, end);
  }
  if (first + position + 1 == end) {
    return sequenceIn(store, sequence.dtype(), first, end - 1);
  }
  const std::span<const Array> old = entriesOf(sequence);
  std::vector<Array> entries(std::from_range, old);
  entries.erase(entries.begin() + static_cast<ptrdiff_t>(position));
  return makeSequence(sequence.dtype(), entries);
}

NamedArrays withEntriesApart(const NamedArrays& arrays) {
  NamedArrays result = arrays;
  for (const auto& [name, array] : arrays) {
    if (array.type().kind == ValueKind::Sequence && !entriesOf(array).empty()) {
      result.erase(name);
      for (size_t index = 0; const Array& entry : entriesOf(array)) {
        result.emplace(fmt::format("{}[{}]", name, index++), entry);
      }
    }
  }
  return result;
}

Array requireTensor(const Array& array, std::string_view role) {
  if (!array.type().isTensor()) {
    fail("{} is {}, but must be a tensor", role, toString(array.type()));
  }
  return array;
}

} // namespace graphspec
