#pragma once

#include "engine/runtime/plan/steps.hpp"
#include "engine/runtime/simd/map.hpp"

namespace graphspec::runtime {

/// Elementwise work on views of floats and bools that becomes one pass over memory. Loads and
/// stores take effect in the order that they are made, provided that views which overlap
/// coincide; `canLoad` and `canStore` tell. Views are broadcast to the formula's shape.
class Formula {
public:
  enum class Value : uint16_t {};

  /// A load if it has no function.
  struct Node {
    simd::MapFunction function = nullptr;
    std::vector<Value> inputs;
    View source;
  };
  struct Store {
    View target;
    Value value;
  };

  /// The most nodes and stores that a formula may have.
  static constexpr size_t capacity = 96;

  Formula(StepBuilder& steps, Shape shape) : steps_(&steps), shape_(std::move(shape)) {}

  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] size_t size() const { return nodes_.size() + stores_.size(); }
  [[nodiscard]] bool canLoad(const View& view) const;
  [[nodiscard]] bool canStore(const View& view) const;

  [[nodiscard]] Value load(const View& view);
  [[nodiscard]] Value scalar(double value);
  /// `function` is a name that `simd::findMapFunction` knows.
  [[nodiscard]] Value apply(std::string_view function, std::vector<Value> inputs);
  void store(const View& view, Value value);

  [[nodiscard]] Value add(Value a, Value b) { return apply("Add", {a, b}); }
  [[nodiscard]] Value multiply(Value a, Value b) { return apply("Mul", {a, b}); }
  [[nodiscard]] Value multiplyAdd(Value a, Value b, Value c) { return apply("multiplyAdd", {a, b, c}); }

  /// Forgets the stores that no later instruction can see.
  void dropUnreadStores();
  [[nodiscard]] size_t storeCount() const { return stores_.size(); }
  /// The targets of the stores, and then the sources of the loads.
  [[nodiscard]] std::vector<View> operands() const;
  /// A kernel for `operands()`, or for one block of each.
  [[nodiscard]] Kernel kernelFor(std::span<const View> operands) const;
  void emit();

private:
  [[nodiscard]] View broadcast(const View& view) const { return view.with(view.layout.broadcastTo(shape_)); }
  Value append(Node node);

  StepBuilder* steps_;
  Shape shape_;
  std::vector<Node> nodes_;
  std::vector<Store> stores_;
};

} // namespace graphspec::runtime
