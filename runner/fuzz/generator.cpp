#include "runner/fuzz/generator.hpp"

#include "runner/document/edit.hpp"
#include "runner/spec/registry.hpp"

namespace graphspec::runner::fuzz {
namespace {

/// Those after which many ops are spelt another way.
constexpr std::array drawnOpsets{10, 11, 13, 14, 17, 18, 19, 21, 23, newestOpset};
/// Other engines lag behind.
constexpr int newestPortableOpset = 23;
constexpr size_t mostBatches = 5;

/// False if no weight reaches it.
bool addLoss(Sketch& sketch) {
  Pen pen(sketch, 0);
  std::vector<Ref> terms;
  try {
    for (const Ref end : sketch.looseEnds()) {
      if (end->learns && end->value.elements() > 0) {
        // Unlike a mean alone, this gives each element a gradient of its own.
        const Ref mean = pen("ReduceMean", {pen("Sin", {end})}, {{"keepdims", 0}});
        const bool agrees = terms.empty() || mean->dtype() == terms[0]->dtype();
        terms.push_back(
            agrees ? mean : pen("Cast", {mean}, {{"to", int64_t{std::to_underlying(terms[0]->dtype())}}}));
      }
    }
    return terms.size() == 1 || (!terms.empty() && pen("Sum", terms) != nullptr);
  } catch (const DeadEnd&) {
    return false;
  }
}

/// Later batches differ enough to be told apart, and little enough to be as tame as the first.
std::vector<Array> batchesLike(const Array& first, size_t count, Dice& dice) {
  std::vector<Array> batches{first};
  while (batches.size() < count && isFloat(first.dtype())) {
    Reals values = first.toDoubles();
    for (double& value : values) {
      value *= 1 - dice.unit() / 8;
    }
    batches.push_back(Array::of(first.shape(), values).cast(first.dtype()));
  }
  return batches;
}

} // namespace

Generator::Generator(SpecSettings settings)
    : settings_(std::move(settings)),
      engine_(Spec(Model::build({}), Value(Table()), settings_).engineIn(0).kind) {
  const bool portable = engine_ != EngineKind::Graphspec;
  for (const int opset : drawnOpsets) {
    if (!portable || opset <= newestPortableOpset) {
      catalogues_.emplace_back(registry().ops(), opset, portable);
    }
  }
  for (const auto family : {algebraMotifs, layerMotifs, structureMotifs, viewMotifs}) {
    for (const auto& [draw, weight] : family()) {
      motifs_.insert(motifs_.end(), weight, draw);
    }
  }
}

Reproducer Generator::generate(uint64_t seed, uint64_t index) const {
  Dice dice(index, std::to_string(seed));
  while (true) {
    if (std::optional<Reproducer> reproducer = tryGenerate(dice)) {
      // One generated sample for each model reaches every input class over a run, at a small cost.
      constexpr int64_t maxSampleIndex = 47;
      reproducer->sampleIndex = dice.between(1, maxSampleIndex);
      return std::move(*reproducer);
    }
  }
}

std::optional<Reproducer> Generator::tryGenerate(Dice& dice) const {
  const bool ours = engine_ == EngineKind::Graphspec;
  const Catalogue& catalogue = catalogues_[dice.between(0, std::ssize(catalogues_) - 1)];
  const DType otherFloats = dice.pick({DType::Double, DType::Double, DType::Float16, DType::Float16,
                                       ours && catalogue.opset >= 13 ? DType::BFloat16 : DType::Float});
  const Traits traits{.floats = dice.chance(0.85) ? DType::Float : otherFloats,
                      .training = ours && dice.chance(0.3),
                      .large = dice.chance(0.02)};
  Sketch sketch(dice, catalogue, traits);
  const int64_t size = dice.chance(0.95) ? dice.between(1, 8) : dice.between(9, 30);
  while (std::ssize(sketch.steps()) < size) {
    Pen pen(sketch, dice.chance(0.5) ? 0 : 0.2);
    try {
      dice.pick(motifs_)(pen);
    } catch (const DeadEnd&) {
      continue;
    }
  }
  return finish(sketch, true);
}

Reproducer Generator::simplest() const {
  Dice dice(0);
  Sketch sketch(dice, catalogues_[catalogues_.size() / 2], {});
  Pen(sketch, 0)("Neg", {sketch.input(sketch.drawValues({DType::Float, {2}}))});
  return finish(sketch, false).value();
}

std::optional<Reproducer> Generator::finish(Sketch& sketch, bool withOptions) const {
  Dice& dice = sketch.dice;
  const bool trains = sketch.traits.training && addLoss(sketch);
  NamedArrays inputs;
  std::optional<PlainModel> model = sketch.finish(inputs);
  if (!model) {
    return std::nullopt;
  }
  Reproducer result{.model = std::move(*model), .settings = settings_};
  Value& sections = result.sections;
  if (withOptions && engine_ == EngineKind::Graphspec) {
    sections = drawSections(dice, result.model, trains);
  } else if (withOptions && engine_ == EngineKind::OnnxRuntime && dice.chance(0.3)) {
    sections =
        withValueAt(sections, {"options", "level"}, Value(dice.pick<std::string>({"basic", "extended"})));
  }
  for (const Override& override : std::exchange(result.settings.overrides, {})) {
    sections = override.applyTo(sections);
  }
  const bool streams = findAt(sections, {"options", "accumulation"}) != nullptr ||
                       findAt(sections, {"options", "replicas"}) != nullptr ||
                       findAt(sections, {"dataflow", "batches_per_step"}) != nullptr;
  for (const auto& [name, first] : inputs) {
    result.inputs[name] = batchesLike(first, streams ? mostBatches : 1, dice);
  }
  return result;
}

} // namespace graphspec::runner::fuzz
