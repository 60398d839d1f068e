#pragma once

#include "engine/ir/name_index.hpp"
#include "engine/ir/op.hpp"
#include "engine/ir/op_def.hpp"
#include "engine/options/device.hpp"
#include "engine/support/stable_vector.hpp"

#include <span>
#include <string>
#include <unordered_map>
#include <vector>

namespace graphspec {

class TileMap;

enum class TensorKind : uint8_t {
  /// Streamed from the host for each batch.
  Input,
  Constant,
  Weight,
  /// Kept between batches like a weight, but made by the compiler: momenta and accumulators.
  OptimizerState,
  /// Kept between batches too, but with no first value and never saved: a stash, or remote space.
  Buffer,
  /// Produced by an op.
  Activation,
};

[[nodiscard]] std::string_view toString(TensorKind kind);

/// A value. Each is defined once; an op that overwrites one defines another in its storage.
struct Tensor {
  TensorId id = TensorId::None;
  std::string name;
  TensorType type;
  TensorKind kind = TensorKind::Activation;
  /// Of a constant, or the first value of a weight or optimizer state. An input has one if the
  /// program is specialised to it.
  Array value;
  OpId producer = OpId::None;
  /// One entry for each use, in no particular order.
  std::vector<OpId> readers;
  /// Returned to the host.
  bool anchored = false;
  /// Autodiff will look for it by name, so it must keep its meaning until then.
  bool pinned = false;
  /// Import read the value to decide a shape.
  bool decidesShape = false;
  /// The value was computed by this pass; empty if it came with the model.
  std::string_view computedBy;

  /// Of a tensor that no op produces: that of its first reader. See `Graph::ipuOf`.
  Placement placement;
  /// It lives off the chips, where only RemoteLoad and RemoteStore reach it.
  bool remote = false;

  /// Whether a rewrite must leave the tensor in the graph, whoever reads it.
  [[nodiscard]] bool isObserved() const { return anchored || pinned; }
  [[nodiscard]] bool isUnused() const { return readers.empty() && !isObserved(); }
};

/// An op to add. Its outputs' types are inferred.
struct OpRequest {
  std::string name;
  const OpDef* def = nullptr;
  std::vector<TensorId> inputs;
  Attributes attributes;
  /// The names of the outputs.
  Strings outputs;
  Annotations annotations;
  Section section = Section::Forward;
};

/// Why an op is no longer in the graph.
struct Removal {
  std::string name;
  const OpDef* def;
  std::string_view pass;
};

/// The program for one batch: a list of ops in which every producer precedes its readers. The
/// list is in source order until the `schedule` pass makes it the order of execution.
/// References to ops and tensors stay valid while the graph changes.
class Graph {
public:
  explicit Graph(const OpRegistry& registry) : registry_(&registry) {}

  [[nodiscard]] const OpRegistry& registry() const { return *registry_; }

  [[nodiscard]] const Op& operator[](OpId id) const { return ops_[indexOf(id)].op; }
  [[nodiscard]] const Tensor& operator[](TensorId id) const { return tensors_[indexOf(id)].tensor; }
  [[nodiscard]] bool contains(OpId id) const { return links_[indexOf(id)].alive; }
  [[nodiscard]] bool contains(TensorId id) const { return tensorsAlive_[indexOf(id)]; }
  /// Above every id so far, for sizing tables.
  [[nodiscard]] size_t opIdLimit() const { return ops_.size(); }
  [[nodiscard]] size_t tensorIdLimit() const { return tensors_.size(); }

  /// A copy of the list, so the graph may change while it is walked.
  [[nodiscard]] std::vector<OpId> ops() const;
  /// The op after `id` in the list, or `OpId::None`.
  [[nodiscard]] OpId next(OpId id) const { return links_[indexOf(id)].next; }
  /// By id.
  [[nodiscard]] std::vector<TensorId> tensors() const;
  [[nodiscard]] std::vector<TensorId> tensors(TensorKind kind) const;
  /// In the order that they were asked for.
  [[nodiscard]] const std::vector<TensorId>& anchors() const { return anchors_; }
  [[nodiscard]] const std::vector<Removal>& removals() const { return removals_; }
  /// False if no op has ever had a subgraph, which spares a search for one.
  [[nodiscard]] bool mayHaveSubgraphs() const { return mayHaveSubgraphs_; }

  /// `None` if there is none. Ops and tensors have separate names.
  [[nodiscard]] OpId findOp(const std::string& name) const;
  [[nodiscard]] TensorId findTensor(const std::string& name) const;
  /// Null for a tensor that no op produces.
  [[nodiscard]] const Op* producerOf(TensorId id) const;
  /// `base`, with a number after it if an op or tensor ever had that name.
  [[nodiscard]] std::string freshName(const std::string& base);

  [[nodiscard]] const Device& device() const { return device_; }
  /// How many pipeline stages there are, backward ones included; 0 if it is not pipelined.
  [[nodiscard]] int64_t stages() const { return stages_; }
  /// The IPU that holds the tensor.
  [[nodiscard]] int64_t ipuOf(TensorId id) const;
  /// Null until the `tile_map` pass.
  [[nodiscard]] const TileMap* tileMap() const { return tileMap_.get(); }

  /// Changes are credited to this pass from now on.
  void beginPass(std::string_view name) { pass_ = name; }
  /// Grows with every change.
  [[nodiscard]] uint64_t revision() const { return revision_; }

  /// Adds a tensor that no op produces.
  TensorId addInput(std::string name, TensorType type);
  TensorId addValue(std::string name, TensorKind kind, Array value);
  TensorId addBuffer(std::string name, TensorType type);
  /// Adds an op ahead of `before`, or at the end. Fills in default attributes and checks the op
  /// against its definition.
  OpId addOp(OpRequest request, OpId before = OpId::None);

  void setInput(OpId id, size_t index, TensorId input);
  /// Gives an op another type, inputs and attributes. Its outputs must keep their types.
  void redefine(OpId id, const OpDef& def, std::vector<TensorId> inputs, Attributes attributes);
  void setAttribute(OpId id, std::string_view name, Attribute value);
  /// Points every reader of `from` at `to`.
  void replaceUses(TensorId from, TensorId to);
  /// Removes an op with one result in favour of `result`, an unread tensor that takes over the
  /// old one's name, readers and observers.
  void replaceOp(OpId id, TensorId result);
  /// The same, with a distinct tensor for each output. Those may have readers.
  void replaceOp(OpId id, std::span<const TensorId> results);
  /// A new op takes the name of an op that this pass has just erased, and counts as a change to it.
  void succeed(OpId id, const Op& erased);
  /// Removes an op and makes constants of its outputs.
  void foldOp(OpId id, std::span<const Array> values);
  /// Removes an op and its outputs, which nothing may read.
  void eraseOp(OpId id);
  void eraseTensor(TensorId id);
  void rename(TensorId id, std::string name);

  void anchor(TensorId id);
  void setPinned(TensorId id, bool pinned);
  /// Replaces the value of a constant, or the first one of a weight or optimizer state.
  void setValue(TensorId id, Array value);
  void makeConstant(TensorId input, Array value);
  /// For what owns definitions that the graph's ops point to.
  void keepAlive(std::shared_ptr<const void> owner) { owners_.push_back(std::move(owner)); }
  /// Notes that `value`, the tensor's own, decided a shape.
  void markDecidesShape(TensorId id, const Array& value);
  void annotate(OpId id, Annotations annotations);
  void place(OpId id, const Placement& placement);
  void place(TensorId id, const Placement& placement);
  void setRemote(TensorId id) { change(id).remote = true; }
  void setDevice(const Device& device) { device_ = device; }
  void setStages(int64_t stages) { stages_ = stages; }
  void setTileMap(std::shared_ptr<const TileMap> map);
  void setInPlace(OpId id, size_t input);
  /// Takes back a trial, and with it the credit for a change: `changedBy` is the op's earlier one.
  void undoInPlace(OpId id, std::string_view changedBy);
  void addConstraint(OpId first, OpId second);
  /// Takes a permutation of `ops()`.
  void reorder(std::span<const OpId> order);

private:
  /// Apart from the op, so that listing the ops touches little memory.
  struct Link {
    OpId previous = OpId::None;
    OpId next = OpId::None;
    bool alive = true;
  };
  struct OpSlot {
    Op op;
    /// For each input, where the op stands among that tensor's readers.
    std::vector<uint32_t> usePositions;
  };
  struct TensorSlot {
    Tensor tensor;
    /// For each reader, which of its inputs this tensor is.
    std::vector<uint32_t> useInputs;
  };

  Op& change(OpId id);
  Tensor& change(TensorId id);
  TensorId addTensor(Tensor tensor);
  void noteSubgraphs(const Op& op);
  void link(OpId id, OpId before);
  void addUse(OpId id, size_t input);
  void dropUse(OpId id, size_t input);
  void addUses(OpId id);
  void dropUses(OpId id);
  void detach(OpId id);

  const OpRegistry* registry_;
  StableVector<OpSlot> ops_;
  std::vector<Link> links_;
  StableVector<TensorSlot> tensors_;
  std::vector<bool> tensorsAlive_;
  OpId first_ = OpId::None;
  OpId last_ = OpId::None;
  /// A name stays here when its owner is erased.
  NameIndex<OpId> opNames_;
  NameIndex<TensorId> tensorNames_;
  std::unordered_map<std::string, size_t> nameCounts_;
  std::vector<TensorId> anchors_;
  std::vector<Removal> removals_;
  std::vector<std::shared_ptr<const void>> owners_;
  Device device_;
  int64_t stages_ = 0;
  std::shared_ptr<const TileMap> tileMap_;
  std::string_view pass_ = "import";
  uint64_t revision_ = 0;
  bool mayHaveSubgraphs_ = false;
};

} // namespace graphspec
