// TfIdfVectorizer, which counts the n-grams of a pool in each row of its input.

#include "engine/ops/element_types.hpp"
#include "engine/ops/families.hpp"
#include "engine/ops/layer.hpp"
#include "engine/tensor/text.hpp"

namespace graphspec::ops {
namespace {

enum class Weighting : uint8_t { Tf, Idf, TfIdf };

Weighting weightingOf(const OpContext& op) {
  return static_cast<Weighting>(choice(op, "mode", {"TF", "IDF", "TFIDF"}));
}

/// Equal strings have equal handles, so they serve as integer tokens.
Ints tokensOf(const Array& array) { return (array.dtype() == DType::String ? array.bits() : array).toInts(); }

Ints poolOf(const Attributes& attributes) {
  if (attributes.has("pool_int64s")) {
    return attributes.ints("pool_int64s");
  }
  const Strings& words = attributes.strings("pool_strings");
  return tokensOf(textArray({std::ssize(words)}, words));
}

/// The pool as a trie whose root is node 0.
class GramTrie {
public:
  explicit GramTrie(const Attributes& attributes) {
    const Ints pool = poolOf(attributes);
    const Ints& starts = attributes.ints("ngram_counts");
    for (int64_t length = 1; length <= std::ssize(starts); ++length) {
      const int64_t begin = starts[length - 1];
      const int64_t end = length < std::ssize(starts) ? starts[length] : std::ssize(pool);
      if (begin < 0 || end < begin || end > std::ssize(pool) || (end - begin) % length != 0) {
        fail("attribute 'ngram_counts' does not cut the pool of {} into whole {}-grams", pool.size(), length);
      }
      for (int64_t first = begin; first < end; first += length) {
        insert(std::span(pool).subspan(first, length));
      }
    }
  }

  [[nodiscard]] size_t size() const { return size_; }

  /// 0 if no n-gram goes on with that token.
  [[nodiscard]] size_t child(size_t node, int64_t token) const {
    const auto found = children_.find({node, token});
    return found == children_.end() ? 0 : found->second;
  }

  /// The position in the pool of the n-gram that ends at a node.
  [[nodiscard]] std::optional<size_t> gram(size_t node) const { return grams_[node]; }

private:
  void insert(std::span<const int64_t> tokens) {
    size_t node = 0;
    for (const int64_t token : tokens) {
      node = children_.try_emplace({node, token}, children_.size() + 1).first->second;
    }
    grams_.resize(children_.size() + 1);
    grams_[node] = size_++;
  }

  std::map<std::pair<size_t, int64_t>, size_t> children_;
  std::vector<std::optional<size_t>> grams_;
  size_t size_ = 0;
};

std::vector<TensorType> inferTfIdf(const OpContext& op) {
  const Attributes& attributes = op.attributes();
  requireOneOf(op, 0, {DType::String, DType::Int32, DType::Int64});
  requireRank(op, 0, 1, 2);
  weightingOf(op);
  const bool words = op.inputType(0).dtype == DType::String;
  if (attributes.has("pool_strings") != words || attributes.has("pool_int64s") == words) {
    fail("the input is {}, so the one pool must be '{}'", toString(op.inputType(0).dtype),
         words ? "pool_strings" : "pool_int64s");
  }
  if (attributes.integer("min_gram_length") < 1 || attributes.integer("max_skip_count") < 0 ||
      attributes.integer("max_gram_length") < attributes.integer("min_gram_length")) {
    fail("needs 1 <= 'min_gram_length' <= 'max_gram_length' and 0 <= 'max_skip_count'");
  }
  const Ints& columns = attributes.ints("ngram_indexes");
  const size_t grams = GramTrie(attributes).size();
  if (grams == 0 || columns.size() != grams ||
      (attributes.has("weights") && attributes.reals("weights").size() != grams)) {
    fail("the pool has {} n-grams, but there must be some, each with an entry in 'ngram_indexes' and in any "
         "'weights'",
         grams);
  }
  const auto [least, greatest] = std::ranges::minmax(columns);
  if (least < 0 || greatest >= maxTensorBytes) {
    fail("attribute 'ngram_indexes' cannot hold {}", least < 0 ? least : greatest);
  }
  Shape shape = op.inputShape(0);
  shape.back() = greatest + 1;
  return {{.dtype = DType::Float, .shape = shape}};
}

/// How often each n-gram that occurs in `row` does so, by its position in the pool.
std::map<size_t, int64_t> countGrams(const GramTrie& trie, const Attributes& attributes,
                                     std::span<const int64_t> row) {
  const int64_t shortest = attributes.integer("min_gram_length");
  const int64_t longest = attributes.integer("max_gram_length");
  const size_t skips = longest == 1 ? 0 : std::min<size_t>(attributes.integer("max_skip_count"), row.size());
  std::map<size_t, int64_t> counts;
  for (size_t skip = 0; skip <= skips; ++skip) {
    for (size_t first = 0; first < row.size(); ++first) {
      size_t node = trie.child(0, row[first]);
      for (int64_t length = 1; node != 0 && length <= longest; ++length) {
        // A single token is the same at every skip, and counts once.
        if (const auto gram = trie.gram(node); gram && length >= shortest && (length > 1 || skip == 0)) {
          ++counts[*gram];
        }
        const size_t next = first + length * (skip + 1);
        node = next < row.size() ? trie.child(node, row[next]) : 0;
      }
    }
  }
  return counts;
}

void tfIdfKernel(const KernelContext& call) {
  const Attributes& attributes = call.attributes();
  const GramTrie trie(attributes);
  const Weighting weighting = weightingOf(call);
  const bool weighted = weighting != Weighting::Tf && attributes.has("weights");
  const Ints tokens = tokensOf(call.input(0));
  const int64_t length = call.inputShape(0).back();
  const int64_t width = call.outputShape().back();
  auto* y = zeroed<float>(call.output());
  for (int64_t row = 0; row < call.output().elements() / width; ++row) {
    for (const auto& [gram, count] :
         countGrams(trie, attributes, std::span(tokens).subspan(row * length, length))) {
      const double frequency = weighting == Weighting::Idf ? 1 : static_cast<double>(count);
      y[row * width + attributes.ints("ngram_indexes")[gram]] +=
          static_cast<float>(frequency * (weighted ? attributes.reals("weights")[gram] : 1));
    }
  }
}

} // namespace

void addNGramOp(OpRegistry& registry) {
  registry.add(
      {.name = "TfIdfVectorizer",
       .since = 9,
       .attributes =
           {attribute("max_gram_length", AttributeKind::Int), attribute("max_skip_count", AttributeKind::Int),
            attribute("min_gram_length", AttributeKind::Int), attribute("mode", AttributeKind::String),
            attribute("ngram_counts", AttributeKind::Ints), attribute("ngram_indexes", AttributeKind::Ints),
            attribute("pool_int64s", AttributeKind::Ints), attribute("pool_strings", AttributeKind::Strings),
            attribute("weights", AttributeKind::Reals)},
       .anyElementType = true,
       .infer = inferTfIdf,
       .kernel = tfIdfKernel});
}

} // namespace graphspec::ops
