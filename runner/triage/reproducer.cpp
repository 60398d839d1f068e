#include "runner/triage/reproducer.hpp"

#include "engine/ops/join.hpp"
#include "engine/passes/roots.hpp"

#include "engine/tensor/text.hpp"
#include "engine/tensor/value.hpp"
#include "runner/check/expectations.hpp"
#include "runner/check/judge.hpp"
#include "runner/diagnostics/text.hpp"
#include "runner/document/edit.hpp"
#include "runner/document/print_toml.hpp"
#include "runner/spec/annotation_reads.hpp"

#include <ranges>
#include <unordered_set>

namespace graphspec::runner {
namespace {

using NameSet = std::unordered_set<std::string>;

const DottedKey anchorsPath{"dataflow", "anchors"};

std::string primalOf(const std::string& tensor) {
  constexpr std::string_view suffix = passes::gradientSuffix;
  return tensor.substr(0, tensor.size() - (tensor.ends_with(suffix) ? suffix.size() : 0));
}

Value elementOf(const Array& array, int64_t index) {
  if (array.dtype() == DType::String) {
    return Value(std::string(array.span<const Text>()[static_cast<size_t>(index)].view()));
  }
  const std::string digits = elementToString(array, index);
  if (array.dtype() == DType::Bool) {
    return Value(digits == "true");
  }
  const std::optional<int64_t> whole = digits == "-0" ? std::nullopt : parseNumber<int64_t>(digits);
  return whole ? Value(*whole) : Value(*parseNumber<double>(digits));
}

Value nestedLists(const Array& array) {
  List items;
  if (array.type().kind == ValueKind::Sequence) {
    items.append_range(entriesOf(array) | std::views::transform(nestedLists));
    return Value(std::move(items));
  }
  if (array.shape().empty()) {
    return elementOf(array, 0);
  }
  for (int64_t index = 0; array.elements() > 0 && index < array.shape()[0]; ++index) {
    items.push_back(nestedLists(array.at(index)));
  }
  return Value(std::move(items));
}

/// Gives the value what the case binds to it, and says under which key a spec must then list it.
std::optional<std::string_view> bindValue(SourceValue& value, const Bindings& bindings) {
  for (const auto& [key, given] :
       {std::pair("weights", &bindings.weights), std::pair("constants", &bindings.constants)}) {
    if (const auto bound = given->find(value.name); bound != given->end()) {
      value.isInput = value.isInput && value.initializer;
      value.initializer = bound->second ? bound->second : value.initializer;
      value.dims = dimsOf(value.initializer.shape());
      const bool isWeightAnyway = value.isInput || (isFloat(value.dtype) && !value.dims->empty());
      return isWeightAnyway == (given == &bindings.weights) ? std::nullopt : std::optional(key);
    }
  }
  return std::nullopt;
}

Value withFilesRead(const Value& value, const std::string& folder) {
  if (!value.isTable()) {
    return value;
  }
  if (const Value* file = value.find("file"); file != nullptr && file->isString()) {
    return nestedLists(loadArray(resolvePath(folder, file->string())));
  }
  Table entries = value.table();
  for (Entry& entry : entries) {
    entry.value = withFilesRead(entry.value, folder);
  }
  return Value(std::move(entries), value.span);
}

Value standaloneExpectations(const Case& testCase) {
  auto blocks =
      testCase.expectations |
      std::views::transform([&](const Value& block) { return withFilesRead(block, testCase.folder); }) |
      std::ranges::to<List>();
  return Value(std::move(blocks));
}

NamedArrays stepOf(const BatchValues& inputs, int64_t batches) {
  NamedArrays step;
  for (const auto& [name, values] : inputs) {
    std::vector<Array> parts(static_cast<size_t>(batches));
    for (size_t batch = 0; batch < parts.size(); ++batch) {
      parts[batch] = values.at(batch % values.size());
    }
    step[name] = batches == 1 ? parts[0] : blaming({}, [&] { return ops::stack(parts, 0); });
  }
  return step;
}

NameSet opNamesIn(const DecodedGraph& model) {
  NameSet names;
  std::vector<const DecodedGraph*> graphs{&model};
  for (size_t next = 0; next < graphs.size(); ++next) {
    for (const DecodedNode& node : graphs[next]->nodes) {
      names.insert(node.name);
      for (const auto& [name, body] : node.graphs) {
        graphs.push_back(body.get());
      }
    }
  }
  return names;
}

Value withoutStaleAnnotations(const Value& blocks, const NameSet& ops) {
  List kept;
  for (const Value& block : blocks.list()) {
    kept.push_back(keepingNames(block, [&](const std::string& selector) {
      return !selector.starts_with('@') || selector.find_first_of("*|[") != std::string::npos ||
             ops.contains(selector.substr(1));
    }));
  }
  std::erase_if(kept, [](const Value& block) { return block.table().empty(); });
  return Value(std::move(kept));
}

} // namespace

Value dataOf(const Array& array) {
  if (array.dtype() == DType::String && array.shape().empty()) {
    return Value(List{elementOf(array, 0)});
  }
  const bool fills =
      array.type().isTensor() && array.dtype() != DType::String && array.elements() > 1 &&
      std::equal(array.data() + byteWidth(array.dtype()), array.data() + array.bytes(), array.data());
  return fills ? elementOf(array, 0) : nestedLists(array);
}

Value withTolerance(Value block, const Tolerance& tolerance) {
  for (const auto& [key, part] : {std::pair("rtol", tolerance.rtol), {"atol", tolerance.atol}}) {
    block = part ? withValueAt(block, {"tolerance", key}, Value(*part)) : block;
  }
  return block;
}

Reproducer Reproducer::of(const Case& testCase) {
  Reproducer result{.model = plainFormOf(testCase.model()),
                    .settings = {.threads = testCase.config.threads, .tools = testCase.engine.tools}};
  result.sections = keepingNames(testCase.sections, [](const std::string& key) {
    return std::ranges::contains(std::initializer_list<std::string_view>{"run", "reference", "engine",
                                                                         "options", "device", "dataflow",
                                                                         "training", "annotate"},
                                 key);
  });
  if (!testCase.expectations.empty()) {
    result.sections = withValueAt(result.sections, {"expect"}, standaloneExpectations(testCase));
  }
  result.setInputs(testCase);
  for (SourceValue& value : result.model.values) {
    if (const std::optional<std::string_view> key = bindValue(value, testCase.config.bindings)) {
      result.sections = withValueAt(result.sections, {*key, value.name}, Value(std::string("keep")));
    }
  }
  return result;
}

void Reproducer::setInputs(const Case& testCase) {
  inputs.clear();
  const int64_t batches = testCase.config.batchesPerRun();
  for (const auto& [name, step] : testCase.makeInputs()) {
    for (int64_t batch = 0; batch < batches; ++batch) {
      inputs[name].push_back(batches == 1 ? step : step.at(batch));
    }
  }
}

Subject Reproducer::toSubject() const {
  // A spec renders its sections, and a tensor's name may look like a template.
  const auto spec = std::make_shared<const Spec>(
      Model::build(model), hasTemplates(sections) ? withNamesMapped(sections, withoutTemplates) : sections,
      settings);
  Case testCase =
      spec->readCase(0, [&](const Case& draft) { return stepOf(inputs, draft.config.batchesPerRun()); });
  if (testCase.expectations.empty()) {
    for (Input& input : testCase.inputs) {
      input.random = sampleIndex ? std::optional(Data::Random()) : std::nullopt;
    }
    return {std::move(testCase), std::bind_front(examineWithin, tolerance, sampleIndex)};
  }
  return {std::move(testCase), [spec](const Case& variant) {
            return Judge(*spec, false).findFaults(0, variant, readExpectations(variant));
          }};
}

std::string Reproducer::toSpec(const std::string& description) const {
  Value document(Table{{.key = "description", .value = Value(description)}});
  document = withValueAt(document, {"model", "text"}, Value(printModel(model)));
  const Subject subject = toSubject();
  const NamedArrays step = subject.testCase.makeInputs();
  // A spec is invalid if it has an annotation that its only case does not read.
  const Value validSections =
      withValueAt(sections, {"annotate"}, Value(removeUnreadAnnotations(subject.testCase)));
  for (const SourceValue& value : model.values) {
    const auto given = step.find(value.name);
    if (given == step.end() || given->second.type().kind == ValueKind::Nothing) {
      continue;
    }
    // One number cannot give a shape that the model leaves open.
    const bool shaped = boundType(value, {}).has_value();
    document = withValueAt(document, {"inputs", value.name},
                           shaped ? dataOf(given->second) : nestedLists(given->second));
  }
  for (const bool last : {false, true}) {
    for (const auto& [key, span, value] : validSections.table()) {
      const bool isEmpty = value.isList() ? value.list().empty() : value.isTable() && value.table().empty();
      if (!isEmpty && (key == "expect") == last) {
        document = withValueAt(document, {key},
                               value.isList() && value.list().size() == 1 ? value.list()[0] : value);
      }
    }
  }
  return printToml(document);
}

Strings Reproducer::roots() const {
  Strings names = model.outputs;
  if (const Value* anchors = findAt(sections, anchorsPath)) {
    for (const std::string& name : namesIn(*anchors)) {
      names.insert(names.end(), {name, primalOf(name)});
    }
  }
  if (const Value* loss = findAt(sections, {"training", "loss"})) {
    names.push_back(loss->string());
  }
  return names;
}

void Reproducer::expose(const std::string& tensor) {
  if (!std::ranges::contains(model.outputs, tensor)) {
    model.outputs.push_back(tensor);
    model.declaredOutputs.emplace_back();
  }
  const Value* anchors = findAt(sections, anchorsPath);
  if (anchors != nullptr && anchors->isTable()) {
    sections = withValueAt(sections, {"dataflow", "anchors", tensor}, Value(std::string("all")));
  } else if (anchors != nullptr && !std::ranges::contains(anchors->list(), Value(tensor))) {
    List names = anchors->list();
    names.emplace_back(tensor);
    sections = withValueAt(sections, anchorsPath, Value(std::move(names)));
  }
}

void Reproducer::tidy() {
  const Strings wanted = roots();
  NameSet needed(std::from_range, wanted);
  NameSet defined;
  std::vector<DecodedNode> nodes;
  for (DecodedNode& node : model.nodes | std::views::reverse) {
    if (std::ranges::any_of(
            node.outputs, [&](const std::string& name) { return !name.empty() && needed.contains(name); })) {
      needed.insert_range(node.inputs);
      needed.insert_range(node.captures);
      defined.insert_range(node.outputs);
      nodes.push_back(std::move(node));
    }
  }
  std::ranges::reverse(nodes);
  model.nodes = std::move(nodes);
  std::erase_if(model.values, [&](const SourceValue& value) { return !needed.contains(value.name); });
  std::erase_if(inputs, [&](const auto& input) { return !needed.contains(input.first); });
  std::ranges::transform(model.values, std::inserter(defined, defined.end()), &SourceValue::name);

  const bool trains = sections.find("training") != nullptr;
  const auto exists = [&](const std::string& name) {
    return defined.contains(name) || (trains && defined.contains(primalOf(name)));
  };
  for (const DottedKey& path : {anchorsPath, {"weights"}, {"constants"}}) {
    if (const Value* names = findAt(sections, path)) {
      sections = withValueAt(sections, path, keepingNames(*names, exists));
    }
  }
  if (const Value* blocks = sections.find("annotate")) {
    sections = withValueAt(sections, {"annotate"}, withoutStaleAnnotations(*blocks, opNamesIn(model)));
  }
}

} // namespace graphspec::runner
