#include "runner/check/expect_values.hpp"

#include "engine/support/suggest.hpp"
#include "runner/check/expectations.hpp"
#include "runner/check/expected_values.hpp"

namespace graphspec::runner {
namespace {

/// For a result that is within the default tolerance of its expected values, which may be too loose to tell.
std::optional<std::string> findHiddenMismatch(const Array& actual, const Data& data, const std::string& name,
                                              bool isWeight, const Inspection& inspection) {
  if (!actual.type().isTensor()) {
    return std::nullopt;
  }
  const Array expected = data.make(actual.type(), name);
  if (!isWeight) {
    return findSmallElementMismatch(actual, expected, name, inspection.testCase);
  }
  const TensorId id = inspection.graph.findTensor(name);
  return id == TensorId::None ? std::nullopt
                              : findChangeMismatch(actual, expected, inspection.graph[id].value);
}

void addValueCheck(const Entry& entry, Block& block, std::string_view noun, NamedArrays Results::* arrays) {
  block.expectations.tensorsWithExpectedValues.insert(entry.key);
  block.add(entry.span(), Needs::Run,
            [=, name = entry.key, span = entry.span(), data = Data(entry.value, block.testCase.folder),
             tolerance = block.tolerance](const Inspection& inspection) {
              const auto actual = (inspection.results.*arrays).find(name);
              if (actual == (inspection.results.*arrays).end()) {
                inspection.refute(span, fmt::format("the compiled model has no {} '{}'", noun, name));
                return;
              }
              std::optional<std::string> mismatch = compareWithData(actual->second, data, name, tolerance);
              if (!mismatch && !tolerance.isSet()) {
                mismatch =
                    findHiddenMismatch(actual->second, data, name, arrays == &Results::weights, inspection);
              }
              if (mismatch) {
                inspection.refute(span, fmt::format("{} '{}': {}", noun, name, *mismatch));
              }
            });
}

} // namespace

std::optional<std::string> compareWithData(const Array& actual, const Data& expected, std::string_view tensor,
                                           const Tolerance& tolerance) {
  if (actual.type().kind == ValueKind::Nothing) {
    return "found an empty optional";
  }
  if (actual.type().isTensor() && actual.elements() == 0 && !expected.shape()) {
    return fmt::format("found {}, which has no element to compare; expect [] instead",
                       toString(actual.type()));
  }
  try {
    return findValueMismatch(actual,
                             actual.type().isTensor() ? expected.make(actual.type(), tensor)
                                                      : expected.makeSequence(actual.dtype(), tensor),
                             tolerance);
  } catch (const Error& error) {
    return error.what();
  }
}

void readOutputs(const Entry& entry, Block& block) {
  const Strings anchors = block.testCase.anchorNames();
  for (const Entry& output : entriesOf(entry)) {
    if (!std::ranges::contains(anchors, output.key)) {
      invalid(output.keySpan, "'{}' is not an anchor{}", output.key, suggest(output.key, anchors));
    }
    addValueCheck(output, block, "output", &Results::anchors);
  }
}

void readWeights(const Entry& entry, Block& block) {
  requireTraining(entry, block);
  for (const Entry& weight : entriesOf(entry)) {
    lookUp(block.testCase.model().values(), weight.keySpan, "weight", weight.key);
    addValueCheck(weight, block, "weight", &Results::weights);
  }
}

void requireTraining(const Entry& entry, const Block& block) {
  if (!block.testCase.config.training) {
    invalid(entry.keySpan, "'{}' can only be expected of a spec that has [training]", entry.key);
  }
}

} // namespace graphspec::runner
