#include "engine/runtime/fusion/formula.hpp"

#include "engine/runtime/fusion/tiled_loop.hpp"

#include <ranges>

namespace graphspec::runtime {
namespace {

bool clash(const View& a, const View& b) { return mayOverlap(a, b) && !coincide(a, b); }

/// Gives each node of a formula a place: its own memory where it can, and otherwise a register.
class LoopBuilder {
public:
  LoopBuilder(std::span<const Formula::Node> nodes, std::span<const Formula::Store> stores,
              std::span<const View> operands)
      : nodes_(nodes), stores_(stores), lastUse_(nodes.size()), places_(nodes.size()), loop_(operands) {
    for (size_t index = 0; index < nodes.size(); ++index) {
      for (const Formula::Value input : nodes[index].inputs) {
        lastUse_[std::to_underlying(input)] = index;
      }
    }
    for (const Formula::Store& store : stores) {
      lastUse_[std::to_underlying(store.value)] = nodes.size();
    }
  }

  [[nodiscard]] Kernel finish() && {
    std::vector<bool> stored(stores_.size());
    size_t operand = stores_.size();
    for (size_t index = 0; index < nodes_.size(); ++index) {
      if (nodes_[index].source) {
        places_[index] = loop_.read(operand++);
        continue;
      }
      std::vector<TiledLoop::Place> inputs;
      for (const Formula::Value input : nodes_[index].inputs) {
        inputs.push_back(places_[std::to_underlying(input)]);
        if (lastUse_[std::to_underlying(input)] == index) {
          loop_.release(inputs.back());
        }
      }
      if (const std::optional<size_t> store = directStore(index)) {
        stored[*store] = true;
        places_[index] = loop_.inMemory(*store);
      } else {
        places_[index] = loop_.newRegister();
      }
      loop_.apply(nodes_[index].function, places_[index], inputs);
    }
    for (size_t store = 0; store < stores_.size(); ++store) {
      if (!stored[store]) {
        loop_.write(store, places_[std::to_underlying(stores_[store].value)]);
      }
    }
    return std::move(loop_).finish();
  }

private:
  /// A store that the node can write as it computes: nothing reads the old elements after that.
  [[nodiscard]] std::optional<size_t> directStore(size_t node) const {
    const auto store = std::ranges::find(stores_, static_cast<Formula::Value>(node), &Formula::Store::value);
    if (store == stores_.end() || !loop_.isAddressable(store - stores_.begin())) {
      return std::nullopt;
    }
    for (size_t index = 0; index < nodes_.size(); ++index) {
      if (lastUse_[index] > node && coincide(nodes_[index].source, store->target)) {
        return std::nullopt;
      }
    }
    return store - stores_.begin();
  }

  std::span<const Formula::Node> nodes_;
  std::span<const Formula::Store> stores_;
  std::vector<size_t> lastUse_;
  std::vector<TiledLoop::Place> places_;
  TiledLoop loop_;
};

} // namespace

bool Formula::canLoad(const View& view) const {
  return std::ranges::none_of(stores_, [&](const Store& store) {
    return store.target.buffer == view.buffer && clash(store.target, broadcast(view));
  });
}

bool Formula::canStore(const View& view) const {
  return canLoad(view) &&
         std::ranges::none_of(nodes_, [&](const Node& node) { return clash(node.source, view); });
}

Formula::Value Formula::load(const View& view) {
  View wide = broadcast(view);
  for (const Store& store : stores_) {
    if (coincide(store.target, wide)) {
      return store.value;
    }
  }
  for (size_t index = 0; index < nodes_.size(); ++index) {
    if (coincide(nodes_[index].source, wide)) {
      return static_cast<Value>(index);
    }
  }
  return append({.source = std::move(wide)});
}

Formula::Value Formula::scalar(double value) { return load(steps_->constant(Array::filled({}, value))); }

Formula::Value Formula::apply(std::string_view function, std::vector<Value> inputs) {
  const simd::MapFunction found = simd::findMapFunction(function);
  ensure(found != nullptr, "a formula uses known functions");
  return append({.function = found, .inputs = std::move(inputs)});
}

void Formula::store(const View& view, Value value) {
  // A load may stand for memory that a later store changes.
  if (nodes_[std::to_underlying(value)].source) {
    value = apply("copy", {value});
  }
  std::erase_if(stores_, [&](const Store& earlier) { return coincide(earlier.target, view); });
  stores_.push_back({.target = view, .value = value});
}

void Formula::dropUnreadStores() {
  std::erase_if(stores_, [&](const Store& store) { return !steps_->isNeededLater(store.target.buffer); });
}

std::vector<View> Formula::operands() const {
  std::vector<View> views;
  views.reserve(size());
  views.append_range(stores_ | std::views::transform(&Store::target));
  for (const Node& node : nodes_) {
    if (node.source) {
      views.push_back(node.source);
    }
  }
  return views;
}

Kernel Formula::kernelFor(std::span<const View> operands) const {
  ensure(size() <= capacity, "a formula fits its kernel's registers");
  return LoopBuilder(nodes_, stores_, operands).finish();
}

void Formula::emit() {
  if (!stores_.empty()) {
    const std::vector<View> views = operands();
    steps_->emit(views, kernelFor(views));
  }
}

Formula::Value Formula::append(Node node) {
  nodes_.push_back(std::move(node));
  return static_cast<Value>(nodes_.size() - 1);
}

} // namespace graphspec::runtime
