// Training unrolls Loop, Scan and SequenceMap. Each iteration is imported for its own shapes and
// its own constant counter, and autodiff then meets only ordinary ops.

#include "engine/ir/reverse_sweep.hpp"
#include "engine/ir/subgraph.hpp"
#include "engine/onnx/scope.hpp"
#include "engine/ops/control_flow.hpp"

#include <ranges>
#include <unordered_set>

namespace graphspec {
namespace {

class Unroller {
public:
  using Tensors = std::vector<TensorId>;

  Unroller(ImportScope& scope, const DecodedGraph& body, const Op& op)
      : scope_(scope), graph_(scope.graph()), body_(body), op_(op), firstOp_(graph_.opIdLimit()),
        inputs_(op.inputs.begin(), op.inputs.end() - op.attributes.integer("captures")),
        builder_(graph_, op.name, {}, Section::Forward, OpId::None) {}

  /// The op's outputs, unless it cannot be unrolled.
  std::optional<Tensors> run() {
    return op_.is("Loop") ? unrollLoop() : op_.is("Scan") ? unrollScan() : unrollSequenceMap();
  }

private:
  std::optional<Tensors> unrollLoop() {
    inputs_.resize(std::max<size_t>(inputs_.size(), 2), TensorId::None);
    const std::optional<int64_t> limit =
        inputs_[0] == TensorId::None ? std::numeric_limits<int64_t>::max() : countOf(inputs_[0]);
    if (!limit || (op_.attributes.has("trips") && !mayFit(*limit))) {
      return std::nullopt;
    }
    const std::vector<TensorType> parameters = parameterTypes(*op_.attributes.graph("body"));
    const bool mayStop = inputs_[1] != TensorId::None;
    TensorId condition = mayStop ? inputs_[1] : builder_.constant(Array::filled(parameters[1], 1));
    Tensors carried(inputs_.begin() + 2, inputs_.end());
    for (int64_t iteration = 0; iteration < *limit; ++iteration) {
      const TensorType& type = graph_[condition].type;
      const std::optional<int64_t> holds = mayStop ? countOf(condition) : 1;
      if (!holds || type.dtype != DType::Bool || type.elements() != 1) {
        return std::nullopt;
      }
      if (*holds == 0) {
        break;
      }
      Tensors arguments{builder_.constant(Array::of(parameters[0].shape, Ints{iteration}), "Iteration"),
                        builder_.reshape(condition, parameters[1].shape)};
      arguments.append_range(carried);
      const std::optional<Tensors> results = iterate(arguments);
      if (!results) {
        return std::nullopt;
      }
      condition = results->front();
      collect(std::span(*results).subspan(1), carried);
    }
    return withScanned(std::move(carried));
  }

  std::optional<Tensors> unrollScan() {
    const auto scanned = static_cast<size_t>(op_.attributes.integer("num_scan_inputs"));
    Tensors carried(inputs_.begin(), inputs_.end() - static_cast<ptrdiff_t>(scanned));
    std::vector<Tensors> entries;
    for (size_t index = 0; index < scanned; ++index) {
      const Tensor& whole = graph_[inputs_[carried.size() + index]];
      const int64_t axis = setting("scan_input_axes", index);
      if (whole.type.isDynamic() || !mayFit(whole.type.shape[resolveAxis(axis, whole.type.rank())])) {
        return std::nullopt;
      }
      entries.push_back(unstack(whole, axis));
      if (setting("scan_input_directions", index) == 1) {
        std::ranges::reverse(entries.back());
      }
    }
    for (size_t step = 0; step < entries[0].size(); ++step) {
      Tensors arguments = carried;
      arguments.append_range(entries |
                             std::views::transform([&](const Tensors& steps) { return steps[step]; }));
      const std::optional<Tensors> results = iterate(arguments);
      if (!results) {
        return std::nullopt;
      }
      collect(*results, carried);
    }
    return withScanned(std::move(carried));
  }

  std::optional<Tensors> unrollSequenceMap() {
    std::vector<Tensors> calls;
    for (const TensorId input : inputs_) {
      const bool mapped = graph_[input].type.isDynamic();
      const StaticSequences::Contents* contents = mapped ? scope_.staticSequences().find(input) : nullptr;
      if (contents != nullptr && calls.empty()) {
        calls.resize(contents->entries.size());
      }
      if (calls.empty() || (mapped && (contents == nullptr || contents->entries.size() != calls.size()))) {
        return std::nullopt;
      }
      for (size_t index = 0; index < calls.size(); ++index) {
        calls[index].push_back(mapped ? contents->entries[index].build(builder_) : input);
      }
    }
    Tensors outputs;
    for (const Tensors& arguments : calls) {
      const std::optional<Tensors> results = iterate(arguments);
      if (!results) {
        return std::nullopt;
      }
      collect(*results, outputs);
    }
    outputs.append_range(scanned_ | std::views::transform([&](const Tensors& entries) {
                           return builder_.add("SequenceConstruct", entries);
                         }));
    return outputs;
  }

  /// The value of a trip count or a condition, if constants and given integers decide it. The
  /// program is then specialised to those.
  std::optional<int64_t> countOf(TensorId id) {
    StaticValues& values = scope_.staticValues();
    if (!values.isAvailable(id) || graph_[id].type.elements() != 1) {
      return std::nullopt;
    }
    for (Tensors pending{id}; !pending.empty();) {
      const TensorId at = pending.back();
      pending.pop_back();
      if (at == TensorId::None || values.settled(at) == Settled::ByModel || !counters_.insert(at).second) {
        continue;
      }
      if (const Op* producer = graph_.producerOf(at)) {
        pending.append_range(producer->inputs);
      } else if (isFloat(graph_[at].type.dtype)) {
        return std::nullopt;
      }
    }
    return (values.settled(id) == Settled::ByModel ? values.valueOf(id) : values.require(id)).toInts()[0];
  }

  [[nodiscard]] int64_t setting(std::string_view name, size_t index) const {
    return op_.attributes.has(name) ? op_.attributes.ints(name)[index] : 0;
  }

  [[nodiscard]] bool mayFit(int64_t iterations) const {
    return iterations <= maxUnrolledOps / std::max<int64_t>(std::ssize(body_.nodes), 1);
  }

  /// One Split, whose gradient is one Concat.
  Tensors unstack(const Tensor& whole, int64_t axis) {
    const auto length = static_cast<size_t>(whole.type.shape[resolveAxis(axis, whole.type.rank())]);
    if (length == 0) {
      return {};
    }
    Tensors entries =
        builder_.addMany("Split", "Split", {whole.id}, {{"axis", axis}, {"split", Ints(length, 1)}}, length);
    for (TensorId& entry : entries) {
      entry = builder_.add("Squeeze", {entry}, {{"axes", Ints{axis}}});
    }
    return entries;
  }

  std::optional<Tensors> iterate(const Tensors& arguments) {
    Tensors results = scope_.importInline(body_, arguments);
    const bool fits =
        mayFit(++iterations_) && std::cmp_less_equal(graph_.opIdLimit() - firstOp_, maxUnrolledOps);
    return fits ? std::optional(std::move(results)) : std::nullopt;
  }

  /// The first results are the next carried values, and the others are scanned.
  void collect(std::span<const TensorId> results, Tensors& carried) {
    std::ranges::copy(results.first(carried.size()), carried.begin());
    scanned_.resize(results.size() - carried.size());
    for (size_t index = 0; index < scanned_.size(); ++index) {
      scanned_[index].push_back(results[carried.size() + index]);
    }
  }

  std::optional<Tensors> withScanned(Tensors outputs) {
    scanned_.resize(std::max(op_.outputs.size(), outputs.size()) - outputs.size());
    for (size_t index = 0; index < scanned_.size(); ++index) {
      const TensorId stacked = stack(index);
      if (stacked == TensorId::None) {
        return std::nullopt;
      }
      outputs.push_back(stacked);
    }
    return outputs;
  }

  TensorId stack(size_t index) {
    Tensors& entries = scanned_[index];
    if (entries.empty()) {
      return builder_.constant(Array::zeros(ops::inferEmptyScanOutput({graph_, op_}, index)));
    }
    const TensorType& type = graph_[entries[0]].type;
    if (type.isDynamic() ||
        std::ranges::any_of(entries, [&](TensorId id) { return graph_[id].type != type; })) {
      return TensorId::None;
    }
    if (setting("scan_output_directions", index) == 1) {
      std::ranges::reverse(entries);
    }
    const int64_t axis = setting("scan_output_axes", index);
    return builder_.add("Concat", withUnitAxis(builder_, entries, axis), {{"axis", axis}});
  }

  ImportScope& scope_;
  Graph& graph_;
  const DecodedGraph& body_;
  const Op& op_;
  size_t firstOp_;
  /// The op's own, without what it captures.
  Tensors inputs_;
  Builder builder_;
  int64_t iterations_ = 0;
  /// What `countOf` has found to depend on no floating-point input or weight.
  std::unordered_set<TensorId> counters_;
  std::vector<Tensors> scanned_;
};

} // namespace

void unrollForTraining(ImportScope& scope, const DecodedNode& node, const Op& op) {
  Graph& graph = scope.graph();
  const auto mayNeedGradient = [&](TensorId id) {
    return id != TensorId::None && (graph[id].type.isDynamic() || isFloat(graph[id].type.dtype)) &&
           scope.staticValues().settled(id) != Settled::ByModel;
  };
  if (scope.source().purpose != ImportPurpose::Training || std::ranges::none_of(op.inputs, mayNeedGradient)) {
    return;
  }
  const ImportScope::Mark start = scope.mark();
  if (auto results = Unroller(scope, *node.graphs.at("body"), op).run()) {
    graph.eraseOp(op.id);
    scope.replaceNode(node, std::move(*results), start);
  } else {
    scope.discardSince(start);
  }
}

} // namespace graphspec
