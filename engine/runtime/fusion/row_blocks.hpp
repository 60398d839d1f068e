#pragma once

#include "engine/runtime/fusion/formula.hpp"
#include "engine/runtime/kernels/product.hpp"

namespace graphspec::runtime {

/// One kernel for a product, stages that work on each row of its result, and a second product. It
/// takes a block of rows through all of them, with the arithmetic of the separate kernels. What
/// no later instruction reads is kept only for that block.
///
/// Add each stage just after taking its instructions. Its views have the first result's shape.
class RowBlocks {
public:
  RowBlocks(StepBuilder& steps, Product first);

  void addFormula(Formula formula);
  /// False unless rows are adjacent elements.
  [[nodiscard]] bool addSoftmax(const View& input, const View& output);
  /// False if blocks could see each other's writes, or a result's rows are not adjacent elements.
  [[nodiscard]] bool emitEndingIn(const Product& last) &&;

private:
  struct Stage {
    /// The stores come first.
    std::vector<View> operands;
    size_t stores;
    /// Makes the kernel for one block of each operand.
    std::function<Kernel(std::span<const View>)> kernelFor;
    /// Whether it may store over what it loads, which nothing reads again.
    bool consumesLoad = false;
  };

  class BlockProduct;
  class Runner;

  [[nodiscard]] bool blocksAreIndependent(const Product& last) const;
  /// By buffer: the scratch that stands in for it, with a block for each share.
  [[nodiscard]] std::map<BufferId, View> keepInBlocks(const Shape& blocks) const;

  StepBuilder* steps_;
  Product first_;
  std::vector<Stage> stages_;
};

} // namespace graphspec::runtime
