#include "runner/coverage/features.hpp"

#include "engine/ir/subgraph.hpp"
#include "engine/passes/registry.hpp"
#include "engine/passes/training/differentiable.hpp"
#include "runner/spec/settings.hpp"

namespace graphspec::runner {
namespace {

using FeatureKind = Feature::Kind;

std::string qualifiedName(const OpDef& def) {
  const std::string_view domain = def.deferral ? def.deferral->domain : def.domain;
  return domain == onnxDomain ? std::string(def.name) : fmt::format("{}.{}", domain, def.name);
}

std::string_view ownerOf(std::string_view rule) { return rule.substr(0, rule.find('/')); }

bool isBooleanOption(std::string_view name) {
  const auto def = std::ranges::find(optionDefs(), name, &OptionDef::name);
  return def != optionDefs().end() && std::holds_alternative<bool Options::*>(def->field);
}

/// A setting with choices has a feature for each, and any other has one. With `used`, only those
/// that it has chosen, or has changed from the default.
template <typename Owner, typename... Types>
void addSettings(Features& features, FeatureKind kind, std::span<const SettingDef<Owner, Types...>> defs,
                 const std::type_identity_t<Owner>* used) {
  static const Owner defaults;
  for (const auto& def : defs) {
    const auto isChosen = [&]<typename Field>(Field Owner::* field, std::string_view choice) {
      if constexpr (std::is_same_v<Field, std::string>) {
        return used->*field == choice;
      } else if constexpr (std::is_same_v<Field, Strings>) {
        return std::ranges::contains(used->*field, choice);
      } else {
        return used->*field != defaults.*field;
      }
    };
    for (const std::string_view choice :
         def.choices.empty() ? std::vector<std::string_view>(1) : def.choices) {
      const bool isSwitch = kind == FeatureKind::Option && isBooleanOption(def.name);
      if (!isSwitch &&
          (used == nullptr || std::visit([&](auto field) { return isChosen(field, choice); }, def.field))) {
        features.insert(
            {kind, choice.empty() ? std::string(def.name) : fmt::format("{}={}", def.name, choice)});
      }
    }
  }
}

Feature switchOfOption(const Registry& registry, std::string_view name) {
  const bool isPass = std::ranges::contains(registry.pipeline(), name, &Pass::name);
  return {isPass ? FeatureKind::Pass : FeatureKind::BooleanOption, std::string(name)};
}

bool checksGradients(const Case& testCase) {
  return testCase.config.training && std::ranges::any_of(testCase.expectations, [](const Value& block) {
           const Value* gradients = block.find("gradients");
           return gradients != nullptr && gradients->boolean();
         });
}

/// Of the ops that lie between a floating-point input or weight and the loss.
void addGradients(Features& features, const Graph& graph, const std::string& loss) {
  const passes::LossDependence dependence(graph, graph.findTensor(loss));
  const auto varies = [&](TensorId input) {
    return input != TensorId::None && graph[input].kind != TensorKind::Constant &&
           isFloat(graph[input].type.dtype);
  };
  for (const OpId id : graph.ops()) {
    const Op& op = graph[id];
    if (std::ranges::any_of(op.inputs, varies) &&
        std::ranges::any_of(op.outputs, [&](TensorId output) { return dependence.isSmooth(output); })) {
      features.insert({FeatureKind::Gradient, qualifiedName(*op.def)});
    }
  }
}

/// Import turns some nodes into other ops, so no graph shows their types.
void addSourceOps(Features& features, const Case& testCase) {
  const OpRegistry& ops = testCase.config.registry->ops();
  const std::vector<const OpDef*> all = ops.all();
  for (const std::string& type : testCase.source->opTypes()) {
    if (const auto defs = std::ranges::equal_range(all, std::string_view(type), {}, &OpDef::name);
        defs.size() == 1) {
      features.insert({FeatureKind::Op, qualifiedName(*defs.front())});
    }
  }
}

} // namespace

Features featuresOf(const Registry& registry) {
  Features features;
  for (const Pass& pass : registry.pipeline()) {
    if (!pass.rules.empty() || pass.onByDefault.has_value()) {
      features.insert({FeatureKind::Pass, std::string(pass.name)});
    }
  }
  for (const Pattern& pattern : registry.patterns()) {
    features.insert({FeatureKind::Pattern, std::string(pattern.name)});
  }
  for (const Described& rule : registry.rules()) {
    features.insert({FeatureKind::Rule, std::string(rule.name)});
  }
  for (const OptionDef& def : optionDefs()) {
    if (isBooleanOption(def.name)) {
      features.insert(switchOfOption(registry, def.name));
    }
  }
  for (const OpDef* def : registry.ops().all()) {
    features.insert({FeatureKind::Op, qualifiedName(*def)});
    if (def->gradient != nullptr) {
      features.insert({FeatureKind::Gradient, qualifiedName(*def)});
    }
  }
  addSettings(features, FeatureKind::Option, optionDefs(), nullptr);
  addSettings(features, FeatureKind::OptimizerSetting, optimizerSettingDefs(), nullptr);
  return features;
}

void recordFeatures(Case& testCase, Features& features) {
  SessionConfig& config = testCase.config;
  addSourceOps(features, testCase);
  addSettings(features, FeatureKind::Option, optionDefs(), &config.options);
  if (config.training) {
    addSettings(features, FeatureKind::OptimizerSetting, optimizerSettingDefs(), &config.training->optimizer);
  }
  // Without rules, nothing tells whether an option had any effect.
  for (const OptionDef& def : optionDefs()) {
    const auto pass = std::ranges::find(config.registry->pipeline(), def.name, &Pass::name);
    const bool hasRules = pass != config.registry->pipeline().end() && !pass->rules.empty();
    if (!hasRules && isBooleanOption(def.name) && config.options.*std::get<bool Options::*>(def.field)) {
      features.insert(switchOfOption(*config.registry, def.name));
    }
  }
  config.mayRewrite = [&features](const Rewrite& rewrite) {
    const std::string_view owner = ownerOf(rewrite.rule);
    features.insert({owner == rewrite.pass ? FeatureKind::Pass : FeatureKind::Pattern, std::string(owner)});
    features.insert({FeatureKind::Rule, std::string(rewrite.rule)});
    return true;
  };
  const std::string loss = checksGradients(testCase) ? config.training->loss : "";
  config.afterPass = [&features, loss](const PassRun& run, const Graph& graph) {
    if (run.pass == "import" && !loss.empty()) {
      addGradients(features, graph, loss);
    }
    for (const Graph* part : run.changed ? withSubgraphs(graph) : std::vector<const Graph*>()) {
      for (const OpId id : part->ops()) {
        features.insert({FeatureKind::Op, qualifiedName(*(*part)[id].def)});
      }
    }
  };
}

void switchFeatureOff(Case& testCase, const Feature& feature) {
  if (isBooleanOption(feature.name)) {
    switchOff(testCase.config.options, feature.name);
  } else {
    testCase.config.mayRewrite = [name = feature.name](const Rewrite& rewrite) {
      return rewrite.rule != name && ownerOf(rewrite.rule) != name;
    };
  }
}

} // namespace graphspec::runner
