#include "runner/check/expectations.hpp"
#include "runner/check/goldens.hpp"

namespace graphspec::runner {
namespace {

struct GoldenCheck {
  const Artifact* artifact;
  Span span;
  std::string_view after;
  Tolerance tolerance;

  void operator()(const Inspection& inspection) const {
    if (artifact->needs == Needs::Run && inspection.results.anchors.empty()) {
      inspection.refute(span, "there is no anchor to compare with the golden file");
      return;
    }
    const GoldenFile& file = inspection.goldens.file(artifact->name);
    Recording actual{.artifact = std::string(artifact->name),
                     .section = sectionAfter(inspection.section, after),
                     .text = asSectionText(artifact->print(inspection.graph, inspection.results))};
    std::optional<Finding> finding = compare(file, actual, inspection.results);
    if (!finding) {
      return;
    }
    if (file.replaceable) {
      finding->diagnostic.notes.push_back(
          {"help", "if the result is right, rerun with --update to record it"});
      finding->recording = std::move(actual);
    }
    inspection.findings.push_back(std::move(*finding));
  }

  [[nodiscard]] std::optional<Finding> compare(const GoldenFile& file, const Recording& actual,
                                               const Results& results) const {
    const auto section = file.sections.find(actual.section);
    if (section == file.sections.end() || !file.fault.empty()) {
      const std::string fault =
          file.fault.empty() ? fmt::format("{} has no section '{}'", file.path, actual.section) : file.fault;
      return Finding{.diagnostic = {span, fault}, .refutes = false, .meetsXfail = false};
    }
    const std::string& golden = section->second.text;
    if (golden == actual.text) {
      return std::nullopt;
    }
    std::string message = fmt::format("{} differs from {}", artifact->name, file.path);
    if (artifact->compare != nullptr) {
      const std::optional<std::string> mismatch = artifact->compare(results, golden, tolerance);
      if (!mismatch) {
        return std::nullopt;
      }
      message += ": " + *mismatch;
    }
    Finding finding{.diagnostic = {span, message}};
    finding.diagnostic.diff = file.diffTo(actual);
    return finding;
  }
};

} // namespace

void readGolden(const Entry& entry, Block& block) {
  for (const Value& name : itemsOf(entry)) {
    const Artifact* artifact = lookUp(artifacts(), name.span, "artifact", name.string());
    const EngineChoice& engine = block.testCase.engine;
    if (artifact->needs == Needs::Graph && engine.kind == EngineKind::OnnxRuntime &&
        (engine.options.level == "layout" || engine.options.level == "all")) {
      invalid(name.span,
              R"(at level "{}" ONNX Runtime's graph depends on the CPU; a golden needs "extended" or lower)",
              engine.options.level);
    }
    if (artifact->needs == Needs::Run) {
      block.expectations.tensorsWithExpectedValues.insert_range(block.testCase.anchorNames());
    }
    block.add(name.span, artifact->needs, GoldenCheck{artifact, name.span, block.after, block.tolerance});
  }
}

} // namespace graphspec::runner
