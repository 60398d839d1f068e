#pragma once

#include "engine/tensor/dice.hpp"
#include "runner/fuzz/catalogue.hpp"

#include <deque>

namespace graphspec::runner::fuzz {

enum class Role : uint8_t { Input, Weight, Constant, Result };

/// A tensor of a sketch, with the value that it has in the first batch.
struct Drawn {
  std::string name;
  Array value;
  Role role = Role::Result;
  /// It depends on a weight that is trained.
  bool learns = false;

  [[nodiscard]] const TensorType& type() const { return value.type(); }
  [[nodiscard]] DType dtype() const { return value.dtype(); }
  [[nodiscard]] const Shape& shape() const { return value.shape(); }
  [[nodiscard]] int64_t rank() const { return std::ssize(shape()); }
};

/// Null leaves an optional input out.
using Ref = const Drawn*;

/// An op to add. Operands such as `axes` are attributes here, whatever the opset makes of them.
struct Call {
  const Signature* signature = nullptr;
  std::vector<Ref> inputs;
  Attributes attributes;
  size_t outputs = 1;
  /// Subgraphs, and the tensors that they read.
  std::map<std::string, std::shared_ptr<const DecodedGraph>> graphs;
  std::vector<Ref> captures;
};

struct Range {
  double low = -2;
  double high = 2;
};

inline constexpr Range positive{0.25, 1.5};

/// What holds for a whole model.
struct Traits {
  DType floats = DType::Float;
  bool training = false;
  /// Big enough for tuned kernels.
  bool large = false;
};

/// A model under construction. It admits a node only if the opset does, import does, and the
/// results are tame, so the model is valid at every moment.
class Sketch {
public:
  Sketch(Dice& rolls, const Catalogue& ops, const Traits& kind) : dice(rolls), catalogue(ops), traits(kind) {}

  [[nodiscard]] int64_t drawSize();
  [[nodiscard]] Shape drawShape(int64_t rank);
  /// Floats have three decimals and are never 0. Unsigned types keep to what they can hold.
  [[nodiscard]] Array drawValues(const TensorType& type, Range range = {});

  Ref input(Array value) { return define(Role::Input, std::move(value)); }
  Ref weight(Array value) { return define(Role::Weight, std::move(value)); }
  Ref constant(Array value) { return define(Role::Constant, std::move(value)); }
  /// Random values: mostly a weight, and perhaps one that is already there.
  Ref parameter(const TensorType& type, Range range = {-1, 1});

  /// An input or a result that suits, most likely a late one. Null if there is none.
  [[nodiscard]] Ref pick(const std::function<bool(const Drawn&)>& suits);

  /// The first output, or null if the node is not admitted.
  Ref tryAdd(Call call);
  /// Makes it an output of the model, even if something reads it.
  void expose(Ref tensor) { exposed_.push_back(tensor); }

  struct Step {
    Call call;
    std::vector<Ref> results;
  };
  [[nodiscard]] const std::vector<Step>& steps() const { return steps_; }
  /// The first results that nothing reads.
  [[nodiscard]] std::vector<Ref> looseEnds() const;

  /// Its outputs are the loose ends and what was exposed. `inputs` gets their values. Unset if ONNX's full
  /// checker rejects the model, or infers a type that differs from the computed one.
  [[nodiscard]] std::optional<PlainModel> finish(NamedArrays& inputs);

  Dice& dice;
  const Catalogue& catalogue;
  const Traits traits;

private:
  Ref define(Role role, Array value);
  [[nodiscard]] bool spell(const Call& call, std::vector<Ref>& inputs, Attributes& attributes);
  [[nodiscard]] bool admitsSize(const Array& result);
  void declare(const Drawn& tensor, PlainModel& model, NamedArrays& inputs);

  std::deque<Drawn> tensors_;
  std::vector<Step> steps_;
  /// One for each step.
  std::vector<DecodedNode> nodes_;
  std::vector<Ref> read_;
  std::vector<Ref> exposed_;
};

} // namespace graphspec::runner::fuzz
