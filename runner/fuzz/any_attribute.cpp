#include "runner/fuzz/any_op.hpp"

namespace graphspec::runner::fuzz {
namespace {

using Words = std::vector<std::string_view>;

/// A string attribute takes the words of the list that has its default, or else its name.
const std::vector<Words> wordLists{
    {"constant", "edge", "reflect", "wrap"},
    {"nearest", "linear", "cubic"},
    {"zeros", "border", "reflection"},
    {"forward", "reverse", "bidirectional"},
    {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"},
    {"half_pixel", "asymmetric", "align_corners", "pytorch_half_pixel"},
    {"mean", "sum", "none"},
    {"Mean", "Sum", "None"},
    {"DCR", "CRD"},
    {"avg", "max"},
};
const std::map<std::string_view, Words> wordsByName{{"approximate", {"none", "tanh"}},
                                                    {"direction", {"LEFT", "RIGHT"}},
                                                    {"reduction", {"none", "add", "mul", "max", "min"}}};

bool isAmong(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::contains(names, name);
}

class AttributeDrawer {
public:
  AttributeDrawer(Sketch& sketch, const AttributeDef& attribute, const Call& call)
      : sketch_(sketch), dice_(sketch.dice), attribute_(attribute), name_(attribute.name), call_(call),
        first_(call.inputs.empty() || call.inputs[0] == nullptr ? TensorType{sketch.traits.floats, {2, 3}}
                                                                : call.inputs[0]->type()),
        rank_(std::ssize(first_.shape)) {}

  /// Unset where the default is the only value that engines agree on.
  std::optional<Attribute> draw() {
    if (isAmong(name_,
                {"stash_type", "seed", "precision", "block_size", "output_dtype", "saturate", "sorted"})) {
      return std::nullopt;
    }
    switch (attribute_.kind) {
    case AttributeKind::Int: return integer();
    case AttributeKind::Real: return double{real()};
    case AttributeKind::String: return word();
    case AttributeKind::Ints: return integers();
    case AttributeKind::Tensor:
      return sketch_.drawValues({first_.dtype, attribute_.onnxInput ? Shape() : Shape{1}});
    default: return std::nullopt;
    }
  }

private:
  int64_t axis() { return dice_.between(-rank_, std::max<int64_t>(rank_ - 1, 0)); }

  int64_t integer() {
    if (name_.ends_with("axis") || isAmong(name_, {"start", "end"})) {
      return axis();
    }
    if (isAmong(name_, {"to", "dtype"})) {
      return std::to_underlying(
          dice_.pick({sketch_.traits.floats, sketch_.traits.floats, DType::Float, DType::Double,
                      DType::Float16, DType::Int64, DType::Int32, DType::Int8, DType::UInt8, DType::Bool}));
    }
    if (name_ == "k") {
      return dice_.between(-2, 2);
    }
    const bool isFlag = attribute_.fallback && (std::get<int64_t>(*attribute_.fallback) | 1) == 1;
    return isFlag ? dice_.between(0, 1) : dice_.between(1, name_ == "p" ? 2 : 3);
  }

  float real() {
    return name_ == "epsilon" ? dice_.pick({1e-5F, 1e-2F, 0.25F})
                              : dice_.pick({0.1F, 0.25F, 0.5F, 0.75F, 1.0F, 1.5F, 2.0F});
  }

  std::optional<Attribute> word() {
    const std::string usual = attribute_.fallback ? std::get<std::string>(*attribute_.fallback) : "";
    if (const auto named = wordsByName.find(name_);
        named != wordsByName.end() && isAmong(usual, {"", "none"})) {
      return std::string(dice_.pick(named->second));
    }
    for (const Words& words : wordLists) {
      if (std::ranges::contains(words, usual)) {
        return std::string(dice_.pick(words));
      }
    }
    return std::nullopt;
  }

  Ints axes() {
    Ints some = dice_.permutation(first_.rank());
    some.resize(static_cast<size_t>(dice_.between(std::min<int64_t>(rank_, 1), rank_)));
    for (int64_t& each : some) {
      each -= dice_.chance(0.3) ? rank_ : 0;
    }
    return some;
  }

  Shape shape() {
    if (first_.elements() > 0 && dice_.chance(0.5)) {
      return dice_.shapeOf(first_.elements());
    }
    Shape wider = first_.shape;
    std::ranges::replace(wider, 1, dice_.between(1, 3));
    wider.insert(wider.begin(), dice_.between(0, 1), 2);
    return wider;
  }

  Ints integers() {
    if (name_ == "axes") {
      return axes();
    }
    if (name_ == "output_padding") { // Each must be below its stride.
      Ints paddings = call_.attributes.intsOr("strides", {});
      std::ranges::transform(paddings, paddings.begin(), [](int64_t stride) { return stride - 1; });
      return paddings;
    }
    if (name_ == "perm") {
      return dice_.permutation(first_.rank());
    }
    if (name_ == "shape") {
      return shape();
    }
    const bool slides = call_.signature->def->findAttribute("kernel_shape") != nullptr;
    const size_t count = name_ == "k" ? 1 : first_.rank() - (slides ? std::min<size_t>(first_.rank(), 2) : 0);
    if (name_ == "pads") {
      return dice_.several(2 * count, slides || dice_.chance(0.8) ? 0 : -1, 1);
    }
    if (name_ == "starts") {
      return dice_.several(count, 0, 1);
    }
    return name_ == "ends" ? dice_.several(count, 2, 5) : dice_.several(count, 1, 2);
  }

  Sketch& sketch_;
  Dice& dice_;
  const AttributeDef& attribute_;
  std::string_view name_;
  const Call& call_;
  TensorType first_;
  int64_t rank_;
};

} // namespace

void drawAttribute(Sketch& sketch, const AttributeDef& attribute, Call& call) {
  if (std::optional<Attribute> value = AttributeDrawer(sketch, attribute, call).draw()) {
    call.attributes.set(attribute.name, std::move(*value));
  }
}

} // namespace graphspec::runner::fuzz
