#include "engine/passes/subgraphs.hpp"

#include "engine/ir/subgraph.hpp"

namespace graphspec::passes {
namespace {

class SubgraphTransformer {
public:
  SubgraphTransformer(const PassSettings& outer, const Pass& pass, const Gate::Owner& owner,
                      const std::function<void(PassContext&)>& transform)
      : settings_{.registry = outer.registry,
                  .options = outer.options,
                  .needsGradients = outer.needsGradients,
                  .device = {.ipus = outer.device.ipus, .tilesPerIpu = outer.device.tilesPerIpu},
                  .mayRewrite = outer.mayRewrite,
                  .onRemark = outer.onRemark},
        pass_(pass), owner_(owner), transform_(transform) {}

  void transformInside(Graph& graph) {
    if (!graph.mayHaveSubgraphs()) {
      return;
    }
    // No body can do without its schedule or its tiles.
    const bool isRequired = pass_.form == GraphForm::Scheduled && !pass_.onByDefault.has_value();
    for (const OpId id : graph.ops()) {
      if (!isRequired && graph[id].annotations.excludes(pass_.name)) {
        continue;
      }
      for (const auto& [name, body] : subgraphsOf(graph[id])) {
        if (const Subgraph result = transformed(body); result != body) {
          graph.setAttribute(id, name, result);
        }
      }
    }
  }

private:
  Subgraph transformed(const Subgraph& body) {
    if (const auto found = results_.find(body); found != results_.end()) {
      return found->second;
    }
    const auto copy = std::make_shared<Graph>(*body);
    copy->beginPass(pass_.name);
    copy->setDevice(settings_.device);
    transformInside(*copy);
    PassContext context{.graph = *copy, .settings = settings_, .gate = Gate(settings_, *copy, owner_)};
    transform_(context);
    return results_[body] = copy->revision() == body->revision() ? body : copy;
  }

  /// A subgraph has no weights and no loss, so it is compiled as for inference.
  PassSettings settings_;
  const Pass& pass_;
  Gate::Owner owner_;
  const std::function<void(PassContext&)>& transform_;
  std::unordered_map<Subgraph, Subgraph> results_;
};

void inlineBranch(Graph& graph, const Op& op, const Subgraph& branch) {
  const size_t firstInlined = graph.opIdLimit();
  std::vector<TensorId> results = inlineGraph(graph, branch, std::span(op.inputs).subspan(1), op.id);
  for (size_t index = firstInlined; index < graph.opIdLimit(); ++index) {
    const Op& inlined = graph[static_cast<OpId>(index)];
    Annotations annotations = inlined.annotations == Annotations{} ? op.annotations : inlined.annotations;
    annotations.placement = op.placement();
    graph.annotate(inlined.id, std::move(annotations));
  }
  graph.replaceOp(op.id, results);
}

} // namespace

void transformSubgraphs(PassContext& context, const Pass& pass,
                        const std::function<void(PassContext&)>& transform) {
  SubgraphTransformer(context.settings, pass, context.gate.owner(), transform).transformInside(context.graph);
}

bool inlineTakenBranch(PassContext& context, const Op& op) {
  Graph& graph = context.graph;
  const Array* condition = op.is("If") ? context.constantValue(op.inputs[0]) : nullptr;
  if (condition == nullptr) {
    return false;
  }
  const Subgraph& branch = op.attributes.graph(condition->toInts()[0] != 0 ? "then_branch" : "else_branch");
  const auto hasType = [&](TensorId output, const TensorType& type) { return graph[output].type == type; };
  if (!std::ranges::equal(op.outputs, resultTypes(*branch), hasType)) {
    context.gate.refuse(op, "{} stays, since its readers were imported for a dynamic tensor", op.name);
    return false;
  }
  return context.gate.apply("const_fold/taken_branch", op, [&] { inlineBranch(graph, op, branch); });
}

void sinkCapturedConstants(PassContext& context, const Op& op) {
  if (!op.attributes.has("captures")) {
    return;
  }
  std::vector<TensorId> inputs = op.inputs;
  int64_t captures = op.attributes.integer("captures");
  // Counted from the end, where an op's inputs and its subgraphs' parameters line up.
  std::vector<std::pair<size_t, Array>> sunk;
  for (size_t back = 1; std::cmp_less_equal(back, captures); ++back) {
    TensorId& input = inputs[inputs.size() - back];
    // Only the main graph's weights can be offloaded.
    const bool staysOutside = context.graph[input].kind == TensorKind::Weight &&
                              std::ranges::contains(context.options().offload, "weights");
    if (const Array* value = staysOutside ? nullptr : context.constantValue(input)) {
      sunk.emplace_back(back, *value);
      input = TensorId::None;
    }
  }
  if (sunk.empty()) {
    return;
  }
  inputs.erase(std::remove(inputs.end() - captures, inputs.end(), TensorId::None), inputs.end());
  Attributes attributes = op.attributes;
  attributes.set("captures", captures - std::ssize(sunk));
  for (const auto& [name, body] : subgraphsOf(op)) {
    auto copy = std::make_shared<Graph>(*body);
    const std::vector<TensorId> parameters = copy->tensors(TensorKind::Input);
    for (const auto& [back, value] : sunk) {
      copy->makeConstant(parameters[parameters.size() - back], value);
    }
    attributes.set(name, Subgraph(std::move(copy)));
  }
  context.gate.apply("const_fold/sink_constants", op, [&] {
    context.graph.redefine(op.id, *op.def, std::move(inputs), std::move(attributes));
  });
}

} // namespace graphspec::passes
