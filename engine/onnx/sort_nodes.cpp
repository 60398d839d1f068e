#include "engine/onnx/contents.hpp"
#include "engine/support/suggest.hpp"

#include <fmt/ranges.h>

#include <ranges>
#include <set>

namespace graphspec {
namespace {

constexpr size_t maxNamesInCycle = 12;

class NodeSorter {
public:
  /// Without `captures`, a name that is not defined is refused.
  NodeSorter(const DecodedGraph& contents, std::set<std::string>* captures)
      : contents_(contents), captures_(captures), marks_(contents.nodes.size()) {
    for (size_t index = 0; index < contents.nodes.size(); ++index) {
      for (const std::string& output : contents.nodes[index].outputs) {
        if (!output.empty() &&
            (contents.valueIndex.contains(output) || !producers_.emplace(output, index).second)) {
          throw nodeError(contents.nodes[index], fmt::format("tensor '{}' is defined twice", output));
        }
      }
    }
  }

  std::vector<size_t> sort() {
    for (size_t index = 0; index < marks_.size(); ++index) {
      if (marks_[index] == Mark::Unseen) {
        placeWithProducers(index);
      }
    }
    for (const std::string& output : contents_.outputs) {
      if (!producers_.contains(output) && !resolveSource(output)) {
        fail("graph output {}", undefined(output));
      }
    }
    return std::move(order_);
  }

private:
  enum class Mark : uint8_t { Unseen, Open, Placed };
  struct Visit {
    size_t node;
    size_t nextInput = 0;
  };

  /// Whether a name that no node defines is one of the graph's values, or can be captured.
  bool resolveSource(const std::string& name) {
    if (contents_.valueIndex.contains(name)) {
      return true;
    }
    if (captures_ != nullptr && !name.empty()) {
      captures_->insert(name);
      return true;
    }
    return false;
  }

  void placeWithProducers(size_t root) {
    path_.push_back({root});
    while (!path_.empty()) {
      Visit& visit = path_.back();
      const DecodedNode& node = contents_.nodes[visit.node];
      marks_[visit.node] = Mark::Open;
      if (visit.nextInput == node.inputs.size() + node.captures.size()) {
        marks_[visit.node] = Mark::Placed;
        order_.push_back(visit.node);
        path_.pop_back();
        continue;
      }
      const size_t next = visit.nextInput++;
      const std::string& input =
          next < node.inputs.size() ? node.inputs[next] : node.captures[next - node.inputs.size()];
      const auto producer = producers_.find(input);
      if (producer == producers_.end()) {
        if (!input.empty() && !resolveSource(input)) {
          throw nodeError(node, "input " + undefined(input));
        }
      } else if (marks_[producer->second] == Mark::Open) {
        refuseCycle(producer->second);
      } else if (marks_[producer->second] == Mark::Unseen) {
        path_.push_back({producer->second});
      }
    }
  }

  [[noreturn]] void refuseCycle(size_t start) const {
    Strings names{contents_.nodes[start].name};
    for (auto visit = path_.rbegin(); visit->node != start; ++visit) {
      if (names.size() == maxNamesInCycle) {
        names.emplace_back("...");
        break;
      }
      names.push_back(contents_.nodes[visit->node].name);
    }
    throw nodeError(contents_.nodes[start],
                    fmt::format("the graph has a cycle: {} -> {}", fmt::join(names, " -> "), names[0]));
  }

  [[nodiscard]] std::string undefined(const std::string& name) const {
    auto known = contents_.values | std::views::transform(&SourceValue::name) |
                 std::ranges::to<std::vector<std::string_view>>();
    for (const DecodedNode& node : contents_.nodes) {
      known.append_range(node.outputs);
    }
    return fmt::format("'{}' is not defined{}", name, suggestion(name, known));
  }

  const DecodedGraph& contents_;
  std::set<std::string>* captures_;
  std::unordered_map<std::string_view, size_t> producers_;
  std::vector<Mark> marks_;
  std::vector<Visit> path_;
  std::vector<size_t> order_;
};

void sortCapturing(DecodedGraph& contents, std::set<std::string>* captures) {
  const std::vector<size_t> order = NodeSorter(contents, captures).sort();
  std::vector<DecodedNode> sorted;
  sorted.reserve(order.size());
  for (const size_t index : order) {
    sorted.push_back(std::move(contents.nodes[index]));
  }
  contents.nodes = std::move(sorted);
}

} // namespace

void sortNodes(DecodedGraph& graph) { sortCapturing(graph, nullptr); }

Strings sortSubgraph(DecodedGraph& graph) {
  std::set<std::string> captures;
  sortCapturing(graph, &captures);
  return {std::from_range, captures};
}

} // namespace graphspec
