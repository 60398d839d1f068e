#include "engine/passes/registry.hpp"

#include "engine/ops/builtin.hpp"
#include "engine/support/suggest.hpp"

#include <ranges>

namespace graphspec {
namespace {

/// So that it is a bare key in TOML, and a plain word in a shell.
bool isLowerCaseWord(std::string_view name) {
  return !name.empty() &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string_view::npos;
}

void appendNew(std::vector<Described>& list, const Described& item) {
  if (!std::ranges::contains(list, item.name, &Described::name)) {
    list.push_back(item);
  }
}

} // namespace

bool Pass::isOn(const Options& options) const {
  if (onByDefault) {
    const auto own = options.switches.find(name);
    return own == options.switches.end() ? *onByDefault : own->second;
  }
  return option == nullptr || options.*option;
}

const Registry& builtinRegistry() {
  static const Registry builtin;
  return builtin;
}

Registry::Registry() : patterns_(passes::builtinPatterns()), pipeline_(passes::builtinPasses()) {}

void Registry::addOp(OpDef def) {
  // Selectors, patterns and tuned kernels go by an op's type without its domain.
  if (std::ranges::contains(ops().all(), def.name, &OpDef::name)) {
    failInternally("there is already an op called {}", def.name);
  }
  if (def.name.empty() || def.infer == nullptr || def.kernel == nullptr) {
    failInternally("op '{}' needs a name, an infer function and a kernel", def.name);
  }
  if (!ops_) {
    ops_ = builtinOps();
  }
  ops_->add(std::move(def));
}

void Registry::addPattern(Pattern pattern) {
  checkNames(pattern.name, pattern.rules);
  if (pattern.rewrite == nullptr || pattern.rules.empty()) {
    failInternally("pattern {} needs a rewrite function and at least one rule", pattern.name);
  }
  patterns_.push_back(std::move(pattern));
}

void Registry::addPass(ExtensionPass pass) {
  checkNames(pass.name, pass.rules);
  if (pass.run == nullptr) {
    failInternally("pass {} needs a run function", pass.name);
  }
  const auto followed = std::ranges::find(pipeline_, pass.follows, &Pass::name);
  if (followed == pipeline_.end()) {
    auto names =
        pipeline_ | std::views::transform(&Pass::name) | std::ranges::to<std::vector<std::string_view>>();
    failInternally("pass {} follows the unknown pass '{}'{}", pass.name, pass.follows,
                   suggestion(pass.follows, names));
  }
  const auto groupEnd = followed->role != Pass::Role::Simplifying
                            ? followed + 1
                            : std::find_if(followed, pipeline_.end(), [](const Pass& next) {
                                return next.role != Pass::Role::Simplifying;
                              });
  const auto place =
      std::find_if(groupEnd, pipeline_.end(), [](const Pass& next) { return !next.onByDefault.has_value(); });
  pipeline_.insert(place, {.name = pass.name,
                           .help = pass.help,
                           .run = pass.run,
                           .rules = std::move(pass.rules),
                           .onByDefault = pass.onByDefault,
                           .form = followed->form,
                           .entersSubgraphs = pass.entersSubgraphs});
}

void Registry::checkNames(std::string_view owner, const Rules& rules) const {
  if (!isLowerCaseWord(owner)) {
    failInternally("the name '{}' must be made of lower-case letters, digits and underscores", owner);
  }
  if (std::ranges::contains(pipeline_, owner, &Pass::name) ||
      std::ranges::contains(patterns_, owner, &Pattern::name) ||
      std::ranges::contains(optionDefs(), owner, &OptionDef::name)) {
    failInternally("there is already a pass, pattern or option called {}", owner);
  }
  const std::string prefix = fmt::format("{}/", owner);
  for (const auto& [name, help] : rules) {
    if (!name.starts_with(prefix) || !isLowerCaseWord(name.substr(prefix.size())) ||
        std::ranges::count(rules, name, &Described::name) > 1) {
      failInternally("the rule '{}' needs a name of its own, of the form {}lower_case", name, prefix);
    }
  }
}

const OpRegistry& Registry::ops() const { return ops_ ? *ops_ : builtinOps(); }

std::vector<Described> Registry::passes() const {
  std::vector<Described> passes;
  for (const Pass& pass : pipeline_) {
    appendNew(passes, {.name = pass.name, .help = pass.help});
  }
  return passes;
}

Rules Registry::rules() const {
  Rules rules;
  const auto append = [&](const Described& rule) { appendNew(rules, rule); };
  for (const Pass& pass : pipeline_) {
    std::ranges::for_each(pass.rules, append);
    for (const Pattern& pattern : pass.name == "patterns" ? patterns() : std::span<const Pattern>()) {
      std::ranges::for_each(pattern.rules, append);
    }
  }
  return rules;
}

std::vector<Described> Registry::switches() const {
  std::vector<Described> switches;
  for (const Pass& pass : pipeline_) {
    if (pass.onByDefault) {
      switches.push_back({.name = pass.name, .help = pass.help});
    }
  }
  switches.append_range(rules());
  return switches;
}

} // namespace graphspec
