#include "runner/check/expectations.hpp"

#include "runner/check/artifacts.hpp"
#include "runner/check/trial.hpp"
#include "runner/document/axes.hpp"
#include "runner/spec/bound.hpp"
#include "runner/spec/data.hpp"
#include "runner/spec/registry.hpp"

namespace graphspec::runner {
namespace {

double readTolerancePart(const Entry& entry) {
  if (entry.value.finiteNumber() < 0) {
    entry.value.refuse("a number that is not negative");
  }
  return entry.value.number();
}

const Keys<Tolerance> toleranceKeys{
    "tolerance key",
    {{"rtol", form::number, "The error allowed, as a share of the expected magnitude.",
      [](const Entry& entry, Tolerance& tolerance) {
        tolerance.rtol = readTolerancePart(entry);
        if (tolerance.rtol >= 1) {
          entry.value.refuse("a number below 1, or else 0 would pass for any value");
        }
      }},
     {"atol", form::number, "The error allowed on top of that.",
      [](const Entry& entry, Tolerance& tolerance) { tolerance.atol = readTolerancePart(entry); }}}};

void readTolerance(const Entry& entry, Block& block) { toleranceKeys.read(entry.value, block.tolerance); }

/// Loosens the reference check for the tensors that the block names, or for all if it names none.
void addReferenceTolerance(const Value& table, const Block& block) {
  Expectations& expectations = block.expectations;
  bool namesTensors = false;
  for (const char* key : {"outputs", "weights", "tensors"}) {
    const Value* tensors = table.find(key);
    for (const Entry& tensor : tensors == nullptr ? std::span<const Entry>() : tensors->table()) {
      Tolerance& tolerance = expectations.tensorTolerances[tensor.key];
      tolerance = tolerance.orLooser(block.tolerance);
      namesTensors = true;
    }
  }
  if (!namesTensors) {
    expectations.tolerance = expectations.tolerance.orLooser(block.tolerance);
  }
}

/// The spec expands these before a block is read. They are listed for suggestions and help.
void readBySpec(const Entry& entry, Block&) {
  invalid(entry.keySpan, "a template cannot give the key '{}'", entry.key);
}

Form pairsForm() { return form::list<form::list<form::string>>(); }

void refuseEmpty(const Entry& expectation, bool empty) {
  if (empty && !expectation.value.rendered) {
    invalid(expectation.span(), "'{}' is empty, so it checks nothing", expectation.key);
  }
}

Expectations readBlocks(const Case& testCase) {
  Expectations expectations;
  for (const Value& table : testCase.expectations) {
    Block block{.testCase = testCase, .expectations = expectations};
    expectationKeys().read(table, block);
    if (block.tolerance.isSet()) {
      addReferenceTolerance(table, block);
    }
    if (table.table().size() == (block.after.empty() ? 0 : 1)) {
      invalid(table.span, "this expect block has no expectation");
    }
  }
  if (expectations.checks.empty() && expectations.errors.empty()) {
    invalid(testCase.expectations.empty() ? testCase.span : testCase.expectations.front().span,
            "the case {} has no expectation", testCase.name);
  }
  return expectations;
}

} // namespace

const Keys<Block>& expectationKeys() {
  static const Keys<Block> keys{
      "expectation",
      {{"when", form::boolean, "Whether the block applies.", readBySpec},
       {"each", axesForm, "Axes. The block applies once for each combination.", readBySpec},
       {"after", [] { return form::oneOf(namesOf(registry().passes())); },
        "The block looks at the IR as this pass left it: of several runs, the last that changed the graph.",
        [](const Entry& entry, Block& block) {
          requireOurs(block.source().engine, entry.keySpan, entry.key);
          block.after = passNamed(entry.value.string(), entry.value.span);
        }},
       {"tolerance", form::of<toleranceKeys>,
        "{ rtol, atol }, for this block's values. It loosens the reference check for the tensors that the "
        "block names, "
        "or for all if it names none.",
        readTolerance},
       {"error", form::string,
        "Compiling or running fails with a message that matches this regular expression.",
        [](const Entry& entry, Block& block) { block.expectations.errors.emplace_back(entry.value); }},
       {"ops", form::table<amountForm>, "SELECTOR = BOUND: that many ops match.", readOps},
       {"schedule", form::list<form::string>,
        R"(The whole schedule matches these selectors. "*" is any one op, and "..." any run, even none.)",
        readSchedule},
       {"before", pairsForm, "[[A, B]]: every A is scheduled before every B.", readBefore},
       {"feeds", form::list<form::list<form::either<form::string, form::natural>>>,
        "[[A, B]] or [[A, B, N]]: every B reads an output of some A, at its input N.", readFeeds},
       {"constraints", pairsForm, "[[A, B]]: every B has a stored ordering constraint from some A.",
        readConstraints},
       {"tensors", tensorsForm, "NAME = { FIELD = ... }: each given field of the tensor holds.", readTensors},
       {"same_mapping", sameMappingForm,
        R"(A list of groups of tensors, or "by_shape": each group has one tile mapping.)", readSameMapping},
       {"memory", memoryForm,
        "Bounds on peak_bytes and max_tile_bytes, and ipu.N = {...} for those of one IPU.", readMemory},
       {"outputs", form::table<dataForm>, "NAME = VALUE: the anchor has that value in the last step.",
        readOutputs},
       {"weights", form::table<dataForm>, "NAME = VALUE: the weight has that value after training.",
        readWeights},
       {"gradients", form::boolean,
        "true: the compiled program's gradients agree with central differences, and its updates with their "
        "formulas.",
        readGradients},
       {"golden", [] { return form::listOf(form::oneOf(namesOf(artifacts()))); },
        "A list of artifacts, each of which equals its golden file.", readGolden}}};
  return keys;
}

Expectations readExpectations(const Case& testCase) {
  std::unique_ptr<Compiled> unused;
  return readExpectations(testCase, unused);
}

Expectations readExpectations(const Case& testCase, std::unique_ptr<Compiled>& compiled) {
  try {
    return readBlocks(testCase);
  } catch (SpecError& error) {
    if (testCase.engine.isOurs()) {
      throw;
    }
    // The name at fault may be one that the other engine makes up, which only its graph can tell.
    const auto source = std::make_shared<SourceModel>(*testCase.source);
    if (const std::optional<Fault> fault = attempt(testCase, "compiling", [&] {
          compiled = engineOf(testCase).compile(testCase, nullptr);
          source->admitNamesOf(compiled->graph());
        })) {
      error.diagnostic.notes.push_back({"note", fault->diagnostic.message});
      throw;
    }
    Case informed = testCase;
    informed.source = source;
    return readBlocks(informed);
  }
}

std::string_view passNamed(std::string_view name, const Span& span) {
  static const std::vector<Described> passes = registry().passes();
  return lookUp(passes, span, "pass", name)->name;
}

const Table& entriesOf(const Entry& expectation) {
  refuseEmpty(expectation, expectation.value.table().empty());
  return expectation.value.table();
}

const List& itemsOf(const Entry& expectation) {
  refuseEmpty(expectation, expectation.value.list().empty());
  return expectation.value.list();
}

} // namespace graphspec::runner
