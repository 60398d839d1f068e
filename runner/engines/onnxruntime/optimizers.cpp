#include "runner/engines/onnxruntime/optimizers.hpp"

#include "engine/onnx/export.hpp"
#include "runner/engines/onnxruntime/library.hpp"

#include <array>
#include <ranges>

namespace graphspec::runner::ort {
namespace {

constexpr std::string_view basicRules = "Level1_RuleBasedTransformer";
constexpr std::string_view extendedRules = "Level2_RuleBasedTransformer";

struct Rule {
  std::string_view name;
  std::string_view transformer = basicRules;
};

/// Neither a call nor the log names these. A test checks the list against the installed release.
constexpr auto rules = std::to_array<Rule>({
    {"EliminateIdentity"},
    {"EliminateSlice"},
    {"UnsqueezeElimination"},
    {"EliminateDropout"},
    {"ExpandElimination"},
    {"CastElimination"},
    {"PreShapeNodeElimination"},
    {"NoopElimination"},
    {"DivMulFusion"},
    {"FuseReluClip"},
    {"GemmSumFusion"},
    {"GemmTransposeFusion"}, // Level2_RuleBasedTransformer applies it again.
    {"NotWhereFusion"},
    {"ConvAddFusion"},
    {"ConvMulFusion"},
    {"ConvBNFusion"},
    {"Pad_Fusion"},
    {"MatMul_BatchNormalization_Fusion"},
    {"LabelEncoderFusion"},
    {"ClipQuantRewrite", extendedRules},
    {"ReluQuantRewrite", extendedRules},
});

/// Every transformer that a session has runs on any model, so a trivial one shows them.
std::vector<Optimizer> probe(const Library& library) {
  const Source trivial{
      .bytes = exportWithValues(Model::parse("g (float x) => (float y) { y = Neg (x) }", 13), {})};
  const auto transformersAt = [&](std::string_view level, Strings disabled) {
    std::vector<PassRun> runs;
    std::ignore = library.open(trivial, {.level = level, .disabled = std::move(disabled), .runs = &runs});
    return runs;
  };
  const auto has = [](const std::vector<PassRun>& runs, std::string_view name) {
    return std::ranges::contains(runs, name, &PassRun::pass);
  };
  const std::vector<PassRun> all = transformersAt("all", {});
  const std::vector<PassRun> layout =
      library.hasLayoutLevel() ? transformersAt("layout", {}) : std::vector<PassRun>();
  const std::vector<PassRun> extended = transformersAt("extended", {});
  const std::vector<PassRun> basic = transformersAt("basic", {});
  auto names = all | std::views::transform([](const PassRun& run) { return std::string(run.pass); }) |
               std::ranges::to<Strings>();
  const std::vector<PassRun> stubborn = transformersAt("all", names);

  std::vector<Optimizer> found;
  for (const PassRun& run : all) {
    if (std::ranges::contains(found, run.pass, &Optimizer::name)) {
      continue;
    }
    const bool switchable = !has(stubborn, run.pass);
    const std::string_view level = has(basic, run.pass)      ? "basic"
                                   : has(extended, run.pass) ? "extended"
                                   : has(layout, run.pass)   ? "layout"
                                                             : "all";
    found.push_back({.name = run.pass,
                     .help = switchable ? fmt::format("A graph transformer, from level {}.", level)
                                        : "A graph transformer that cannot be switched off.",
                     .switchable = switchable});
    for (const Rule& rule : rules) {
      if (rule.transformer == run.pass) {
        found.push_back(
            {.name = rule.name, .help = fmt::format("A rule of {}.", run.pass), .transformer = run.pass});
      }
    }
  }
  return found;
}

} // namespace

const std::vector<Optimizer>& optimizers(const ExternalTools& tools) {
  static const std::vector<Optimizer> all = probe(Library::get(tools));
  return all;
}

} // namespace graphspec::runner::ort
