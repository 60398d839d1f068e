#include "runner/report/dot.hpp"

#include "engine/analysis/order.hpp"
#include "runner/diagnostics/source.hpp"
#include "runner/diagnostics/text.hpp"

#include <fmt/ranges.h>

#include <functional>
#include <map>
#include <ranges>
#include <set>

namespace graphspec::runner {
namespace {

class DotPrinter {
public:
  DotPrinter(const Graph& graph, const DotView& view)
      : graph_(graph), view_(view), depths_(graph.opIdLimit(), hidden) {
    for (const OpId id : view.ops) {
      int depth = 0;
      forEachPredecessor(graph, graph[id], [&](OpId first) { depth = std::max(depth, depthOf(first) + 1); });
      depths_[indexOf(id)] = depth;
    }
  }

  std::string print() && {
    text_ = fmt::format("digraph model {{\n  {}\n", view_.defaults);
    std::ranges::for_each(view_.ops, [&](OpId id) { addOp(graph_[id]); });
    const bool whole = view_.ops.size() == graph_.ops().size();
    const auto isInView = [&](TensorId id) { return whole || depthOf(graph_[id].producer) != hidden; };
    for (const TensorId id :
         graph_.anchors() | std::views::filter(isInView) | std::views::take(view_.maxAnchors)) {
      const std::string node = fmt::format("anchor{}", indexOf(id));
      text_ +=
          fmt::format("  {} [shape=ellipse, peripheries=2, {}]\n", node, label({graph_[id].name, "anchor"}));
      addEdge(graph_[id], node, std::max(depthOf(graph_[id].producer), 0));
    }
    addClusters();
    return text_ + "}\n";
  }

private:
  static constexpr int hidden = -1;

  [[nodiscard]] int depthOf(OpId id) const { return id == OpId::None ? hidden : depths_[indexOf(id)]; }
  /// Whether an edge may join the op itself to a node of this depth.
  [[nodiscard]] bool reaches(OpId id, int depth) const {
    return depthOf(id) != hidden && depth != hidden && depth - depthOf(id) <= view_.maxEdgeLength;
  }

  [[nodiscard]] std::string labelLine(std::string_view text) const {
    const int excess = countCharacters(text) - view_.maxCharacters;
    std::string line = excess > 0 ? "…" : "";
    for (const char letter : onOneLine(text.substr(skipCharacters(text, 0, excess)))) {
      // Graphviz reads HTML's entities in any label.
      line += letter == '&' ? std::string_view("&amp;") : std::string_view(&letter, 1);
    }
    return line;
  }

  [[nodiscard]] std::string label(std::initializer_list<std::string_view> lines) const {
    const auto shortened = lines | std::views::transform(std::bind_front(&DotPrinter::labelLine, this));
    return fmt::format("label={:?}", fmt::to_string(fmt::join(shortened, "\n")));
  }

  /// Nodes of about the same depth share a copy.
  std::string copyNear(int depth, std::string node, std::string_view style, const std::string& nodeLabel) {
    if (const int band = depth / view_.maxEdgeLength; band > 0) {
      node += fmt::format("_{}", band);
    }
    if (declared_.insert(node).second) {
      text_ += fmt::format("  {} [{}, {}]\n", node, style, nodeLabel);
    }
    return node;
  }

  std::string nodeNear(int depth, const Op& op) {
    return reaches(op.id, depth)
               ? dotNode(op.id)
               : copyNear(depth, dotNode(op.id), "style=dashed", label({op.typeName(), op.name}));
  }

  /// A tensor is drawn as its producer, if it has one.
  void addEdge(const Tensor& tensor, const std::string& to, int depth) {
    const Op* producer = graph_.producerOf(tensor.id);
    const std::string from = producer != nullptr
                                 ? nodeNear(depth, *producer)
                                 : copyNear(depth, fmt::format("t{}", indexOf(tensor.id)), "shape=ellipse",
                                            label({tensor.name, toString(tensor.kind)}));
    const std::string type = toString(tensor.type);
    const bool named = view_.repeatsNames || (producer != nullptr && producer->name != tensor.name);
    text_ += fmt::format("  {} -> {} [{}]\n", from, to, named ? label({tensor.name, type}) : label({type}));
  }

  void addOp(const Op& op) {
    const std::string node = dotNode(op.id);
    text_ += fmt::format("  {} [{}]\n", node, label({op.typeName(), op.name}));
    for (const TensorId input : op.inputs | std::views::take(view_.maxEdges)) {
      if (input != TensorId::None) {
        addEdge(graph_[input], node, depthOf(op.id));
      }
    }
    for (const OpId first : op.after | std::views::take(view_.maxEdges)) {
      const std::string from = nodeNear(depthOf(op.id), graph_[first]);
      text_ += fmt::format("  {} -> {} [style=dashed]\n", from, node);
    }
    if (std::ssize(op.inputs) > view_.maxEdges) {
      text_ += fmt::format("  inputs_{0} [style=dashed, label=\"{1}\"]\n  inputs_{0} -> {0}\n", node,
                           counted(op.inputs.size() - view_.maxEdges, "more input"));
    }
    size_t hiddenUses = 0;
    for (const TensorId output : op.outputs) {
      hiddenUses += std::ranges::count_if(graph_[output].readers,
                                          [&](OpId id) { return !reaches(op.id, depthOf(id)); });
    }
    if (hiddenUses > 0) {
      text_ += fmt::format("  uses_{0} [style=dashed, label=\"{1}\"]\n  {0} -> uses_{0}\n", node,
                           counted(hiddenUses, "more use"));
    }
  }

  /// A box for each IPU, and in it one for each stage or phase.
  void addClusters() {
    using Part = std::pair<std::string_view, int64_t>;
    std::map<int64_t, std::map<Part, std::string>> nodes;
    for (const OpId id : view_.ops) {
      const auto& [ipu, stage, phase] = graph_[id].placement();
      const Part part = stage ? Part("stage", *stage) : phase ? Part("phase", *phase) : Part();
      nodes[graph_[id].ipu()][part] += " " + dotNode(id);
    }
    for (const auto& [ipu, parts] : nodes) {
      if (graph_.device().ipus == 1 && parts.rbegin()->first == Part()) {
        continue;
      }
      text_ += fmt::format("  subgraph cluster_ipu{0} {{\n    label=\"IPU {0}\"\n", ipu);
      for (const auto& [part, members] : parts) {
        text_ += part == Part()
                     ? fmt::format("   {}\n", members)
                     : fmt::format("    subgraph cluster_ipu{0}_{1}{2} {{ label=\"{1} {2}\";{3} }}\n", ipu,
                                   part.first, part.second, members);
      }
      text_ += "  }\n";
    }
  }

  const Graph& graph_;
  const DotView& view_;
  /// By op id: the longest path to it within the view.
  std::vector<int> depths_;
  std::set<std::string> declared_;
  std::string text_;
};

} // namespace

std::string dotNode(OpId id) { return fmt::format("op{}", indexOf(id)); }

std::string printDot(const Graph& graph) { return printDotView(graph, {.ops = executionOrder(graph)}); }

std::string printDotView(const Graph& graph, const DotView& view) { return DotPrinter(graph, view).print(); }

} // namespace graphspec::runner
