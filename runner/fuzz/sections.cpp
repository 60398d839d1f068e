#include "engine/passes/roots.hpp"
#include "runner/document/edit.hpp"
#include "runner/fuzz/generator.hpp"
#include "runner/spec/registry.hpp"

namespace graphspec::runner::fuzz {
namespace {

class SectionDrawer {
public:
  SectionDrawer(Dice& dice, const PlainModel& model, bool trains)
      : dice_(dice), model_(model), trains_(trains) {
    for (const DecodedNode& node : model.nodes) {
      if (node.type != "Constant") {
        ops_.push_back(&node);
      }
    }
    annotations_.resize(ops_.size());
  }

  Value draw() && {
    drawSwitches();
    if (trains_) {
      drawTraining();
    }
    if (dice_.chance(trains_ ? 0.45 : 0.15)) {
      drawPlacement();
    }
    drawBatches();
    drawAnchors();
    if (dice_.chance(0.9)) {
      set({"device", "tiles_per_ipu"}, dice_.pick<int64_t>({1, 2, 4, 7}));
    }
    drawAnnotations();
    return std::move(sections_);
  }

private:
  template <typename T> void set(const DottedKey& path, T value) {
    sections_ = withValueAt(sections_, path, Value(std::move(value)));
  }

  template <typename T> void annotate(size_t op, std::string key, T value) {
    annotations_[op].push_back({.key = std::move(key), .value = Value(std::move(value))});
  }

  /// Any boolean option, extension or pattern may be flipped, so a new one needs no line here.
  void drawSwitches() {
    const Options defaults;
    for (const OptionDef& def : optionDefs()) {
      const auto* field = std::get_if<bool Options::*>(&def.field);
      if (field != nullptr && *field != &Options::pipeline && dice_.chance(defaults.**field ? 0.12 : 0.4)) {
        set({"options", def.name}, !(defaults.**field));
      }
    }
    for (const Pass& pass : registry().pipeline()) {
      if (pass.onByDefault && dice_.chance(0.3)) {
        set({"options", pass.name}, !*pass.onByDefault);
      }
    }
    for (const Pattern& pattern : registry().patterns()) {
      if (dice_.chance(0.04)) {
        set({"options", "patterns", pattern.name}, false);
      }
    }
  }

  void drawTraining() {
    set({"training", "loss"}, ops_.back()->outputs[0]);
    const auto tune = [&](std::string_view key, auto value) {
      set({"training", "optimizer", key}, std::move(value));
    };
    tune("learning_rate", 0.25);
    if (dice_.chance(0.25)) {
      tune("type", dice_.pick<std::string>({"adam", "adamw"}));
      tune("eps", 0.05); // Less would make a whole step out of a gradient's rounding error.
    } else if (dice_.chance(0.4)) {
      tune("momentum", 0.5);
      tune("nesterov", dice_.chance(0.3));
    }
    for (const auto& [key, value] :
         {std::pair("weight_decay", 0.125), {"max_grad_norm", 0.1}, {"loss_scaling", 4}}) {
      if (dice_.chance(0.12)) {
        tune(key, value);
      }
    }
    if (dice_.chance(0.4)) {
      set({"training", "steps"}, int64_t{2});
    }
    if (dice_.chance(0.25)) {
      set({"options", "recompute"}, std::string("auto"));
    }
  }

  void drawPlacement() {
    const auto sharding = dice_.pick<std::string>({"manual", "manual", "auto", "phases", "phases"});
    const bool phased = sharding == "phases";
    const bool pipelined = !phased && dice_.chance(0.6);
    const int64_t ipus = dice_.between(phased ? 1 : 2, 3);
    const int64_t parts = sharding == "auto" ? ipus : dice_.pick({2, 2, 3, 3, 4});
    set({"options", "sharding"}, sharding);
    set({"device", "ipus"}, ipus);
    if (pipelined) {
      set({"options", "pipeline"}, true);
      accumulation_ = (trains_ ? 2 * parts - 1 : parts) + dice_.between(0, 1);
      if (trains_ && dice_.chance(0.25)) {
        set({"options", "recompute"}, std::string("pipeline"));
      }
    }
    if (phased) {
      Strings kinds{"weights", "activations", "optimizer_state"};
      std::erase_if(kinds, [&](const std::string&) { return dice_.chance(0.4); });
      set({"options", "offload"}, listOf(kinds));
      set({"options", "execution_phases"}, parts);
    }
    if (sharding == "auto" || (phased && dice_.chance(0.3))) {
      return;
    }
    const Ints ipuOfPart = dice_.several(parts, 0, ipus - 1);
    for (size_t op = 0; op < ops_.size(); ++op) {
      const int64_t part = static_cast<int64_t>(op) * parts / std::ssize(ops_);
      if (phased || pipelined) {
        annotate(op, phased ? "phase" : "stage", part);
      }
      if (pipelined || dice_.chance(phased ? 0.2 : 0.7)) {
        annotate(op, "ipu", pipelined ? ipuOfPart[part] : dice_.between(0, ipus - 1));
      }
    }
  }

  void drawBatches() {
    const auto often = [&](double probability) -> int64_t { return dice_.chance(probability) ? 2 : 1; };
    const int64_t accumulation = std::max(accumulation_, often(trains_ ? 0.2 : 0.02));
    for (const auto& [path, count] : {std::pair(DottedKey{"options", "accumulation"}, accumulation),
                                      {{"options", "replicas"}, often(trains_ ? 0.1 : 0.02)},
                                      {{"dataflow", "batches_per_step"}, often(0.1)}}) {
      batches_ *= count;
      if (count > 1) {
        set(path, count);
      }
    }
  }

  void drawAnchors() {
    if (dice_.chance(0.6)) {
      return;
    }
    Strings names = model_.outputs;
    std::erase_if(
        names, [&](const std::string& name) { return name != model_.outputs.back() && dice_.chance(0.2); });
    for (const DecodedNode* op : ops_) {
      names.insert(names.end(), dice_.chance(0.2) ? 1 : 0, op->outputs[0]);
    }
    for (const SourceValue& value : model_.values) {
      names.insert(names.end(), dice_.chance(0.05) ? 1 : 0, value.name);
    }
    if (trains_ && ops_.size() > 2 && dice_.chance(0.3)) {
      names.push_back(ops_.back()->inputs[0] + std::string(passes::gradientSuffix));
    }
    for (const std::string& name : names) {
      const Value every = withValueAt({}, {"every"}, Value(batches_ % 2 == 0 ? int64_t{2} : batches_));
      set({"dataflow", "anchors", name}, batches_ == 1 || dice_.chance(0.5) ? Value(std::string("all"))
                                         : dice_.chance(0.3)
                                             ? every
                                             : Value(dice_.pick<std::string>({"final", "sum"})));
    }
  }

  void drawAnnotations() {
    static const Strings excludable{"patterns", "const_fold", "merge_duplicates", "inplace", "outline"};
    const bool ranks = dice_.chance(0.35);
    const bool recomputes = trains_ && dice_.chance(0.4);
    Table block;
    for (size_t op = 0; op < ops_.size(); ++op) {
      if (ranks && dice_.chance(0.25)) {
        annotate(op, "priority", dice_.between(-2, 2));
      }
      if (ranks && dice_.chance(0.5)) {
        annotate(op, "inplace_priority", dice_.between(0, 15));
      }
      if (recomputes && dice_.chance(0.5)) {
        annotate(op, "recompute", true);
      }
      if (dice_.chance(0.01)) {
        annotate(op, "exclude", listOf({dice_.pick(excludable)}));
      }
      if (!annotations_[op].empty()) {
        block.push_back({.key = '@' + ops_[op]->name, .value = Value(std::move(annotations_[op]))});
      }
    }
    if (!block.empty()) {
      set({"annotate"}, List{Value(std::move(block))});
    }
  }

  Dice& dice_;
  const PlainModel& model_;
  bool trains_;
  std::vector<const DecodedNode*> ops_;
  /// One for each op.
  std::vector<Table> annotations_;
  Value sections_{Table()};
  int64_t accumulation_ = 1;
  int64_t batches_ = 1;
};

} // namespace

Value drawSections(Dice& dice, const PlainModel& model, bool trains) {
  return SectionDrawer(dice, model, trains).draw();
}

} // namespace graphspec::runner::fuzz
