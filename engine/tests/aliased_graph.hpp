#pragma once

#include "engine/interpret/interpreter.hpp"
#include "engine/ir/builder.hpp"
#include "engine/ops/builtin.hpp"
#include "engine/tensor/dice.hpp"

#include <map>
#include <set>

namespace graphspec::test {

/// Random views and overwrites of matrices, most of them in place whether that is safe or not. Each
/// element has a number, which the views' own kernels carry along, so no analysis plays a part.
class AliasedGraph {
public:
  struct Element {
    TensorId root;
    int64_t position;
    /// The number of the first element to have had its place in memory.
    int64_t place;
    /// The tensors whose memory it keeps alive. What an overwrite makes keeps all of its target's.
    std::set<TensorId> keeps;
  };

  explicit AliasedGraph(uint64_t seed) : dice_(seed) {
    addRoot(graph.addInput("x", {.dtype = DType::Float, .shape = {3, 4}}));
    for (int count = 0; count < 12; ++count) {
      const Op& op = *graph.producerOf(addRandomOp());
      if (dice_.chance(0.3)) {
        addRoot(op.outputs[0]);
        continue;
      }
      graph.setInPlace(op.id, 0);
      op.isAlias() ? follow(op) : overwrite(op);
    }
  }

  Graph graph{builtinOps()};
  std::map<TensorId, Ints> numbers;
  /// By number. A Pad's kernel writes 0, so no element has that.
  std::vector<Element> elements = std::vector<Element>(1);

private:
  TensorId addRandomOp() {
    const std::vector<TensorId> tensors = graph.tensors();
    const TensorId input = dice_.chance(0.5) ? tensors.back() : dice_.pick(tensors);
    const Shape shape = graph[input].type.shape;
    const int64_t axis = dice_.between(0, 1);
    Builder builder(graph, "op", {}, Section::Forward, OpId::None);
    switch (dice_.between(0, elementCount(shape) < 30 ? 7 : 4)) {
    case 0: return builder.add("Neg", {input});
    case 1: return builder.add("Transpose", {input}, {{"perm", Ints{1, 0}}});
    case 2: return builder.add("Reshape", {input}, {{"shape", dice_.shapeOf(elementCount(shape), 2)}});
    case 3:
    case 4: {
      const int64_t start = dice_.between(0, shape[axis] - 1);
      const auto step = dice_.pick<int64_t>({1, 1, 2, -1});
      const int64_t end = step > 0 ? dice_.between(start + 1, shape[axis]) : -shape[axis] - 1;
      return builder.add(
          "Slice", {input},
          {{"starts", Ints{start}}, {"ends", Ints{end}}, {"axes", Ints{axis}}, {"steps", Ints{step}}});
    }
    case 5: return builder.add("Pad", {input}, {{"pads", dice_.several(4, 0, 1)}});
    default: {
      std::vector<TensorId> fitting = tensors;
      std::erase_if(fitting, [&](TensorId id) { return graph[id].type.shape[1 - axis] != shape[1 - axis]; });
      return builder.add("Concat", {input, dice_.pick(fitting)}, {{"axis", axis}});
    }
    }
  }

  int64_t addElement(TensorId root, int64_t position) {
    elements.push_back({.root = root, .position = position, .place = std::ssize(elements), .keeps = {root}});
    return elements.back().place;
  }

  void addRoot(TensorId id) {
    for (int64_t position = 0; position < graph[id].type.elements(); ++position) {
      numbers[id].push_back(addElement(id, position));
    }
  }

  void follow(const Op& view) {
    const auto numbersIn = [&](TensorId id) {
      return Array::of(graph[id].type.shape, numbers[id]).cast(DType::Float);
    };
    Ints& carried = numbers[view.outputs[0]] =
        evaluate(graph, view, numbersIn)[0].cast(DType::Int64).toInts();
    for (int64_t position = 0; position < std::ssize(carried); ++position) {
      carried[position] = carried[position] == 0 ? addElement(view.outputs[0], position) : carried[position];
    }
  }

  void overwrite(const Op& op) {
    const Ints& old = numbers[op.inputs[0]];
    std::set<TensorId> keeps;
    for (const int64_t number : old) {
      keeps.insert_range(elements[number].keeps);
    }
    addRoot(op.outputs[0]);
    for (const int64_t number : numbers[op.outputs[0]]) {
      elements[number].place = elements[old[elements[number].position]].place;
      elements[number].keeps = keeps;
    }
  }

  Dice dice_;
};

} // namespace graphspec::test
