#include "engine/runtime/fusion/row_blocks.hpp"

#include "engine/runtime/kernels/multiplier.hpp"
#include "engine/runtime/kernels/partition.hpp"
#include "engine/runtime/plan/stack.hpp"
#include "engine/runtime/simd/rows.hpp"
#include "engine/runtime/threads.hpp"

#include <cmath>
#include <set>

namespace graphspec::runtime {
namespace {

/// As many rows as stay in the second-level cache, beside the right factors that stream through it.
int64_t rowsEachBlock(simd::Extent matrix) {
  constexpr int64_t blockFloats = 96 << 10;
  constexpr int64_t mostStrips = 8;
  const int64_t strips = std::clamp<int64_t>(blockFloats / simd::stripRows / matrix.columns, 2, mostStrips);
  return std::min(matrix.rows, simd::evenPart(matrix.rows, strips * simd::stripRows, simd::stripRows));
}

bool hasAdjacentColumns(const View& matrices) {
  return extentOf(matrices).columns == 1 || stridesOf(matrices).column == 1;
}

} // namespace

/// A product for a block of rows, whose right factor is packed once for all blocks of a matrix.
class RowBlocks::BlockProduct {
public:
  enum Operand : uint8_t { Result, Lhs, Rhs, Scratch, Count };

  /// Takes one block of the first three operands.
  explicit BlockProduct(std::span<const View> operands)
      : rhsStrides_(stridesOf(operands[Rhs])), panels_(extentOf(operands[Rhs])),
        multiplier_({.result = extentOf(operands[Result]),
                     .depth = extentOf(operands[Lhs]).columns,
                     .lhs = stridesOf(operands[Lhs]),
                     .resultStride = stridesOf(operands[Result]).row}) {}

  [[nodiscard]] int64_t scratchFloats() const { return panels_.floats() + multiplier_.scratchFloats(); }

  void pack(const Call& call) const { panels_.pack(call.at(Rhs), rhsStrides_, call.at(Scratch)); }
  [[nodiscard]] bool isPackedFinite(const Call& call) const {
    return std::isfinite(simd::rowKernels().sum(call.at(Scratch), panels_.floats()));
  }

  /// How far along the depth the left factor has anything but zeros.
  [[nodiscard]] int64_t usedDepth(const Call& call, int64_t rows) const {
    const Multiplier::Form& form = multiplier_.form();
    int64_t used = form.lhs.column == 1 ? 1 : form.depth;
    for (int64_t row = rows - 1; row >= 0 && used < form.depth; --row) {
      used +=
          simd::rowKernels().withoutLastZeros(call.at(Lhs) + row * form.lhs.row + used, form.depth - used);
    }
    return used;
  }

  void run(const Call& call, int64_t rows, std::optional<int64_t> usedDepth = std::nullopt) const {
    multiplier_.run({.lhs = call.at(Lhs),
                     .rhs = call.at(Scratch),
                     .result = call.at(Result),
                     .scratch = call.at(Scratch) + panels_.floats(),
                     .usedDepth = usedDepth},
                    {0, 0}, {rows, multiplier_.form().result.columns});
  }

private:
  simd::Strides rhsStrides_;
  Panels panels_;
  Multiplier multiplier_;
};

/// The step's operands are those of the first product, of each stage, and of the last product.
class RowBlocks::Runner {
public:
  Runner(const RowBlocks& plan, const Product& last)
      : rows_(extentOf(last.lhs).rows), blockRows_(rowsEachBlock(extentOf(last.lhs))),
        blocksEachMatrix_(simd::divideUp(rows_, blockRows_)),
        shares_(sharesOf(last.lhs.elements(), extentOf(last.rhs).columns, plan.steps_->threads())),
        kept_(plan.keepInBlocks({shares_, blockRows_, extentOf(last.lhs).columns})) {
    addProduct(*plan.steps_, plan.first_);
    for (const Stage& stage : plan.stages_) {
      const size_t first = views_.size();
      std::ranges::for_each(stage.operands, [&](const View& view) { addRows(view); });
      const auto kernelFor = [&](int64_t rows) { return stage.kernelFor(blocksFrom(first, rows)); };
      stages_.push_back({.operands = stage.operands.size(),
                         .whole = kernelFor(blockRows_),
                         .last = kernelFor(rows_ - (blocksEachMatrix_ - 1) * blockRows_)});
    }
    addProduct(*plan.steps_, last);
    stack_.emplace(last.lhs.shape(), views_);
    addresses_.resize(shares_ * views_.size());
  }

  [[nodiscard]] const std::vector<View>& operands() const { return views_; }

  void operator()(const Call& call) {
    forEachShare(shares_, stack_->size() * blocksEachMatrix_, [&](int64_t share, int64_t begin, int64_t end) {
      bool finite = false;
      for (int64_t block = begin; block < end; ++block) {
        // Masks make later rows dearer, so blocks are taken from both ends of a matrix by turns.
        const int64_t turn = block % blocksEachMatrix_;
        const int64_t row = (turn % 2 == 0 ? turn / 2 : blocksEachMatrix_ - 1 - turn / 2) * blockRows_;
        const int64_t rows = std::min(blockRows_, rows_ - row);
        const std::span<std::byte* const> addresses = locate(call, share, block / blocksEachMatrix_, row);
        const Call first{.operands = addresses.first(BlockProduct::Count)};
        const Call last{.operands = addresses.last(BlockProduct::Count)};
        if (block == begin || turn == 0) {
          products_.front().pack(first);
          products_.back().pack(last);
          finite = products_.back().isPackedFinite(last);
        }
        products_.front().run(first, rows);
        runStages(addresses.subspan(BlockProduct::Count), rows);
        // The zeros that a mask leaves add nothing, unless they meet an infinity or a NaN.
        products_.back().run(last, rows,
                             finite ? std::optional(products_.back().usedDepth(last, rows)) : std::nullopt);
      }
    });
  }

private:
  /// How an operand's address moves, in elements.
  struct Movement {
    int64_t eachShare = 0;
    int64_t eachRow = 0;
  };

  struct StageKernels {
    size_t operands;
    Kernel whole;
    /// For the last block of a matrix, which may be lower.
    Kernel last;
  };

  void addOperand(View view, Movement movement) {
    views_.push_back(std::move(view));
    movements_.push_back(movement);
  }

  void addRows(const View& view) {
    if (const auto kept = kept_.find(view.buffer); kept != kept_.end()) {
      addOperand(firstMatrix(kept->second), {.eachShare = kept->second.layout.strides[0]});
    } else {
      addOperand(view, {.eachRow = stridesOf(view).row});
    }
  }

  void addProduct(StepBuilder& steps, const Product& product) {
    const size_t first = views_.size();
    addRows(product.result);
    addRows(product.lhs);
    std::vector<View> blocks = blocksFrom(first, blockRows_);
    addOperand(blocks.emplace_back(product.rhs), {});
    const int64_t floats = products_.emplace_back(blocks).scratchFloats();
    addOperand(steps.scratch(shares_ * floats), {.eachShare = floats});
  }

  /// The first rows of the operands from `first` on.
  [[nodiscard]] std::vector<View> blocksFrom(size_t first, int64_t rows) const {
    std::vector<View> blocks;
    for (const View& view : std::span(views_).subspan(first)) {
      blocks.emplace_back(firstMatrix(view)).layout.shape[0] = rows;
    }
    return blocks;
  }

  std::span<std::byte* const> locate(const Call& call, int64_t share, int64_t matrix, int64_t row) {
    const std::span<std::byte*> addresses =
        std::span(addresses_).subspan(share * views_.size(), views_.size());
    for (size_t index = 0; index < addresses.size(); ++index) {
      const Movement& movement = movements_[index];
      const int64_t offset =
          stack_->offsetOf(matrix, index) + share * movement.eachShare + row * movement.eachRow;
      addresses[index] = call.operands[index] + offset * static_cast<int64_t>(byteWidth(views_[index].dtype));
    }
    return addresses;
  }

  void runStages(std::span<std::byte* const> addresses, int64_t rows) {
    for (StageKernels& stage : stages_) {
      (rows == blockRows_ ? stage.whole : stage.last)({.operands = addresses.first(stage.operands)});
      addresses = addresses.subspan(stage.operands);
    }
  }

  int64_t rows_;
  int64_t blockRows_;
  int64_t blocksEachMatrix_;
  int64_t shares_;
  std::map<BufferId, View> kept_;
  std::vector<View> views_;
  std::vector<Movement> movements_;
  std::vector<BlockProduct> products_;
  std::vector<StageKernels> stages_;
  std::optional<Stack> stack_;
  /// For each share, those of the block that it is at.
  std::vector<std::byte*> addresses_;
};

RowBlocks::RowBlocks(StepBuilder& steps, Product first) : steps_(&steps), first_(std::move(first)) {}

void RowBlocks::addFormula(Formula formula) {
  if (formula.storeCount() > 0) {
    stages_.push_back({.operands = formula.operands(),
                       .stores = formula.storeCount(),
                       .kernelFor = std::bind_front(&Formula::kernelFor, std::move(formula))});
  }
}

bool RowBlocks::addSoftmax(const View& input, const View& output) {
  const auto kernelFor = [](std::span<const View> blocks) -> Kernel {
    return [extent = extentOf(blocks[0]), to = stridesOf(blocks[0]).row, from = stridesOf(blocks[1]).row,
            softmax = simd::rowKernels().softmax](const Call& call) {
      for (int64_t row = 0; row < extent.rows; ++row) {
        softmax(call.at(1) + row * from, call.at(0) + row * to, extent.columns, 1);
      }
    };
  };
  stages_.push_back({.operands = {output, input},
                     .stores = 1,
                     .kernelFor = kernelFor,
                     .consumesLoad = !steps_->isNeededLater(input.buffer)});
  return hasAdjacentColumns(input) && hasAdjacentColumns(output);
}

bool RowBlocks::emitEndingIn(const Product& last) && {
  if (!hasAdjacentColumns(first_.result) || !hasAdjacentColumns(last.result) || !blocksAreIndependent(last)) {
    return false;
  }
  Runner runner(*this, last);
  const std::vector<View> operands = runner.operands();
  steps_->emit(operands, std::move(runner));
  return true;
}

bool RowBlocks::blocksAreIndependent(const Product& last) const {
  std::vector<View> written{first_.result, last.result};
  std::vector<View> byRows{first_.result, last.lhs};
  for (const Stage& stage : stages_) {
    written.append_range(std::span(stage.operands).first(stage.stores));
    byRows.append_range(stage.operands);
  }
  const std::array factors{first_.lhs.buffer, first_.rhs.buffer, last.rhs.buffer};
  return std::ranges::all_of(written, [&](const View& target) {
    return !std::ranges::contains(factors, target.buffer) &&
           std::ranges::all_of(byRows, [&](const View& view) {
             return view.buffer != target.buffer || coincide(view, target);
           });
  });
}

std::map<BufferId, View> RowBlocks::keepInBlocks(const Shape& blocks) const {
  std::map<BufferId, View> kept;
  std::set<BufferId> seen;
  const auto store = [&](const View& target, BufferId consumed) {
    if (seen.insert(target.buffer).second && !steps_->isNeededLater(target.buffer)) {
      const auto vacant = kept.find(consumed);
      kept.emplace(target.buffer, vacant != kept.end()
                                      ? vacant->second
                                      : steps_->scratch(Layout::dense(blocks), target.dtype));
    }
  };
  store(first_.result, BufferId::None);
  for (const Stage& stage : stages_) {
    // What is loaded before it is stored comes from outside, and is whole.
    for (const View& source : std::span(stage.operands).subspan(stage.stores)) {
      seen.insert(source.buffer);
    }
    for (const View& target : std::span(stage.operands).first(stage.stores)) {
      store(target, stage.consumesLoad ? stage.operands.back().buffer : BufferId::None);
    }
  }
  return kept;
}

} // namespace graphspec::runtime
