#pragma once

#include "engine/ir/attributes.hpp"
#include "engine/ir/op.hpp"
#include "engine/tensor/layout.hpp"

#include <limits>
#include <optional>
#include <string_view>
#include <vector>

namespace graphspec {

class Builder;
class GradientBuilder;
class KernelContext;
class OpContext;
struct OnnxNode;

inline constexpr std::string_view onnxDomain = "ai.onnx";
inline constexpr std::string_view graphcoreDomain = "ai.graphcore";
/// Ops that only passes make, such as gradients and weight updates.
inline constexpr std::string_view graphspecDomain = "ai.graphspec";

/// How many inputs or outputs an op takes. Those past `least` are optional.
struct Arity {
  static constexpr size_t many = std::numeric_limits<size_t>::max();
  size_t least = 1;
  size_t most = least;
};

struct AttributeDef {
  std::string_view name;
  AttributeKind kind;
  /// Filled in when the attribute is absent.
  std::optional<Attribute> fallback;
  /// Recent opsets pass this attribute as the input of that index. Import evaluates the input
  /// and removes it, so later inputs move down; export puts it back.
  std::optional<size_t> onnxInput;
  /// The element type of that input, for an attribute that is not a tensor.
  DType onnxInputType = DType::Int64;
  /// Ours alone: import does not accept it and export does not write it.
  bool internal = false;
};

/// A block of elements that a view op carries from one input to one output. The two layouts have
/// one shape, and index their tensors' row-major elements. The blocks of an output are disjoint.
struct Transfer {
  size_t input = 0;
  size_t output = 0;
  Layout from;
  /// Strides are positive and fall from axis to axis.
  Layout to;
};

/// What is left to do for a node that could not be imported, since the types of its inputs or the
/// values of its operands show only at run time.
struct Deferral {
  /// The node's type, and the version of its domain.
  std::string type;
  std::string domain;
  int opset = 0;
  /// Imports the node alone, for these values of the inputs that it has.
  std::function<Graph(std::span<const Array>)> specialize;
};

/// The rounding error that a correct implementation of an op may add to a floating-point result.
enum class Rounding : uint8_t {
  /// None: each result is an operand's element or an exactly representable function of the operands.
  Exact,
  /// A few ulps of each operand and of each result.
  Relative,
  /// As `Relative`, and also a few ulps of 1, as when `Elu` is computed as `Exp (x) - 1`.
  Absolute,
  /// As `Relative`, and also a few ulps of input 0, as when `Gelu` is computed from `1 + Erf (x)`.
  Gated,
  /// Both `Absolute` and `Gated`, as when `LogSoftmax` is computed as `x - ReduceLogSumExp (x)`.
  Shifted,
  /// As `Relative`, and also a few ulps of the other results in the same channel, as in Winograd's algorithm.
  Tiled,
  /// As `Tiled`, multiplied by the size of the longest axis, because the op computes coordinates.
  Interpolated,
};

/// What decides between the branches of an op that is not smooth. The reference check generates input
/// samples until each outcome has occurred.
enum class Branching : uint8_t {
  None,
  /// Whether an element of input 0 is true or false, as in `Where` and `If`.
  Condition,
  /// Whether an element of input 0 is less than, equal to or greater than that of each other input.
  Comparison,
  /// Whether an element of input 0 is negative, zero or positive.
  Sign,
  /// Whether elements of input 0 are equal to each other, as in `ArgMax`.
  Ordering,
  /// Whether an element of input 0 is an integer, a midpoint between two integers, or neither.
  Fraction,
  /// Whether an element of input 0 is finite, infinite or NaN.
  Finiteness,
  /// Whether the op runs its subgraph zero times, once or several times.
  TripCount,
};

/// All that the engine knows of one op type. Functions refuse bad input with `fail`; their
/// callers add the op's name.
struct OpDef {
  std::string_view name;
  std::string_view domain = onnxDomain;
  /// The first ONNX opset that has the op.
  int since = 1;
  /// After import, so without the inputs that became attributes.
  Arity inputs;
  Arity outputs;
  std::vector<AttributeDef> attributes;

  /// Output element i depends only on element i of each broadcast input, so the op can overwrite
  /// an input of the output's type. Its kernel must allow that.
  bool elementwise = false;
  /// The outputs depend on the op's name and the batch. It is never folded or merged.
  bool random = false;
  /// Only the inputs' types matter, as for Shape. The kernel gets no input arrays.
  bool readsOnlyTypes = false;
  /// Strings and narrow numbers reach `infer`. They are refused for any other op, unless it is a
  /// view or reads only types.
  bool anyElementType = false;
  /// Its inputs may be dynamic, and its kernel gets whatever they hold. Any other op with such an
  /// input is deferred.
  bool takesAnyValue = false;
  /// Set in the definition that import makes for one deferred node, which has the name of the real
  /// definition and none of its properties. Inputs and attributes are as the model spells them.
  std::shared_ptr<const Deferral> deferral;
  /// Output i is the next value of input i, a weight or optimizer state, and always takes its
  /// storage. The kernel must work whether or not the two arrays are the same.
  bool updatesState = false;
  /// An input, of the output's type, that the op takes only in order to overwrite it.
  std::optional<size_t> destination;
  /// Inputs that are running statistics: never trained, but replaced by that output if the op has it.
  std::vector<Overwrite> statistics;
  /// A view is exact whatever this says.
  Rounding rounding = Rounding::Relative;
  Branching branching = Branching::None;
  /// Returns whether ONNX defines the results of a finished call. It does not define an integer overflow, for
  /// example. Null if all results that the kernel computes are defined.
  bool (*isDefined)(const KernelContext&) = nullptr;

  /// Turns an opset's spelling into the one form that the other functions see.
  void (*fromOnnx)(OnnxNode&) = nullptr;
  /// Checks the inputs and attributes, and gives the type of each output that the op has.
  std::vector<TensorType> (*infer)(const OpContext&) = nullptr;
  /// The generic kernel. It writes every element of every output, and assigns to a dynamic one.
  void (*kernel)(const KernelContext&) = nullptr;
  /// For a view op: where its outputs' elements come from. Elements that no block covers are
  /// the op's own, as padding is.
  std::vector<Transfer> (*transfers)(const OpContext&) = nullptr;
  /// Builds the gradients of the inputs that need one. Null if the op has no gradient.
  void (*gradient)(GradientBuilder&) = nullptr;
  /// For a form that current ONNX cannot spell as one node: builds output 0 from ops that it can.
  /// Returns `TensorId::None` if the op is fine as it is.
  TensorId (*expandForExport)(Builder&, const OpContext&) = nullptr;

  [[nodiscard]] bool isView() const { return transfers != nullptr; }
  [[nodiscard]] bool admitsNonNative() const { return anyElementType || readsOnlyTypes || isView(); }
  [[nodiscard]] const AttributeDef* findAttribute(std::string_view attribute) const;
  /// The types that the op prints as when in place, by overwritten input; empty if it never is.
  [[nodiscard]] Strings inPlaceNames() const;
};

/// The op types that a graph may use.
class OpRegistry {
public:
  void add(OpDef def);

  /// Null if there is none.
  [[nodiscard]] const OpDef* find(std::string_view domain, std::string_view name) const;
  /// For passes: "Relu" is looked up in ONNX's domain and then in the others, and
  /// "ai.graphcore.Gelu" in the one it names.
  [[nodiscard]] const OpDef& get(std::string_view type) const;
  /// By name, then domain.
  [[nodiscard]] std::vector<const OpDef*> all() const;

private:
  std::multimap<std::string_view, OpDef> defs_;
};

} // namespace graphspec
