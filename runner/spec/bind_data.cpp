#include "runner/spec/bind_data.hpp"

#include "engine/interpret/static_values.hpp"
#include "engine/support/glob.hpp"
#include "engine/support/suggest.hpp"
#include "runner/diagnostics/vocabulary.hpp"

namespace graphspec::runner {
namespace {

/// What the spec says of one input or initializer.
struct Claim {
  TensorKind kind = TensorKind::Input;
  Span span;
  /// Unset keeps the initializer.
  std::optional<Data> data;
  /// An exact name beats any glob, and a glob with more plain characters beats one with fewer.
  size_t precision = 0;
};

constexpr size_t exactName = std::numeric_limits<size_t>::max();

class Binder {
public:
  explicit Binder(Case& testCase)
      : case_(testCase), model_(testCase.model()), bindings_(testCase.config.bindings),
        claims_(model_.values().size()) {}

  void bind(const DataSections& sections) {
    for (const auto& [kind, table] : {std::pair(TensorKind::Weight, &sections.weights),
                                      std::pair(TensorKind::Constant, &sections.constants),
                                      std::pair(TensorKind::Input, &sections.inputs)}) {
      for (const Entry& entry : *table) {
        claim(entry, kind);
      }
    }
    for (const auto& [name, array] : sections.fed) {
      claimOn(*lookUp(model_.values(), {}, "input", name)) =
          Claim{.data = Data(array), .precision = exactName};
    }
    // Data with a shape of its own goes first, since it settles the dimensions of the rest.
    for (const int round : {0, 1, 2}) {
      for (const SourceValue& value : model_.values()) {
        const std::optional<Claim>& claim = claimOn(value);
        if (claim && roundOf(*claim) == round) {
          bindClaimed(value, *claim);
        } else if (!claim && !value.initializer && round == 2) {
          bindUnclaimed(value);
        }
      }
    }
  }

private:
  static int roundOf(const Claim& claim) {
    return !claim.data || !claim.data->shape() ? 2 : claim.data->isFlat() ? 1 : 0;
  }

  std::optional<Claim>& claimOn(const SourceValue& value) {
    return claims_[static_cast<size_t>(&value - model_.values().data())];
  }

  void claimOne(const SourceValue& value, const Claim& claim) {
    std::optional<Claim>& current = claimOn(value);
    if (current && current->precision == claim.precision && current->kind != claim.kind) {
      invalid(claim.span, "'{}' is given both as {} and as {}", value.name, toString(current->kind),
              toString(claim.kind));
    }
    if (!current || current->precision <= claim.precision) {
      current = claim;
    }
  }

  void claim(const Entry& entry, TensorKind kind) {
    Claim claim{.kind = kind, .span = entry.span(), .precision = exactName};
    if (kind != TensorKind::Input && entry.value.isString()) {
      requireKnown(entry.value.span, "value", entry.value.string(), initializerForm().words);
    }
    if (kind == TensorKind::Input || !entry.value.isString() || entry.value.string() != "keep") {
      claim.data = Data(entry.value, case_.folder);
    }
    const auto qualifies = [&](const SourceValue& value) {
      return kind == TensorKind::Input ? value.isInput : claim.data || value.initializer;
    };
    if (const SourceValue* value = model_.findValue(entry.key)) {
      if (!qualifies(*value)) {
        invalid(claim.span, "'{}' {}", entry.key,
                claim.data ? "is an initializer and no input; put it under weights or constants"
                           : "has no initializer to keep");
      }
      claimOne(*value, claim);
      return;
    }
    claim.precision = entry.key.size() - std::ranges::count(entry.key, '*');
    bool matched = false;
    for (const SourceValue& value : model_.values()) {
      if (qualifies(value) && matchesGlob(entry.key, value.name)) {
        claimOne(value, claim);
        matched = true;
      }
    }
    if (!matched) {
      invalid(entry.keySpan, "the model has no {} '{}'{}",
              kind == TensorKind::Input ? "input"
              : claim.data              ? "input or initializer"
                                        : "initializer",
              entry.key, suggestion(entry.key, namesOf(model_.values())));
    }
  }

  /// The shape that `count` elements give the value, if at most one dimension is unknown.
  [[nodiscard]] Shape shapeOfFlat(const SourceValue& value, int64_t count) const {
    if (!value.dims) {
      return {count};
    }
    Shape shape;
    std::vector<size_t> unknown;
    for (const Dim& dim : *value.dims) {
      const auto bound = bindings_.dims.find(dim.symbol);
      if (!dim.size && bound == bindings_.dims.end()) {
        unknown.push_back(shape.size());
      }
      shape.push_back(dim.size.value_or(bound == bindings_.dims.end() ? 1 : bound->second));
    }
    if (unknown.size() > 1) {
      fail("a flat list cannot settle {} dimensions; nest it, or bind them with dims", unknown.size());
    }
    if (!unknown.empty()) {
      shape[unknown[0]] = count / std::max<int64_t>(elementCount(shape), 1);
    }
    return shape;
  }

  /// The type of one batch. Unset if neither the model, `dims` nor the data settles it.
  [[nodiscard]] std::optional<TensorType> typeOf(const SourceValue& value, const Data& data,
                                                 int64_t batches) const {
    std::optional<Shape> shape = data.shape();
    if (!shape) {
      const std::optional<TensorType> type = boundType(value, bindings_.dims);
      return type || !value.initializer ? type : value.initializer.type();
    }
    if (data.isFlat()) {
      shape = shapeOfFlat(value, shape->front() / batches);
    } else if (batches > 1) {
      if (shape->empty() || shape->front() != batches ||
          (value.dims && shape->size() != value.dims->size() + 1)) {
        fail("shape {} does not fill a step, which needs a first axis of {} batches", toString(*shape),
             batches);
      }
      shape->erase(shape->begin());
    }
    return TensorType{.dtype = value.dtype, .shape = std::move(*shape)};
  }

  [[nodiscard]] TensorType withBatchAxis(TensorType type) const {
    if (const int64_t batches = case_.config.batchesPerRun(); batches > 1) {
      type.shape.insert(type.shape.begin(), batches);
    }
    return type;
  }

  void bindContainer(const SourceValue& value, const Claim& claim) {
    const std::optional<Shape> shape = claim.data->shape();
    const TensorType type{.dtype = value.dtype, .shape = shape.value_or(Shape())};
    const Array array = value.container.sequence
                            ? claim.data->makeSequence(value.dtype, value.name)
                            : claim.data->make(boundType(value, bindings_.dims).value_or(type), value.name);
    bindings_.inputs[value.name] = array;
    case_.inputs.push_back(
        {.name = value.name, .type = array.type(), .data = Data(array), .span = claim.span});
  }

  void bindInput(const SourceValue& value, const Claim& claim) {
    if (value.container) {
      bindContainer(value, claim);
      return;
    }
    const int64_t batches = case_.config.batchesPerRun();
    const std::optional<TensorType> type = typeOf(value, *claim.data, batches);
    if (!type) {
      return; // Import names the dimension.
    }
    Input input{.name = value.name,
                .type = withBatchAxis(*type),
                .data = *claim.data,
                .span = claim.span,
                .random = claim.data->getUnseededRandom()};
    // A small input might decide a shape, so the compiler sees its values.
    if (input.data.shape() || value.initializer || type->elements() <= maxShapeElements) {
      const Array array = input.data.make(input.type, value.name);
      const Array& batch = bindings_.inputs[value.name] = batches > 1 ? array.at(0) : array;
      bindDims(value, batch.type(), bindings_.dims);
      input.data = Data(array);
    }
    case_.inputs.push_back(std::move(input));
  }

  void bindStored(const SourceValue& value, const Claim& claim) {
    Array& array = (claim.kind == TensorKind::Weight ? bindings_.weights : bindings_.constants)[value.name];
    if (!claim.data) {
      return;
    }
    const std::optional<TensorType> type = typeOf(value, *claim.data, 1);
    if (!type) {
      fail("its shape is not known; bind its dimensions with dims");
    }
    array = claim.data->make(*type, value.name);
    bindDims(value, array.type(), bindings_.dims);
  }

  void bindClaimed(const SourceValue& value, const Claim& claim) {
    try {
      claim.kind == TensorKind::Input ? bindInput(value, claim) : bindStored(value, claim);
    } catch (const Error& error) {
      invalid(claim.span, "{} '{}': {}", toString(claim.kind), value.name, error.what());
    }
  }

  void bindUnclaimed(const SourceValue& value) {
    if (const std::optional<TensorType> type = boundType(value, bindings_.dims)) {
      case_.inputs.push_back({.name = value.name,
                              .type = withBatchAxis(*type),
                              .span = case_.span,
                              .given = false,
                              .random = Data::Random()});
    }
  }

  Case& case_;
  const Model& model_;
  Bindings& bindings_;
  /// One for each of the model's values.
  std::vector<std::optional<Claim>> claims_;
};

} // namespace

Form initializerForm() { return form::oneOf({"keep"}) | dataForm(); }

void bindData(const DataSections& sections, Case& testCase) { Binder(testCase).bind(sections); }

} // namespace graphspec::runner
