// TreeEnsemble of ai.onnx.ml: a forest of regression trees.

#include "engine/ir/domains.hpp"
#include "engine/ops/activation.hpp"
#include "engine/ops/doubles.hpp"
#include "engine/ops/families.hpp"
#include "engine/ops/layer.hpp"

#include <cmath>
#include <numbers>

namespace graphspec::ops {
namespace {

// In the order of ONNX's codes.
enum class SplitTest : uint8_t { AtMost, Below, AtLeast, Above, Equal, Unequal, Member };
enum class LeafAggregate : uint8_t { Average, Sum, Min, Max };
enum class ScoreTransform : uint8_t { None, Softmax, Logistic, SoftmaxZero, Probit };

int64_t checkedBelow(int64_t value, int64_t end, std::string_view attribute) {
  if (value < 0 || value >= end) {
    fail("attribute '{}' holds {}, but must be at least 0 and below {}", attribute, value, end);
  }
  return value;
}

template <typename Enum> Enum checkedCode(int64_t code, Enum last, std::string_view attribute) {
  return static_cast<Enum>(checkedBelow(code, std::to_underlying(last) + 1, attribute));
}

/// The inverse of the normal distribution function, by bisection.
double probit(double probability) {
  if (std::isnan(probability) || probability <= 0 || probability >= 1) {
    return probability == 0 ? -HUGE_VAL : probability == 1 ? HUGE_VAL : std::nan("");
  }
  double x = 0;
  for (int exponent = 5; exponent > -55; --exponent) {
    x += std::ldexp(std::erfc(-x / std::numbers::sqrt2) / 2 < probability ? 1 : -1, exponent);
  }
  return x;
}

void transformScores(Reals& scores, ScoreTransform transform) {
  if (transform == ScoreTransform::Logistic) {
    std::ranges::transform(scores, scores.begin(), sigmoid);
  } else if (transform == ScoreTransform::Probit) {
    std::ranges::transform(scores, scores.begin(), probit);
  } else if (transform != ScoreTransform::None) {
    const double greatest = std::ranges::max(scores);
    double total = 0;
    for (double& score : scores) {
      score = score == 0 && transform == ScoreTransform::SoftmaxZero ? 0 : std::exp(score - greatest);
      total += score;
    }
    std::ranges::transform(scores, scores.begin(),
                           [&](double score) { return total == 0 ? 0 : score / total; });
  }
}

class Forest {
public:
  /// Checks every index, so that walking the trees needs no check but for cycles.
  explicit Forest(const OpContext& op)
      : attributes_(op.attributes()), roots_(attributes_.ints("tree_roots")),
        leafTargets_(attributes_.ints("leaf_targetids")),
        leafWeights_(attributes_.tensor("leaf_weights").toDoubles()),
        targets_(attributes_.integer("n_targets")),
        aggregate_(
            checkedCode(attributes_.integer("aggregate_function"), LeafAggregate::Max, "aggregate_function")),
        transform_(
            checkedCode(attributes_.integer("post_transform"), ScoreTransform::Probit, "post_transform")) {
    if (leafWeights_.size() != leafTargets_.size()) {
      fail("has {} 'leaf_weights', but {} 'leaf_targetids'", leafWeights_.size(), leafTargets_.size());
    }
    for (const int64_t target : leafTargets_) {
      checkedBelow(target, targets_, "leaf_targetids");
    }
    readSplits(op.inputShape(0)[1]);
    readMembers();
    for (const int64_t root : roots_) {
      checkedBelow(root, std::ssize(splits_), "tree_roots");
    }
  }

  [[nodiscard]] int64_t targets() const { return targets_; }

  [[nodiscard]] Reals score(const double* features) const {
    Reals scores(static_cast<size_t>(targets_));
    std::vector<bool> reached(scores.size());
    for (const int64_t root : roots_) {
      const int64_t leaf = leafFor(root, features);
      const double weight = leafWeights_[leaf];
      double& score = scores[leafTargets_[leaf]];
      const double sofar = reached[leafTargets_[leaf]] ? score : weight;
      reached[leafTargets_[leaf]] = true;
      switch (aggregate_) {
      case LeafAggregate::Average: score += weight / static_cast<double>(roots_.size()); break;
      case LeafAggregate::Sum: score += weight; break;
      case LeafAggregate::Min: score = std::min(sofar, weight); break;
      case LeafAggregate::Max: score = std::max(sofar, weight); break;
      }
    }
    transformScores(scores, transform_);
    return scores;
  }

private:
  struct Branch {
    bool isLeaf;
    int64_t index;
  };

  struct Split {
    SplitTest test;
    int64_t feature;
    double threshold;
    bool passesIfMissing;
    Branch ifTrue;
    Branch ifFalse;
    Reals members;

    [[nodiscard]] bool passes(double x) const {
      if (std::isnan(x)) {
        return passesIfMissing;
      }
      switch (test) {
      case SplitTest::AtMost: return x <= threshold;
      case SplitTest::Below: return x < threshold;
      case SplitTest::AtLeast: return x >= threshold;
      case SplitTest::Above: return x > threshold;
      case SplitTest::Equal: return x == threshold;
      case SplitTest::Unequal: return x != threshold;
      case SplitTest::Member: break;
      }
      return std::ranges::contains(members, x);
    }
  };

  void readSplits(int64_t features) {
    const Ints tests = attributes_.tensor("nodes_modes").toInts();
    const Reals thresholds = attributes_.tensor("nodes_splits").toDoubles();
    const auto entry = [&](std::string_view name, const auto& list, size_t node) {
      if (list.size() != tests.size()) {
        fail("attribute '{}' has {} entries, but 'nodes_modes' has {}", name, list.size(), tests.size());
      }
      return list[node];
    };
    for (size_t node = 0; node < tests.size(); ++node) {
      const auto field = [&](std::string_view name) { return entry(name, attributes_.ints(name), node); };
      const auto branch = [&](std::string_view leafs, std::string_view indices) {
        const bool isLeaf = field(leafs) != 0;
        return Branch{isLeaf, checkedBelow(field(indices),
                                           isLeaf ? std::ssize(leafTargets_) : std::ssize(tests), indices)};
      };
      constexpr std::string_view missing = "nodes_missing_value_tracks_true";
      splits_.push_back({.test = checkedCode(tests[node], SplitTest::Member, "nodes_modes"),
                         .feature = checkedBelow(field("nodes_featureids"), features, "nodes_featureids"),
                         .threshold = entry("nodes_splits", thresholds, node),
                         .passesIfMissing = attributes_.has(missing) && field(missing) != 0,
                         .ifTrue = branch("nodes_trueleafs", "nodes_truenodeids"),
                         .ifFalse = branch("nodes_falseleafs", "nodes_falsenodeids")});
    }
  }

  /// The sets follow one another, each ended by NaN.
  void readMembers() {
    const Reals members =
        attributes_.has("membership_values") ? attributes_.tensor("membership_values").toDoubles() : Reals();
    auto next = members.begin();
    for (Split& split : splits_) {
      if (split.test == SplitTest::Member) {
        if (next == members.end()) {
          fail("attribute 'membership_values' has fewer sets than there are nodes that test membership");
        }
        const auto end = std::find_if(next, members.end(), [](double member) { return std::isnan(member); });
        split.members.assign(next, end);
        next = end == members.end() ? end : end + 1;
      }
    }
  }

  [[nodiscard]] int64_t leafFor(int64_t root, const double* features) const {
    Branch at{.isLeaf = false, .index = root};
    for (size_t steps = 0; !at.isLeaf; ++steps) {
      if (steps == splits_.size()) {
        fail("the tree with root {} has a cycle", root);
      }
      const Split& split = splits_[at.index];
      at = split.passes(features[split.feature]) ? split.ifTrue : split.ifFalse;
    }
    return at.index;
  }

  const Attributes& attributes_;
  const Ints& roots_;
  const Ints& leafTargets_;
  Reals leafWeights_;
  int64_t targets_;
  LeafAggregate aggregate_;
  ScoreTransform transform_;
  std::vector<Split> splits_;
};

std::vector<TensorType> inferTreeEnsemble(const OpContext& op) {
  requireType(op, 0, Types::Floats);
  requireRank(op, 0, 2, 2);
  return {{.dtype = op.inputType(0).dtype, .shape = {op.inputShape(0)[0], Forest(op).targets()}}};
}

void treeEnsembleKernel(const KernelContext& call) {
  const Forest forest(call);
  const Reals features = call.input(0).toDoubles();
  for (int64_t row = 0; row < call.inputShape(0)[0]; ++row) {
    store(forest.score(features.data() + row * call.inputShape(0)[1]), call.output().at(row));
  }
}

} // namespace

void addTreeEnsembleOp(OpRegistry& registry) {
  std::vector attributes{attribute("aggregate_function", 1), attribute("n_targets", AttributeKind::Int),
                         attribute("post_transform", 0)};
  for (const char* name :
       {"leaf_targetids", "nodes_falseleafs", "nodes_falsenodeids", "nodes_featureids",
        "nodes_missing_value_tracks_true", "nodes_trueleafs", "nodes_truenodeids", "tree_roots"}) {
    attributes.push_back(attribute(name, AttributeKind::Ints));
  }
  // The hit rates are only a hint for speed.
  for (const char* name :
       {"leaf_weights", "membership_values", "nodes_hitrates", "nodes_modes", "nodes_splits"}) {
    attributes.push_back(attribute(name, AttributeKind::Tensor));
  }
  registry.add({.name = "TreeEnsemble",
                .domain = mlDomain,
                .since = 5,
                .attributes = std::move(attributes),
                .infer = inferTreeEnsemble,
                .kernel = treeEnsembleKernel});
}

} // namespace graphspec::ops
