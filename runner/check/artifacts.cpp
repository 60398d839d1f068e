#include "runner/check/artifacts.hpp"

#include "engine/analysis/order.hpp"
#include "engine/device/memory_plan.hpp"
#include "engine/ir/printer.hpp"
#include "engine/tensor/value.hpp"
#include "runner/check/expected_values.hpp"
#include "runner/check/tile_text.hpp"
#include "runner/diagnostics/text.hpp"

#include <ranges>

namespace graphspec::runner {
namespace {

constexpr int64_t maxElementsPerLine = 8;

std::string printStep(const Op& op) { return fmt::format("{}@{}", op.typeName(), onOneLine(op.name)); }

std::string printSchedule(const Graph& graph, const Results&) {
  std::string text;
  for (const OpId id : executionOrder(graph)) {
    text += printStep(graph[id]) + printPlacement(graph, graph[id]) + '\n';
  }
  return text;
}

/// Each step lists the storage that it takes and frees. Running totals would all change with one op.
std::string printMemory(const Graph& graph, const Results&) {
  const MemoryPlan plan = planMemory(graph);
  Strings taken(plan.schedule.size());
  Strings freed(plan.schedule.size());
  for (const auto& [tensor, lifetime] : plan.allocations) {
    taken[lifetime.first] += fmt::format("  +{} ({} bytes)", onOneLine(graph[tensor].name), lifetime.bytes);
    freed[lifetime.last] += fmt::format("  -{}", onOneLine(graph[tensor].name));
  }
  std::string text = fmt::format("peak_bytes {}\n", plan.peakBytes);
  for (size_t step = 0; step < plan.schedule.size(); ++step) {
    text += fmt::format("{}{}{}\n", printStep(graph[plan.schedule[step]]), taken[step], freed[step]);
  }
  return text;
}

std::string printHeading(const std::string& name, const Array& array) {
  return fmt::format("anchor {} : {}", onOneLine(name), toString(array.type()));
}

std::string printWord(const Array& array, int64_t index) {
  std::string word;
  for (const char letter : elementToString(array, index)) {
    word += letter == ' ' ? std::string("\\x20") : std::string(1, letter);
  }
  // The sign of a NaN depends on the machine.
  return word == "-nan" ? "nan" : word;
}

std::string printOutputs(const Graph&, const Results& results) {
  std::string text;
  for (const auto& [name, array] : withEntriesApart(results.anchors)) {
    text += printHeading(name, array);
    const int64_t row = array.shape().empty() ? 1 : array.shape().back();
    for (int64_t index = 0; index < array.elements(); ++index) {
      text += index % row % maxElementsPerLine == 0 ? "\n  " : " ";
      text += printWord(array, index);
    }
    text += '\n';
  }
  return text;
}

template <typename T> std::optional<T> parseElement(std::string_view word) {
  if constexpr (std::is_same_v<T, bool>) {
    return word == "true" || word == "false" ? std::optional(word == "true") : std::nullopt;
  } else if constexpr (isFloatElement<T> && sizeof(T) == 2) {
    return parseNumber<float>(word).transform([](float number) { return static_cast<T>(number); });
  } else {
    return parseNumber<T>(word);
  }
}

/// No array if the words are not the elements of this type.
Array parseElements(std::span<const std::string_view> words, const TensorType& type) {
  if (nativeType(type.dtype) != type.dtype) {
    return parseElements(words, {.dtype = nativeType(type.dtype), .shape = type.shape});
  }
  const Array array = Array::allocate(type);
  const bool parsed =
      std::ssize(words) == array.elements() && visitDType(type.dtype, [&]<typename T> {
        return std::ranges::all_of(words, [next = array.span<T>().begin()](std::string_view word) mutable {
          const std::optional<T> element = parseElement<T>(word);
          *next++ = element.value_or(T{});
          return element.has_value();
        });
      });
  return parsed ? array : Array();
}

std::optional<std::string> compareOutputs(const Results& results, std::string_view golden,
                                          const Tolerance& tolerance) {
  const std::vector<std::string_view> lines = splitLines(golden);
  auto line = lines.begin();
  for (const auto& [name, actual] : withEntriesApart(results.anchors)) {
    if (line == lines.end() || *line++ != printHeading(name, actual)) {
      return fmt::format("the file lacks '{}'", printHeading(name, actual));
    }
    std::vector<std::string_view> words;
    for (; line != lines.end() && line->starts_with(' '); ++line) {
      words.append_range(split(*line, ' ') | std::views::filter(std::not_fn(&std::string_view::empty)));
    }
    if (actual.dtype() == DType::String && std::ssize(words) == actual.elements()) {
      for (int64_t index = 0; const std::string_view word : words) {
        if (const std::string found = printWord(actual, index++); found != word) {
          return fmt::format("output '{}': expected {}, found {}", name, word, found);
        }
      }
      continue;
    }
    const Array expected = parseElements(words, actual.type());
    if (!expected) {
      return fmt::format("the file's values for '{}' are not those of a {}", name, toString(actual.type()));
    }
    if (const auto mismatch = findValueMismatch(actual.cast(expected.dtype()), expected, tolerance)) {
      return fmt::format("output '{}': {}", name, *mismatch);
    }
  }
  return line == lines.end() ? std::nullopt : std::optional(fmt::format("the file also has '{}'", *line));
}

} // namespace

std::span<const Artifact> artifacts() {
  static const std::vector<Artifact> all{
      {"ir", Needs::Graph, [](const Graph& graph, const Results&) { return printGraph(graph); }},
      {"schedule", Needs::Graph, printSchedule},
      {"mapping", Needs::Decisions, printMapping},
      {"memory", Needs::Decisions, printMemory},
      {"outputs", Needs::Run, printOutputs, compareOutputs},
  };
  return all;
}

} // namespace graphspec::runner
