#include "engine/device/tile_map.hpp"

#include "engine/ir/op_context.hpp"
#include "engine/passes/passes.hpp"
#include "engine/passes/tiles/gradient_origins.hpp"
#include "engine/passes/tiles/spreader.hpp"

// First the operands of products choose the layouts of the tensors that they view. Then each op
// maps its outputs, and any input that is still free.
namespace graphspec::passes {
namespace {

/// The op wants this input in blocks of a matrix, whose columns are the axes from the result on.
std::optional<size_t> preferredColumnAxis(const OpContext& op, size_t input) {
  // The ranks of a deferred op's operands are not checked until it runs.
  const size_t rank = op.inputType(input).rank();
  if ((op.op().is("MatMul") || op.op().is("Gemm")) && rank > 0) {
    return rank - 1;
  }
  if ((op.op().is("Conv") || op.op().is("ConvTranspose")) && rank > 2) {
    return input == 0 ? 2 : 1; // Channels by pixels, and filters by their elements.
  }
  return std::nullopt;
}

class TileMapper {
public:
  TileMapper(const Graph& graph, const Options& options, const Gate& gate)
      : graph_(graph), options_(options), gate_(gate), map_(graph), spreader_(graph.device()),
        forward_(findForwardTensors(graph)), untraced_(graph.tensorIdLimit()) {}

  TileMap run() && {
    const std::vector<OpId> ops = graph_.ops();
    for (const OpId id : ops) {
      applyPreferences(graph_[id]);
    }
    // A gradient may be scheduled before the tensor whose mapping it takes.
    std::vector<bool> waits(graph_.opIdLimit());
    for (const OpId id : ops) {
      const Op& op = graph_[id];
      waits[indexOf(id)] =
          op.section != Section::Forward || std::ranges::any_of(op.inputs, [&](TensorId input) {
            return input != TensorId::None && !isSource(input) && waits[indexOf(graph_[input].producer)];
          });
    }
    for (const bool late : {false, true}) {
      for (const OpId id : ops) {
        if (waits[indexOf(id)] == late) {
          mapOp(graph_[id]);
        }
      }
    }
    for (const TensorId id : graph_.tensors()) {
      if (isFree(id)) {
        assignSpread(id);
      }
    }
    return std::move(map_);
  }

private:
  [[nodiscard]] const TensorType& typeOf(TensorId id) const { return graph_[id].type; }
  [[nodiscard]] bool isMapped(TensorId id) const { return map_[id] != MappingId::None; }
  [[nodiscard]] bool isFree(TensorId id) const {
    return id != TensorId::None && !isMapped(id) && livesOnTiles(graph_[id]);
  }
  /// Whether it comes from off the chip, and so can arrive in any layout.
  [[nodiscard]] bool isSource(TensorId id) const {
    const Op* producer = graph_.producerOf(id);
    return producer == nullptr || producer->is("RemoteLoad");
  }
  [[nodiscard]] bool leadsToFreeSource(TensorId id) const {
    return isFree(id) && typeOf(id).elements() > 0 && (isSource(id) || untraced_[indexOf(id)]);
  }

  /// `origin` says where the mapping comes from, for a remark.
  template <typename... Args>
  void assign(TensorId id, MappingId mapping, fmt::format_string<Args...> origin, Args&&... arguments) {
    map_.set(id, mapping);
    if (gate_.wantsRemarks()) {
      gate_.report(Remark::Kind::Mapped, "tile_map", graph_[id].name,
                   fmt::format(origin, std::forward<Args>(arguments)...));
    }
  }

  void assignSpread(TensorId id) { assign(id, spread(id), "spread evenly, as no other tensor decides it"); }

  MappingId spread(TensorId id) {
    return typeOf(id).elements() == 0 ? map_.mappings.add(Patchwork{})
                                      : map_.mappings.add(spreader_.linear(typeOf(id), graph_.ipuOf(id)));
  }

  MappingId broadcast(TensorId from, TensorId to) {
    return typeOf(from).elements() == typeOf(to).elements()
               ? map_[from]
               : map_.mappings.view(map_[from],
                                    Layout::dense(typeOf(from).shape).broadcastTo(typeOf(to).shape));
  }

  void applyPreferences(const Op& op) {
    if (op.def->isView() &&
        std::ranges::any_of(op.inputs, [&](TensorId id) { return leadsToFreeSource(id); })) {
      for (const TensorId output : op.outputs) {
        untraced_[indexOf(output)] = true;
      }
    }
    if (op.is("Call")) {
      applyPreferencesOfBody(op, *op.attributes.graph("body"));
    }
    for (size_t index = 0; index < std::min<size_t>(op.inputs.size(), 2); ++index) {
      const TensorId operand = op.inputs[index];
      if (const auto axis =
              leadsToFreeSource(operand) ? preferredColumnAxis({graph_, op}, index) : std::nullopt) {
        traceBack(op, operand,
                  map_.mappings.add(spreader_.blocks(typeOf(operand), *axis, graph_.ipuOf(operand))));
      }
    }
  }

  void applyPreferencesOfBody(const Op& call, const Graph& body) {
    const TileMap& inner = tileMapOf(body);
    const auto [ids, isNew] = bodyMappings_.try_emplace(&body);
    if (isNew) {
      ids->second = map_.mappings.addAll(inner.mappings);
    }
    for (size_t index = 0; const TensorId parameter : body.tensors(TensorKind::Input)) {
      if (inner.preferred.contains(parameter)) {
        traceBack(call, call.inputs[index], ids->second[std::to_underlying(inner[parameter])]);
      }
      ++index;
    }
  }

  /// Maps the free sources that `operand` views so that it will have the wanted mapping.
  void traceBack(const Op& product, TensorId operand, MappingId wanted) {
    for (std::vector<std::pair<TensorId, MappingId>> pending{{operand, wanted}}; !pending.empty();) {
      const auto [id, mapping] = pending.back();
      pending.pop_back();
      if (!leadsToFreeSource(id)) {
        continue;
      }
      if (isSource(id)) {
        assign(id, mapping, "chosen so that {} gets {} in blocks", product.name, graph_[operand].name);
        map_.preferred.insert(id);
        continue;
      }
      untraced_[indexOf(id)] = false;
      const Op& view = *graph_.producerOf(id);
      const std::vector<Transfer> blocks = view.def->transfers({graph_, view});
      // In reverse, so that the first block of an input is the first to be traced.
      for (size_t index = blocks.size(); index-- > 0;) {
        const TensorId input = view.inputs[blocks[index].input];
        if (view.outputs[blocks[index].output] == id && leadsToFreeSource(input)) {
          pending.emplace_back(input, carriedBack(blocks[index], mapping, input));
        }
      }
    }
  }

  /// An element that the block repeats goes by its first use. Those that it leaves out are spread.
  MappingId carriedBack(Transfer block, MappingId mapping, TensorId input) {
    for (size_t axis = 0; axis < block.from.shape.size(); ++axis) {
      if (block.from.strides[axis] == 0) {
        block.from.shape[axis] = block.to.shape[axis] = 1;
      }
    }
    const int64_t elements = typeOf(input).elements();
    const MappingId background = block.from.elements() < elements ? spread(input) : MappingId::None;
    return map_.mappings.add(Patchwork{.elements = elements,
                                       .pieces = {{mapping, std::move(block.to), std::move(block.from)}},
                                       .background = background});
  }

  void mapOp(const Op& op) {
    if (op.is("RemoteLoad")) {
      return; // Its reader decides.
    }
    for (size_t index = op.def->updatesState ? op.outputs.size() : 0; index < op.inputs.size(); ++index) {
      if (isFree(op.inputs[index])) {
        assignSpread(op.inputs[index]);
      }
    }
    for (const auto [input, output] : op.overwrites()) {
      if (isFree(op.inputs[input])) {
        mapState(op, op.inputs[input]);
      }
      assign(op.outputs[output], map_[op.inputs[input]], "that of {}, which {} overwrites",
             graph_[op.inputs[input]].name, op.name);
    }
    if (op.def->isView() && std::ranges::all_of(op.inputs, [&](TensorId id) { return isMapped(id); })) {
      mapView(op);
    }
    for (size_t index = 0; index < op.outputs.size(); ++index) {
      if (isFree(op.outputs[index])) {
        mapResult(op, index);
      }
    }
  }

  /// Optimizer state lies beside its weight or gradient, and each slot of a stash beside its tensor.
  void mapState(const Op& update, TensorId state) {
    const auto peer = std::ranges::find_if(update.inputs, [&](TensorId input) {
      return isMapped(input) && (update.is("Stash") || typeOf(input).shape == typeOf(state).shape);
    });
    if (peer == update.inputs.end()) {
      assignSpread(state);
    } else {
      assign(state, broadcast(*peer, state), "beside {}, with which {} updates it", graph_[*peer].name,
             update.name);
    }
  }

  void mapView(const Op& op) {
    if (options_.padLayout && isSliceGradient(graph_, op)) {
      return; // It is mapped as any other gradient is.
    }
    std::vector<Patchwork> outputs(op.outputs.size());
    for (Transfer& block : op.def->transfers({graph_, op})) {
      outputs[block.output].elements += block.to.elements();
      outputs[block.output].pieces.push_back(
          {map_[op.inputs[block.input]], std::move(block.from), std::move(block.to)});
    }
    for (size_t index = 0; index < outputs.size(); ++index) {
      const TensorId output = op.outputs[index];
      if (outputs[index].elements == typeOf(output).elements()) {
        assign(output, map_.mappings.add(std::move(outputs[index])),
               "{} is a view, so each element stays where it is in {}", op.name,
               op.inputs.size() == 1 ? std::string_view(graph_[op.inputs[0]].name) : "the inputs");
      } else if (outputs[index].elements > 0 && op.is("Pad")) {
        assign(output, padded(op, outputs[index].pieces[0]),
               "that of {}, with the padding beside the nearest element", graph_[op.inputs[0]].name);
      }
    }
  }

  /// Grows the elements that a Pad keeps, axis by axis, so that padding sits with the nearest of them.
  MappingId padded(const Op& pad, const Piece& kept) {
    MappingId mapping = map_.mappings.view(kept.source, kept.from);
    Shape shape = kept.from.shape;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      const Layout from = Layout::dense(shape);
      const int64_t count = std::exchange(shape[axis], typeOf(pad.outputs[0]).shape[axis]);
      const Layout to = Layout::dense(shape);
      const int64_t before = std::max<int64_t>(pad.attributes.ints("pads")[axis], 0);
      const auto edge = [&](int64_t nearest, int64_t start, int64_t width) {
        return Piece{mapping, from.sliced(axis, nearest, width, 0), to.sliced(axis, start, width)};
      };
      mapping = map_.mappings.add(
          Patchwork{.elements = to.elements(),
                    .pieces = {edge(0, 0, before),
                               {mapping, from, to.sliced(axis, before, count)},
                               edge(count - 1, before + count, shape[axis] - before - count)}});
    }
    return mapping;
  }

  void mapResult(const Op& op, size_t index) {
    const TensorId output = op.outputs[index];
    const TensorId forward = forward_[indexOf(output)];
    if (op.is("IpuCopy") && isMapped(op.inputs[index])) {
      assign(output, map_[op.inputs[index]], "that of {}, which it copies", graph_[op.inputs[index]].name);
    } else if (op.is("Restore")) {
      assign(output, map_.mappings.view(map_[op.inputs[0]], Layout::dense(typeOf(output).shape)),
             "that of a slot of {}", graph_[op.inputs[0]].name);
    } else if (isMapped(forward)) {
      assign(output, map_[forward], "that of {}, whose gradient it is or adds to", graph_[forward].name);
    } else if (const TensorId largest = op.def->elementwise ? largestInput(op) : TensorId::None;
               isMapped(largest)) {
      assign(output, broadcast(largest, output), "that of {}, the largest input of {}", graph_[largest].name,
             op.name);
    } else {
      assignSpread(output);
    }
  }

  /// Of inputs that are equally large, the first that is no broadcast.
  [[nodiscard]] TensorId largestInput(const Op& op) const {
    return std::ranges::max(op.inputs, {}, [&](TensorId id) {
      return isMapped(id) ? std::pair(typeOf(id).elements(), !map_.mappings.repeats(map_[id]))
                          : std::pair(int64_t{-1}, false);
    });
  }

  const Graph& graph_;
  const Options& options_;
  const Gate& gate_;
  TileMap map_;
  Spreader spreader_;
  std::vector<TensorId> forward_;
  /// By tensor: it is a view of a source, and no preference has been traced through it.
  std::vector<bool> untraced_;
  /// The ids that the mappings of a body have here.
  std::unordered_map<const Graph*, std::vector<MappingId>> bodyMappings_;
};

} // namespace

void mapTiles(PassContext& context) {
  context.graph.setTileMap(
      std::make_shared<const TileMap>(TileMapper(context.graph, context.options(), context.gate).run()));
}

} // namespace graphspec::passes
