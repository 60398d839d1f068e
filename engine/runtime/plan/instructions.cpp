#include "engine/runtime/plan/instructions.hpp"

#include "engine/ir/op_context.hpp"
#include "engine/runtime/plan/rematerialize.hpp"

#include <set>

namespace graphspec::runtime {
namespace {

class StorageAssigner {
public:
  StorageAssigner(const Graph& graph, LayoutChoice chooseLayout)
      : graph_(graph), chooseLayout_(chooseLayout), views_(graph.tensorIdLimit()) {
    for (size_t slot = 0; slot < graph.anchors().size(); ++slot) {
      anchorSlots_.emplace(graph.anchors()[slot], slot);
    }
  }

  Listing run() && {
    placeSources();
    for (const OpId id : graph_.ops()) {
      place(graph_[id]);
    }
    resolveNesting();
    protectSources();
    computeAnchorsInPlace();
    return {.buffers = std::move(buffers_), .instructions = std::move(code_), .views = std::move(views_)};
  }

private:
  /// A buffer that lies inside another, from an offset in elements.
  struct Nest {
    BufferId outer;
    int64_t offset;
  };

  View& viewOf(TensorId id) { return views_[indexOf(id)]; }

  void placeSources() {
    size_t inputs = 0;
    for (const TensorId id : graph_.tensors()) {
      const Tensor& tensor = graph_[id];
      if (tensor.kind == TensorKind::Activation) {
        continue;
      }
      if (tensor.kind == TensorKind::Input) {
        viewOf(id) = buffers_.add(Home::Input, tensor.type.dtype, Layout::dense(tensor.type.shape));
        buffers_[viewOf(id).buffer].slot = inputs++;
      } else {
        viewOf(id) = tensor.kind == TensorKind::Buffer
                         ? buffers_.add(Home::State, Array::allocate(tensor.type))
                         : buffers_.add(Home::Constant, tensor.value);
      }
      buffers_[viewOf(id).buffer].remote = tensor.remote;
      // A running statistic changes with each batch, so it must be fetched in its own stage.
      const bool isStaged = tensor.kind == TensorKind::Weight && graph_.stages() > 0;
      site_ = {.ipu = graph_.ipuOf(id),
               .stage = isStaged ? tensor.placement.stage.value_or(0) : 0,
               .reach = tensor.remote ? Reach::Remote : Reach::Local};
      viewOf(id).boxed = tensor.type.isDynamic();
      deliver(id);
    }
  }

  void place(const Op& op) {
    site_ = {.ipu = op.ipu(),
             .stage = graph_.stages() > 0 ? op.placement().stage.value_or(0) : 0,
             .reach = op.is("IpuCopy")                              ? Reach::OtherIpu
                      : op.is("RemoteLoad") || op.is("RemoteStore") ? Reach::Remote
                                                                    : Reach::Local,
             .onlyOnUpdates = op.section == Section::Update};
    Instruction instruction{.op = &op, .site = site_};
    instruction.inputs.reserve(op.inputs.size());
    for (const TensorId id : op.inputs) {
      instruction.inputs.push_back(id == TensorId::None || op.def->readsOnlyTypes ? View{} : viewOf(id));
    }
    if (site_.reach == Reach::OtherIpu) {
      placeIpuCopy(instruction);
    } else if (!op.def->isView() || !placeView(instruction)) {
      placeKernel(std::move(instruction));
    }
    // State has a value whether or not its update ran.
    site_.onlyOnUpdates = site_.onlyOnUpdates && !op.def->updatesState;
    for (const TensorId id : op.outputs) {
      deliver(id);
    }
  }

  void placeIpuCopy(const Instruction& instruction) {
    for (size_t index = 0; index < instruction.inputs.size(); ++index) {
      const View& source = instruction.inputs[index];
      const TensorId output = instruction.op->outputs[index];
      viewOf(output) = buffers_.add(Home::Arena, source.dtype, Layout::dense(source.shape()));
      buffers_[viewOf(output).buffer].arrivesOn = graph_.ipuOf(output);
      if (source.elements() > 0) {
        copy(source, viewOf(output), instruction.op);
      }
    }
  }

  void placeKernel(Instruction instruction) {
    const Op& op = *instruction.op;
    std::vector<View>& outputs = instruction.outputs;
    outputs.resize(op.outputs.size());
    for (const auto [input, output] : op.overwrites()) {
      outputs[output] = instruction.inputs[input];
    }
    for (size_t index = 0; index < outputs.size(); ++index) {
      if (!outputs[index]) {
        const TensorType& type = graph_[op.outputs[index]].type;
        outputs[index] = type.isDynamic() ? buffers_.add(Home::State, Array::allocate(type))
                                          : buffers_.add(Home::Arena, type.dtype,
                                                         chooseLayout_(graph_, instruction, type.shape));
        outputs[index].boxed = type.isDynamic();
      }
      viewOf(op.outputs[index]) = outputs[index];
    }
    if (std::ranges::any_of(outputs,
                            [](const View& output) { return output.elements() > 0 || output.boxed; })) {
      code_.push_back(std::move(instruction));
    }
  }

  /// Turns a view op into aliases and copies. False if it has elements of its own, like padding.
  bool placeView(Instruction& instruction) {
    const Op& op = *instruction.op;
    std::vector<std::vector<Transfer>> blocks(op.outputs.size());
    int64_t uncovered = 0;
    for (const TensorId id : op.outputs) {
      uncovered += graph_[id].type.elements();
    }
    for (Transfer& transfer : op.def->transfers({graph_, op})) {
      if (const int64_t elements = transfer.to.elements(); elements > 0) {
        uncovered -= elements;
        blocks[transfer.output].push_back(std::move(transfer));
      }
    }
    if (uncovered > 0) {
      return false;
    }
    for (size_t index = 0; index < blocks.size(); ++index) {
      viewOf(op.outputs[index]) = assemble(instruction, graph_[op.outputs[index]].type, blocks[index]);
    }
    return true;
  }

  View assemble(Instruction& instruction, const TensorType& type, std::span<const Transfer> blocks) {
    const Op& op = *instruction.op;
    std::vector<View>& inputs = instruction.inputs;
    if (op.isAlias() && blocks.size() == 1) {
      const View source = select(op, inputs[blocks[0].input], blocks[0].from);
      if (std::optional<View> alias = source.reshaped(type.shape)) {
        return *std::move(alias);
      }
    }
    Layout layout = chooseLayout_(graph_, instruction, type.shape);
    if (!std::ranges::all_of(blocks, [&](const Transfer& block) { return !!layout.compose(block.to); })) {
      layout = Layout::dense(type.shape);
    }
    View output = buffers_.add(Home::Arena, type.dtype, std::move(layout));
    for (const Transfer& block : blocks) {
      View source = select(op, inputs[block.input], block.from);
      View target = output.with(*output.layout.compose(block.to));
      if (op.isAlias() && canNest(source, target)) {
        nests_.emplace(source.buffer, Nest{.outer = target.buffer, .offset = target.layout.offset});
      } else {
        copy(std::move(source), std::move(target), &op);
      }
    }
    return output;
  }

  /// A block of `input`, which is first replaced by a dense copy if strides cannot express the block.
  View select(const Op& op, View& input, const Layout& block) {
    if (std::optional<Layout> layout = input.layout.compose(block)) {
      return input.with(*std::move(layout));
    }
    const View dense = buffers_.add(Home::Arena, input.dtype, Layout::dense(input.shape()));
    copy(std::exchange(input, dense), dense, &op);
    return dense.with(block);
  }

  [[nodiscard]] bool canNest(const View& source, const View& target) const {
    return buffers_[source.buffer].home == Home::Arena && !buffers_[source.buffer].arrivesOn &&
           buffers_.isWhole(source) && target.layout.isContiguous() && !nests_.contains(source.buffer);
  }

  void copy(View from, View to, const Op* origin) {
    code_.push_back({nullptr, {std::move(from)}, {std::move(to)}, site_, origin});
  }

  void deliver(TensorId id) {
    const TensorType& type = graph_[id].type;
    if (!graph_[id].anchored || (type.elements() == 0 && !type.isDynamic())) {
      return;
    }
    for (auto [entry, end] = anchorSlots_.equal_range(id); entry != end; ++entry) {
      const View target = buffers_.add(Home::Anchor, type.dtype, Layout::dense(type.shape));
      buffers_[target.buffer].slot = entry->second;
      deliveries_.insert(target.buffer);
      copy(viewOf(id), target, nullptr);
    }
  }

  template <typename Visit> void forEachOperand(const Visit& visit) {
    for (Instruction& instruction : code_) {
      std::ranges::for_each(instruction.inputs, visit);
      std::ranges::for_each(instruction.outputs, visit);
    }
  }

  /// Restates the views of nested buffers as views of the outermost one.
  void resolveNesting() {
    // An outer buffer is younger than those inside it, so going backwards finds it resolved.
    for (auto inner = nests_.rbegin(); inner != nests_.rend(); ++inner) {
      if (const auto outer = nests_.find(inner->second.outer); outer != nests_.end()) {
        inner->second = {.outer = outer->second.outer, .offset = outer->second.offset + inner->second.offset};
      }
    }
    forEachOperand([&](View& view) {
      if (const auto nest = nests_.find(view.buffer); nest != nests_.end()) {
        view.buffer = nest->second.outer;
        view.layout.offset += nest->second.offset;
      }
    });
  }

  /// Whatever is written must be ours: state is cloned once, and anything else for each batch.
  void protectSources() {
    std::vector<bool> written(buffers_.size());
    for (const Instruction& instruction : code_) {
      for (const View& output : instruction.outputs) {
        written[std::to_underlying(output.buffer)] = true;
      }
    }
    std::map<BufferId, Instruction> copies;
    for (const TensorId id : graph_.tensors()) {
      const TensorKind kind = graph_[id].kind;
      const View& view = viewOf(id);
      if (kind == TensorKind::Activation || kind == TensorKind::Buffer ||
          !written[std::to_underlying(view.buffer)]) {
        continue;
      }
      if (kind == TensorKind::Weight || kind == TensorKind::OptimizerState) {
        buffers_[view.buffer].home = Home::State;
        buffers_[view.buffer].value = graph_[id].value.clone();
        continue;
      }
      const View original = buffers_.add(Home::Scratch, view.dtype, view.layout);
      std::swap(buffers_[original.buffer], buffers_[view.buffer]);
      copies.emplace(view.buffer, Instruction{.inputs = {original}, .outputs = {view}});
    }
    insertBeforeFirstReads(std::move(copies));
  }

  /// There a copy can fuse with its reader, and then often need not be stored at all.
  void insertBeforeFirstReads(std::map<BufferId, Instruction> copies) {
    if (copies.empty()) {
      return;
    }
    for (Instruction& instruction : std::exchange(code_, {})) {
      for (const View& input : instruction.inputs) {
        if (auto entry = copies.extract(input.buffer)) {
          entry.mapped().site = {.ipu = instruction.site.ipu, .stage = instruction.site.stage};
          code_.push_back(std::move(entry.mapped()));
        }
      }
      code_.push_back(std::move(instruction));
    }
  }

  /// A buffer that is delivered whole, and not changed afterwards, can be the caller's array.
  void computeAnchorsInPlace() {
    std::vector<bool> writtenLater(buffers_.size());
    for (size_t index = code_.size(); index-- > 0;) {
      Instruction& instruction = code_[index];
      if (deliveries_.contains(instruction.outputs[0].buffer)) {
        const View& source = instruction.inputs[0];
        if (buffers_[source.buffer].home == Home::Arena && !buffers_[source.buffer].arrivesOn &&
            buffers_.isWhole(source) && !writtenLater[std::to_underlying(source.buffer)]) {
          buffers_[source.buffer] = buffers_[instruction.outputs[0].buffer];
          instruction.outputs.clear();
        }
      }
      for (const View& output : instruction.outputs) {
        writtenLater[std::to_underlying(output.buffer)] = true;
      }
    }
    std::erase_if(code_, [](const Instruction& instruction) { return instruction.outputs.empty(); });
  }

  const Graph& graph_;
  LayoutChoice chooseLayout_;
  Buffers buffers_;
  std::vector<Instruction> code_;
  std::vector<View> views_;
  std::map<BufferId, Nest> nests_;
  std::multimap<TensorId, size_t> anchorSlots_;
  /// The targets of the copies that deliver anchors.
  std::set<BufferId> deliveries_;
  /// Of the op that is being placed.
  Site site_;
};

} // namespace

std::string_view Instruction::type() const {
  constexpr std::array builtIn{onnxDomain, graphcoreDomain, graphspecDomain};
  return op != nullptr && !op->def->deferral && std::ranges::contains(builtIn, op->def->domain)
             ? op->def->name
             : "";
}

Listing assignStorage(const Graph& graph, LayoutChoice chooseLayout) {
  Listing listing = StorageAssigner(graph, chooseLayout).run();
  rematerialize(listing);
  return listing;
}

} // namespace graphspec::runtime
