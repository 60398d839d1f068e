#include "runner/spec/spec.hpp"

#include "engine/support/file.hpp"
#include "engine/support/glob.hpp"
#include "runner/diagnostics/text.hpp"
#include "runner/document/limits.hpp"
#include "runner/document/toml.hpp"
#include "runner/spec/engine_version.hpp"
#include "runner/spec/read_case.hpp"
#include "runner/spec/registry.hpp"
#include "runner/spec/unread_axes.hpp"

#include <filesystem>
#include <ranges>

namespace graphspec::runner {
namespace {

constexpr std::string_view extension = ".toml";

bool makesCases(std::string_view key) { return key == "vars" || key == "matrix"; }

/// Sections are taken to matter unless they are known not to. Of the options, the reference
/// gets only those that `referenceConfig` copies.
bool affectsReference(std::string_view key) {
  return !isRepeatable(key) && key != "options" && key != "description" && key != "tags";
}

Value withOverrides(Value document, const SpecSettings& settings) {
  for (const Override& override : settings.overrides) {
    document = override.applyTo(document);
  }
  specKeys().refuseUnknownIn(document);
  return document;
}

Value documentFor(const std::string& modelPath) {
  Value file(modelPath);
  file.rendered = true;
  return Value(Table{{.key = "model", .value = Value(Table{{.key = "file", .value = file}})}});
}

void checkOnnxRuntimeAsReference(const Case& testCase, const Span& span) {
  if (testCase.config.training || testCase.config.batchesPerRun() > 1) {
    invalid(span, "ONNX Runtime can be the reference only for inference, one batch at a time");
  }
}

std::string readText(const std::string& path) {
  if (std::error_code unreadable;
      std::filesystem::file_size(path, unreadable) > limits::specBytes && !unreadable) {
    const SourceFile unread{.path = path};
    invalid({.file = &unread}, "the spec is larger than {} MiB; put its data in files",
            limits::specBytes >> 20U);
  }
  return std::string(withoutByteOrderMark(blaming({}, [&] { return readFile(path); })));
}

} // namespace

bool isRepeatable(std::string_view key) { return key == "annotate" || key == "expect"; }

std::span<const Value> blocksOf(const Value& section) {
  return section.isList() ? std::span(section.list()) : std::span(&section, 1);
}

std::string SpecSettings::asFlags() const {
  std::string flags;
  for (const Override& override : overrides) {
    flags += " --set " + shellQuoted(override.assignment());
  }
  flags += tools.command.empty() ? "" : " --engine " + shellQuoted("exec:" + tools.command);
  flags += tools.allowsDroppedInputs ? " --allow-dropped-inputs" : "";
  flags += tools.ortLibrary.empty() ? "" : " --ort-lib " + shellQuoted(tools.ortLibrary);
  return threads == 1 ? flags : fmt::format("{} --threads {}", flags, threads);
}

Spec::Spec(const std::string& path, const SpecSettings& settings)
    : file_{.path = path, .text = readText(path)},
      name_(path.substr(0, path.size() - (path.ends_with(extension) ? extension.size() : 0))),
      folder_(path.substr(0, path.rfind('/') + 1)), threads_(settings.threads), tools_(settings.tools),
      hasOverrides_(!settings.overrides.empty()), document_(withOverrides(parseToml(file_), settings)),
      renderer_(document_) {
  expandMatrix();
}

Spec::Spec(std::string name, const std::string& modelPath, const SpecSettings& settings)
    : name_(std::move(name)), threads_(settings.threads), tools_(settings.tools),
      document_(withOverrides(documentFor(modelPath), settings)), renderer_(document_) {
  expandMatrix();
}

Spec::Spec(Model model, Value sections, const SpecSettings& settings)
    : threads_(settings.threads), tools_(settings.tools),
      document_(withOverrides(std::move(sections), settings)), builtModel_(std::move(model)),
      renderer_(document_) {
  expandMatrix();
}

Spec::Spec(const Spec& base, Value document)
    : file_{.path = base.file_.path}, name_(base.name_), folder_(base.folder_), threads_(base.threads_),
      tools_(base.tools_), document_(std::move(document)), renderer_(document_) {
  expandMatrix();
}

std::unique_ptr<Spec> Spec::loadWithoutOverrides() const {
  return std::unique_ptr<Spec>(new Spec(*this, parseToml(file_)));
}

void Spec::checkAxesAreRead() const { runner::checkAxesAreRead(document_, renderer_); }

Span Spec::start() const { return {.file = file_.path.empty() ? nullptr : &file_}; }

void Spec::expandMatrix() {
  if (document_.find("model") == nullptr && !builtModel_) {
    invalid(start(), "a spec needs a [model]");
  }
  const auto getVersion = [this](const Scope& current) -> const Value& {
    return getEngineVersion(getEngineKind(current), tools_);
  };
  Scope scope = Scope().withBuiltin({.name = "engine_version", .getValue = getVersion});
  if (const Value* vars = document_.find("vars")) {
    for (const Entry& variable : vars->table()) {
      scope = scope.with(variable, renderer_.render(variable.value, scope));
    }
  }
  const Value* matrix = document_.find("matrix");
  cases_ = Combinations(matrix == nullptr ? Value(Table()) : *matrix, scope, renderer_);
  if (cases_.size() == 0) {
    invalid(matrix->span, "the matrix has an empty axis, so the spec has no case");
  }
  for (const Entry& section : document_.table()) {
    if (isRepeatable(section.key)) {
      checkBlocksApply(section);
    }
  }
}

void Spec::checkBlocksApply(const Entry& section) const {
  for (const Value& block : blocksOf(section.value)) {
    if (const Value* each = block.find("each");
        each != nullptr &&
        Combinations(*each, cases_[0].scope, renderer_).size() * cases_.size() > limits::blockCombinations) {
      invalid(each->span, "over the whole matrix, this gives more than {} combinations",
              limits::blockCombinations);
    }
    if (std::ranges::all_of(std::views::iota(size_t{0}, cases_.size()),
                            [&](size_t index) { return scopesOf(block, cases_[index].scope).empty(); })) {
      const Value* when = block.find("when");
      invalid(when != nullptr ? when->span : block.span, "this {} block applies to no case: {}", section.key,
              when != nullptr ? "its when is false over the whole matrix" : "its each is always empty");
    }
  }
}

std::vector<Scope> Spec::scopesOf(const Value& block, const Scope& scope) const {
  const Value* each = block.find("each");
  const Value* when = block.find("when");
  std::vector<Scope> scopes;
  const Combinations combinations =
      each == nullptr ? Combinations(scope) : Combinations(*each, scope, renderer_);
  for (size_t index = 0; index < combinations.size(); ++index) {
    Combination combination = combinations[index];
    if (when == nullptr || renderer_.render(*when, combination.scope).boolean()) {
      scopes.push_back(std::move(combination.scope));
    }
  }
  return scopes;
}

Value Spec::renderBlocks(const Value& section, const Scope& scope) const {
  List blocks;
  for (const Value& block : blocksOf(section)) {
    const std::vector<Scope> scopes = scopesOf(block, scope);
    if (scopes.empty()) {
      continue;
    }
    Table entries = block.table();
    std::erase_if(entries, [](const Entry& entry) { return entry.key == "when" || entry.key == "each"; });
    const Value body(std::move(entries), block.span);
    for (const Scope& inner : scopes) {
      blocks.push_back(renderer_.render(body, inner));
    }
  }
  return Value(std::move(blocks), section.span);
}

Value Spec::render(std::string_view key, const Value& section, const Scope& scope) const {
  return isRepeatable(key) ? renderBlocks(section, scope) : renderer_.render(section, scope);
}

Value Spec::sectionIn(size_t index, std::string_view key) const {
  const Value* section = document_.find(key);
  return section == nullptr ? Value() : render(key, *section, cases_[index].scope);
}

List Spec::listIn(size_t index, std::string_view key) const {
  return document_.find(key) == nullptr ? List() : sectionIn(index, key).list();
}

EngineKind Spec::getEngineKind(const Scope& scope) const {
  const Value* name = document_.find("engine");
  const EngineKind kind = name == nullptr ? EngineKind::Graphspec
                                          : engineNamed(renderer_.render(*name, scope).string(), name->span);
  return tools_.command.empty() ? kind : EngineKind::Exec;
}

EngineChoice Spec::engineIn(size_t index) const {
  return {.kind = getEngineKind(cases_[index].scope), .tools = tools_};
}

Case Spec::readCase(size_t index, const Feed& feed) const {
  const auto [scope, label] = cases_[index];
  Table sections;
  Table referenceInputs;
  for (const auto& [key, keySpan, value] : document_.table()) {
    if (!makesCases(key)) {
      sections.push_back({key, keySpan, render(key, value, scope)});
      if (affectsReference(key)) {
        referenceInputs.push_back(sections.back());
      }
    }
  }
  const auto traceModelText = [this, scope](size_t offset) {
    const Value& model = *document_.find("model");
    const Value* text = model.isTable() ? model.find("text") : nullptr;
    return text == nullptr ? model.span : renderer_.trace(*text, scope, offset);
  };

  Case blank;
  blank.name = labelled(name_, label);
  blank.span = start();
  blank.folder = folder_;
  blank.engine = engineIn(index);
  blank.sections = Value(std::move(sections));
  if (builtModel_) {
    blank.source = std::make_shared<SourceModel>(*builtModel_, blank.engine.kind);
    blank.locate = [](std::optional<TextPosition>) { return Span(); };
  }
  CaseDraft draft{.result = std::move(blank), .models = models_, .traceModelText = traceModelText};
  draft.result.config.registry = &registry();
  draft.result.config.threads = threads_;
  draft.result.referenceInputs = Value(std::move(referenceInputs));
  specKeys().read(draft.result.sections, draft);
  // Options and annotations decide whether the reference applies `softmax_nll_grad`.
  if (draft.result.source && draft.result.source->opTypes().contains("Nll")) {
    draft.result.referenceInputs = draft.result.sections;
  }
  if (feed) {
    draft.data.fed = feed(draft.result);
  }
  if (draft.result.reference == EngineKind::OnnxRuntime) {
    checkOnnxRuntimeAsReference(draft.result, document_.find("reference")->span);
  }
  bindData(draft.data, draft.result);
  return std::move(draft.result);
}

std::string Spec::labelled(std::string_view name, std::string_view label) {
  return label.empty() ? std::string(name) : fmt::format("{}[{}]", name, label);
}

bool picksCase(std::string_view glob, std::string_view specName, std::string_view label) {
  return matchesGlob(glob, Spec::labelled(specName, label)) || (!label.empty() && matchesGlob(glob, label));
}

} // namespace graphspec::runner
