#include "runner/spec/sections.hpp"

namespace graphspec::runner {
namespace {

struct ModelSection {
  const Entry* text = nullptr;
  const Entry* file = nullptr;
  int opset = defaultOpset;
  Table dims;
};

void readOpset(const Entry& entry, ModelSection& model) {
  if (!std::in_range<int>(entry.value.integerFrom(1))) {
    entry.value.refuse("an opset's version");
  }
  model.opset = static_cast<int>(entry.value.integer());
}

const Keys<ModelSection> modelKeys{
    "model key",
    {{"text", form::string,
      "The model in ONNX's text syntax. It may leave out its header and the types of outputs.",
      [](const Entry& entry, ModelSection& model) { model.text = &entry; }},
     {"file", form::string, "A .onnx or .onnxtxt file, relative to the spec.",
      [](const Entry& entry, ModelSection& model) { model.file = &entry; }},
     {"opset", form::positive, "The opset of text that has no header. The default is 21.", readOpset},
     {"dims", form::table<form::natural>,
      "Sizes for symbolic dimensions, by name. The shapes of given data bind them too.",
      [](const Entry& entry, ModelSection& model) { model.dims = entry.value.table(); }}}};

DimBindings readDims(const Table& dims, const Model& model) {
  std::set<std::string_view> symbols;
  for (const SourceValue& value : model.values()) {
    if (value.dims) {
      std::ranges::transform(*value.dims, std::inserter(symbols, symbols.end()), &Dim::symbol);
    }
  }
  symbols.erase("");
  DimBindings bindings;
  for (const Entry& entry : dims) {
    requireKnown(entry.keySpan, "dimension", entry.key, std::vector(std::from_range, symbols));
    bindings[entry.key] = entry.value.integerFrom(0);
  }
  return bindings;
}

size_t approximateBytes(const SourceModel& source) {
  constexpr size_t bytesPerTextByte = 32;
  size_t bytes = source.origin.text.size() * bytesPerTextByte;
  for (const SourceValue& value : source.model.values()) {
    bytes += value.initializer ? value.initializer.bytes() : 0;
  }
  return bytes;
}

} // namespace

Form modelForm() { return modelKeys.form(); }

void readModel(const Entry& section, CaseDraft& draft) {
  ModelSection model;
  modelKeys.read(section.value, model);
  if ((model.text == nullptr) == (model.file == nullptr)) {
    invalid(section.keySpan, "a model needs either text or file");
  }
  const Entry& given = model.text != nullptr ? *model.text : *model.file;
  ModelOrigin origin{.opset = model.opset};
  if (model.text != nullptr) {
    origin.text = given.value.string();
  } else if (given.value.string().empty()) {
    given.value.refuse("a file's name");
  } else {
    origin.path = resolvePath(draft.result.folder, given.value.string());
  }

  Case& result = draft.result;
  result.locate = [text = origin.text, span = given.span(),
                   trace = draft.traceModelText](std::optional<TextPosition> position) {
    if (!position || text.empty()) {
      return span;
    }
    // A fault at the end of the text is shown on its last line.
    return trace(std::min(offsetOf(text, *position), text.size() - 1));
  };
  try {
    result.source = draft.models.get(
        fmt::format("{} {} {:?} {}", engineName(result.engine.kind), origin.opset, origin.path, origin.text),
        [&] { return SourceModel(std::move(origin), result.engine.kind); }, approximateBytes);
  } catch (const Error& error) {
    throwSpecError(result.locate(error.position()), error.what());
  }
  if (!model.dims.empty()) {
    result.config.bindings.dims = readDims(model.dims, result.model());
  }
}

} // namespace graphspec::runner
