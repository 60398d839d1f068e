#include "engine/analysis/aliases.hpp"
#include "engine/ir/subgraph.hpp"
#include "engine/support/glob.hpp"
#include "runner/check/expect_values.hpp"
#include "runner/check/expectations.hpp"
#include "runner/check/op_notes.hpp"
#include "runner/spec/bound.hpp"
#include "runner/spec/generated_names.hpp"
#include "runner/spec/roles.hpp"

namespace graphspec::runner {
namespace {

/// Says what is wrong with a tensor, if anything is.
using Test = std::function<std::optional<std::string>(const Graph&, const Tensor&)>;

std::vector<Note> notesOnOrigin(const Graph& graph, const std::string& name) {
  const TensorId id = graph.findTensor(name);
  if (id == TensorId::None) {
    return notesOnRemoval(graph, name);
  }
  const Tensor& tensor = graph[id];
  if (tensor.producer != OpId::None) {
    return {noteOn(graph, tensor.producer)};
  }
  const std::string pass =
      tensor.computedBy.empty() ? "" : fmt::format("    computed by pass {}", tensor.computedBy);
  return {{"found", fmt::format("{} {} : {}{}", toString(tensor.kind), name, toString(tensor.type), pass)}};
}

/// One entry of `tensors` while it is read.
struct TensorFields {
  Block& block;
  const std::string& name;

  /// `ifMissing` is what is wrong when there is no such tensor.
  void add(const Entry& field, Test test,
           const std::optional<std::string>& ifMissing = "expected it to exist, but it does not") const {
    block.add(
        field.span(), Needs::Graph,
        [name = name, span = field.span(), test = std::move(test), ifMissing](const Inspection& inspection) {
          const Graph& graph = scopeOf(inspection.graph, name);
          const TensorId id = graph.findTensor(name);
          if (const auto fault = id == TensorId::None ? ifMissing : test(graph, graph[id])) {
            inspection.refute(span, fmt::format("tensor '{}': {}", name, *fault), notesOnOrigin(graph, name));
          }
        });
  }

  /// For a field whose expected and actual values print alike.
  void addEquality(const Entry& field, std::string expected, std::string (*actual)(const Tensor&)) const {
    add(field, [key = field.key, expected = std::move(expected), actual](const Graph&, const Tensor& tensor) {
      const std::string found = actual(tensor);
      return found == expected ? std::nullopt
                               : std::optional(fmt::format("expected {} {}, found {}", key, expected, found));
    });
  }
};

FailureCondition makeExistsCondition(const Entry& field, const TensorFields& tensor) {
  FailureCondition condition{.span = field.span()};
  if (!field.value.boolean() || tensor.block.testCase.xfail) {
    addNameRequirements({tensor.name}, tensor.block.source(), condition.requirements);
    // Pruning keeps inputs and weights.
    if (tensor.block.source().model.findValue(tensor.name) == nullptr) {
      condition.requirements.add({Capability::Ops});
    }
  }
  return condition;
}

void readExists(const Entry& field, TensorFields& tensor) {
  tensor.block.addFailureCondition(makeExistsCondition(field, tensor));
  if (field.value.boolean()) {
    tensor.add(field, [](const Graph&, const Tensor&) { return std::nullopt; });
  } else {
    checkRoles(escapeGlob(tensor.name), field.span(), tensor.block.source());
    tensor.add(
        field, [](const Graph&, const Tensor&) { return "expected it not to exist, but it does"; },
        std::nullopt);
  }
}

std::string shapeText(const Tensor& tensor) {
  return tensor.type.isDynamic() ? toString(tensor.type) : toString(tensor.type.shape);
}

void readShape(const Entry& field, TensorFields& tensor) {
  if (field.value.isString() && field.value.string() == toString(TensorType::dynamic())) {
    tensor.addEquality(field, field.value.string(), shapeText);
    return;
  }
  Shape shape;
  for (const Value& size : field.value.list()) {
    shape.push_back(size.integerFrom(0));
  }
  tensor.addEquality(field, toString(shape), shapeText);
}

template <typename Enums> Form oneOfEnums(const Enums& choices) {
  std::vector<std::string_view> names;
  names.reserve(std::size(choices));
  for (const auto choice : choices) {
    names.push_back(toString(choice));
  }
  return form::oneOf(std::move(names));
}

Form elementTypeForm() { return oneOfEnums(allDTypes()); }

Form tensorKindForm() {
  using enum TensorKind;
  return oneOfEnums(std::array{Input, Constant, Weight, OptimizerState, Buffer, Activation});
}

std::string readChoice(const Entry& field, std::string_view noun, const Form& choices) {
  requireKnown(field.value.span, noun, field.value.string(), choices.words);
  return field.value.string();
}

void readType(const Entry& field, TensorFields& tensor) {
  tensor.addEquality(field, readChoice(field, "element type", elementTypeForm()), [](const Tensor& found) {
    return found.type.isDynamic() ? toString(found.type) : std::string(toString(found.type.dtype));
  });
}

void readKind(const Entry& field, TensorFields& tensor) {
  tensor.addEquality(field, readChoice(field, "tensor kind", tensorKindForm()),
                     [](const Tensor& found) { return std::string(toString(found.kind)); });
}

void readIpu(const Entry& field, TensorFields& tensor) {
  requireOurs(tensor.block.source().engine, field.keySpan, field.key);
  FailureCondition condition{.span = field.span()};
  if (field.value.integerFrom(0) == 0) {
    condition.requirements.addAnyOf(
        {RequiredCapability{Capability::Ipu, 1}, RequiredCapability{Capability::Offloading}});
  }
  tensor.block.addFailureCondition(std::move(condition));
  tensor.add(field,
             [expected = field.value.integerFrom(0)](const Graph& graph,
                                                     const Tensor& found) -> std::optional<std::string> {
               if (found.remote) {
                 return fmt::format("expected ipu {}, but it is in remote memory", expected);
               }
               const int64_t ipu = graph.ipuOf(found.id);
               return ipu == expected
                          ? std::nullopt
                          : std::optional(fmt::format("expected ipu {}, found {}", expected, ipu));
             });
}

void readValue(const Entry& field, TensorFields& tensor) {
  tensor.add(field, [data = Data(field.value, tensor.block.testCase.folder),
                     tolerance = tensor.block.tolerance](const Graph&, const Tensor& found) {
    return found.kind == TensorKind::Constant
               ? compareWithData(found.value, data, found.name, tolerance)
               : fmt::format("expected a constant with a value, found kind {}", toString(found.kind));
  });
}

void readProducer(const Entry& field, TensorFields& tensor) {
  tensor.add(field, [selector = Selector(field.value, tensor.block.source())](const Graph& graph,
                                                                              const Tensor& found) {
    const Op* producer = graph.producerOf(found.id);
    return producer != nullptr && selector.matches(graph, *producer)
               ? std::nullopt
               : std::optional(fmt::format("expected a producer matching {}, found {}", selector.text(),
                                           producer == nullptr ? "none" : producer->typeName()));
  });
}

void readAliases(const Entry& field, TensorFields& tensor) {
  requireOurs(tensor.block.source().engine, field.keySpan, field.key);
  for (const Entry& alias : entriesOf(field)) {
    tensor.block.source().checkTensorName(alias.key, alias.keySpan);
    tensor.block.addFailureCondition(
        {.span = alias.span(),
         .constantReason = alias.key == tensor.name
                               ? fmt::format("'{}' is compared with itself, which gives the same result for "
                                             "every program; name another tensor under aliases",
                                             alias.key)
                               : ""});
    tensor.add(alias,
               [name = alias.key, expected = alias.value.boolean()](
                   const Graph& graph, const Tensor& found) -> std::optional<std::string> {
                 const TensorId other = graph.findTensor(name);
                 if (other == TensorId::None) {
                   return fmt::format("it is compared with '{}', which does not exist", name);
                 }
                 if (sharesStorage(graph, found.id, other) == expected) {
                   return std::nullopt;
                 }
                 return fmt::format("expected it {}to alias '{}', but it does{}", expected ? "" : "not ",
                                    name, expected ? " not" : "");
               });
  }
}

const Keys<TensorFields> tensorKeys{
    "tensor key",
    {{"exists", form::boolean, "Whether the graph has the tensor.", readExists},
     {"shape", [] { return form::list<form::natural>() | form::oneOf({"dynamic"}); },
      "A list of sizes, or \"dynamic\".", readShape},
     {"type", elementTypeForm, "The element type, as ONNX's text syntax names it.", readType},
     {"kind", tensorKindForm, "What sort of tensor it is.", readKind},
     {"value", dataForm, "The value of a constant.", readValue},
     {"producer", form::string, "A selector for the op that produces it.", readProducer},
     {"aliases", form::table<form::boolean>, "tensor = whether the two share storage.", readAliases},
     {"ipu", form::natural, "The IPU that holds it.", readIpu},
     {"tiles_used", amountForm, "A bound on how many tiles hold any of it.",
      [](const Entry& field, TensorFields& tensor) { readTilesUsed(field, tensor.name, tensor.block); }},
     {"mapping", form::table<form::list<form::list<form::natural>>>,
      "Half-open intervals of its row-major elements, as in { 0 = [[0, 32]], 1 = [[32, 64]] }, for every "
      "tile.",
      [](const Entry& field, TensorFields& tensor) { readMapping(field, tensor.name, tensor.block); }}}};

} // namespace

const Graph& scopeOf(const Graph& graph, const std::string& name) {
  const Graph* scope = &graph;
  if (graph.findTensor(name) == TensorId::None) {
    const std::vector<const Graph*> graphs = withSubgraphs(graph);
    const auto owner = std::ranges::find_if(
        graphs, [&](const Graph* inner) { return inner->findTensor(name) != TensorId::None; });
    scope = owner == graphs.end() ? scope : *owner;
  }
  return *scope;
}

Form tensorsForm() { return form::tableOf(tensorKeys.form()); }

void readTensors(const Entry& entry, Block& block) {
  for (const Entry& tensor : entriesOf(entry)) {
    block.source().checkTensorName(tensor.key, tensor.keySpan);
    if (!entriesOf(tensor).empty()) {
      TensorFields fields{.block = block, .name = tensor.key};
      tensorKeys.read(tensor.value, fields);
    }
  }
}

} // namespace graphspec::runner
