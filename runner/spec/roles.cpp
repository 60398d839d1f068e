#include "runner/spec/roles.hpp"

#include "engine/support/glob.hpp"
#include "engine/support/suggest.hpp"
#include "runner/diagnostics/text.hpp"
#include "runner/spec/registry.hpp"

#include <cctype>

namespace graphspec::runner {
namespace {

/// The roles that are not an op's type, without the numbers that may follow them.
constexpr std::string_view namedRoles =
    "Accumulator Again Bias Constant Filters Gap Grad GradSeed GradZeros Grouped Input IsActive Iteration "
    "Joined LhsExpand LhsGrad LhsReshape LoadInPhase Merged OnIpu OutReshape Output Recompute Remote "
    "ReplicaMean Result RhsExpand RhsGrad RhsReshape Ring Sequence SkippedUpdates Square Statistic ToIpu "
    "Velocity grad";

/// A shorter word is one slip from too many others.
constexpr size_t shortestMisspelling = 4;

const Strings& builtinRoles() {
  static const Strings all = [] {
    const std::vector<std::string_view> named = split(namedRoles, ' ');
    Strings roles(named.begin(), named.end());
    for (const OpDef* def : builtinRegistry().ops().all()) {
      roles.emplace_back(def->name);
      roles.push_back(fmt::format("Grad{}", def->name));
    }
    return roles;
  }();
  return all;
}

/// Other engines, out-of-tree passes and the bodies of functions bring names of their own.
bool hasOnlyBuiltinRoles(const SourceModel& source) {
  return source.engine == EngineKind::Graphspec && &registry() == &builtinRegistry() &&
         std::ranges::all_of(source.opTypes(), [](const std::string& type) {
           return std::ranges::contains(builtinRoles(), type);
         });
}

/// Case aside, they differ at most by one letter, or by a swap of two neighbours.
bool isOneSlipApart(std::string_view a, std::string_view b) {
  const auto same = [](unsigned char x, unsigned char y) { return std::tolower(x) == std::tolower(y); };
  while (!a.empty() && !b.empty() && same(a.front(), b.front())) {
    a.remove_prefix(1);
    b.remove_prefix(1);
  }
  while (!a.empty() && !b.empty() && same(a.back(), b.back())) {
    a.remove_suffix(1);
    b.remove_suffix(1);
  }
  return std::max(a.size(), b.size()) <= 1 ||
         (a.size() == 2 && b.size() == 2 && same(a[0], b[1]) && same(a[1], b[0]));
}

} // namespace

void checkRoles(std::string_view glob, const Span& span, const SourceModel& source) {
  const bool isLiteral = isLiteralGlob(glob);
  if ((isLiteral && !glob.contains('/')) || !hasOnlyBuiltinRoles(source)) {
    return;
  }
  const bool spellsOrigin = source.isDerived(glob);
  std::string words(glob);
  std::ranges::replace_if(words, [](unsigned char letter) { return std::isalnum(letter) == 0; }, ' ');
  for (const std::string_view word : split(words, ' ')) {
    const std::string_view stem = word.substr(0, word.find_last_not_of("0123456789") + 1);
    const auto has = [&](const std::string& role) { return isLiteral ? role == stem : role.contains(stem); };
    if (std::ranges::any_of(builtinRoles(), has) || source.hasNameWith(word)) {
      continue;
    }
    const auto near = std::ranges::find_if(builtinRoles(), std::bind_front(isOneSlipApart, stem));
    if (!spellsOrigin) {
      invalid(span, "'{}' can match nothing: no name in the model, and no role, has '{}'{}", glob, word,
              suggest(glob, source.opNames()));
    } else if (near != builtinRoles().end() && stem.size() >= shortestMisspelling) {
      invalid(span, "unknown role '{}'; did you mean '{}'?", stem, *near);
    }
  }
}

} // namespace graphspec::runner
