#include "engine/onnx/interface.hpp"

#include "engine/onnx/contents.hpp"

#include <fmt/ranges.h>
#include <onnx/onnx_pb.h>

#include <ranges>
#include <set>

namespace graphspec {
namespace {

using SymbolSet = std::set<std::string>;

/// Before IR version 4, every initializer is listed as an input, and none can be overridden.
bool hasOverridableInitializers(const Model& model) { return model.contents().proto->ir_version() >= 4; }

SymbolSet collectInputSymbols(const Model& model) {
  SymbolSet symbols;
  for (const SourceValue& value : model.values()) {
    if (value.dims) {
      symbols.insert_range(*value.dims | std::views::transform(&Dim::symbol));
    }
  }
  symbols.erase("");
  return symbols;
}

bool isNeededByOutputs(const Model& model, const std::string& name) {
  std::set<std::string_view> needed(std::from_range, model.outputs());
  for (const DecodedNode& node : model.contents().nodes | std::views::reverse) {
    if (std::ranges::any_of(node.outputs, [&](const std::string& output) {
          return !output.empty() && needed.contains(output);
        })) {
      needed.insert_range(node.inputs);
      needed.insert_range(node.captures);
    }
  }
  return needed.contains(name);
}

bool isSameElementType(const DeclaredType& source, const DeclaredType& result) {
  return source.dtype == result.dtype && source.container.sequence == result.container.sequence &&
         source.container.optional == result.container.optional;
}

/// An axis without a size or a symbol may get a symbol that is not in `usedSymbols`, which is then added.
bool keepsInputType(const DeclaredType& source, const DeclaredType& result, SymbolSet& usedSymbols) {
  const auto keepsDim = [&](const Dim& before, const Dim& after) {
    const bool getsSymbol = !before.size && before.symbol.empty() && !after.symbol.empty();
    return getsSymbol ? usedSymbols.insert(after.symbol).second
                      : before.size == after.size && before.symbol == after.symbol;
  };
  return isSameElementType(source, result) && source.dims.has_value() == result.dims.has_value() &&
         (!source.dims || std::ranges::equal(*source.dims, *result.dims, keepsDim));
}

/// A symbol that no input has stands for an unknown size.
bool keepsOutputType(const DeclaredType& source, const DeclaredType& result, const SymbolSet& inputSymbols) {
  const auto keepsDim = [&](const Dim& before, const Dim& after) {
    return before.size ? before.size == after.size
                       : !inputSymbols.contains(before.symbol) || before.symbol == after.symbol;
  };
  return (!source.dtype || isSameElementType(source, result)) &&
         (!source.dims || (result.dims && std::ranges::equal(*source.dims, *result.dims, keepsDim)));
}

class InputComparison {
public:
  InputComparison(const Model& source, const Model& result, bool allowsDroppedInputs)
      : source_(source), result_(result), allowsDroppedInputs_(allowsDroppedInputs),
        usedSymbols_(collectInputSymbols(source)) {}

  std::optional<std::string> findChange() {
    Strings expectedNames;
    for (const SourceValue& input : source_.values()) {
      if (!input.isInput || (input.initializer && !hasOverridableInitializers(source_))) {
        continue;
      }
      const SourceValue* counterpart = result_.findValue(input.name);
      const bool isKept = counterpart != nullptr && counterpart->isInput;
      if (std::optional<std::string> change =
              isKept ? compareInput(input, *counterpart) : checkDroppedInput(input, counterpart != nullptr)) {
        return change;
      }
      expectedNames.insert(expectedNames.end(), isKept ? 1 : 0, input.name);
    }
    const bool listsAllInitializers =
        !hasOverridableInitializers(source_) || !hasOverridableInitializers(result_);
    Strings actualNames;
    for (const SourceValue& input : result_.values()) {
      if (std::ranges::contains(expectedNames, input.name)) {
        actualNames.push_back(input.name);
      } else if (input.isInput && !(input.initializer && listsAllInitializers)) {
        return fmt::format("it has the new input '{}'", input.name);
      }
    }
    if (actualNames != expectedNames) {
      return fmt::format("its inputs are in the order {}, but must be in the order {}",
                         fmt::join(actualNames, ", "), fmt::join(expectedNames, ", "));
    }
    return std::nullopt;
  }

private:
  std::optional<std::string> compareInput(const SourceValue& before, const SourceValue& after) {
    if (!keepsInputType(before.declared(), after.declared(), usedSymbols_)) {
      return fmt::format("input '{}' is {}, but must be {}", before.name, toString(after.declared()),
                         toString(before.declared()));
    }
    if (before.initializer && !after.initializer) {
      return fmt::format("input '{}' has lost its initializer", before.name);
    }
    if (!before.initializer && after.initializer) {
      return fmt::format("input '{}' has gained an initializer", before.name);
    }
    if (before.initializer && !hasOverridableInitializers(result_)) {
      return fmt::format("initializer '{}' can no longer be overridden, because the IR version is below 4",
                         before.name);
    }
    return std::nullopt;
  }

  /// Folding can leave an input unused, as when only its shape was read. The reference check covers that.
  [[nodiscard]] std::optional<std::string> checkDroppedInput(const SourceValue& input,
                                                             bool isNowInitializer) const {
    if ((input.initializer || isNowInitializer) && isNeededByOutputs(source_, input.name)) {
      return fmt::format("input '{}' has become a constant, so it can no longer be overridden", input.name);
    }
    if (!allowsDroppedInputs_) {
      return fmt::format(
          "it lacks the input '{}' (--allow-dropped-inputs accepts the removal of unused inputs)",
          input.name);
    }
    return std::nullopt;
  }

  const Model& source_;
  const Model& result_;
  bool allowsDroppedInputs_;
  SymbolSet usedSymbols_;
};

std::optional<std::string> findOutputChange(const Model& source, const Model& result) {
  for (const std::string& name : source.outputs()) {
    if (!std::ranges::contains(result.outputs(), name)) {
      return fmt::format("it lacks the output '{}'", name);
    }
  }
  if (result.outputs() != source.outputs()) {
    return fmt::format("its outputs are {}, but must be {}", fmt::join(result.outputs(), ", "),
                       fmt::join(source.outputs(), ", "));
  }
  const SymbolSet inputSymbols = collectInputSymbols(source);
  for (const auto& [name, before, after] :
       std::views::zip(source.outputs(), source.declaredOutputs(), result.declaredOutputs())) {
    if (!keepsOutputType(before, after, inputSymbols)) {
      return fmt::format("output '{}' is {}, but must be {}", name, toString(after), toString(before));
    }
  }
  return std::nullopt;
}

/// The sizes that `inputs` give to the symbols of `model`.
DimBindings bindInputSymbols(const Model& model, const NamedArrays& inputs) {
  DimBindings sizes;
  for (const auto& [name, array] : inputs) {
    const SourceValue* input = model.findValue(name);
    if (input != nullptr && input->dims && array.type().isTensor()) {
      for (const auto& [dim, size] : std::views::zip(*input->dims, array.shape())) {
        sizes.try_emplace(dim.symbol, size);
      }
    }
  }
  sizes.erase("");
  return sizes;
}

/// Returns `after` with its symbols bound, and without the sizes that it only repeats from `before`.
DeclaredType isolateRefinement(const DeclaredType& before, DeclaredType after,
                               const DimBindings& symbolSizes) {
  for (size_t axis = 0; after.dims && axis < after.dims->size(); ++axis) {
    Dim& dim = (*after.dims)[axis];
    if (before.dims && (*before.dims)[axis].size == dim.size && (*before.dims)[axis].symbol == dim.symbol) {
      dim = {};
    } else if (const auto bound = symbolSizes.find(dim.symbol); bound != symbolSizes.end()) {
      dim.size = bound->second;
    }
  }
  return after;
}

bool isSameDeclaredType(const DeclaredType& first, const DeclaredType& second) {
  return toString(first) == toString(second);
}

} // namespace

std::optional<std::string> findInterfaceChange(const Model& source, const Model& result,
                                               bool allowsDroppedInputs) {
  return InputComparison(source, result, allowsDroppedInputs).findChange().or_else([&] {
    return findOutputChange(source, result);
  });
}

bool hasRefinedOutputTypes(const Model& source, const Model& result) {
  return !std::ranges::equal(source.declaredOutputs(), result.declaredOutputs(), isSameDeclaredType);
}

std::optional<std::string> findWrongOutputType(const Model& source, const Model& result,
                                               const NamedArrays& inputs, const NamedArrays& outputs) {
  const DimBindings symbolSizes = bindInputSymbols(result, inputs);
  for (const auto& [name, before, after] :
       std::views::zip(source.outputs(), source.declaredOutputs(), result.declaredOutputs())) {
    const TensorType& actual = outputs.at(name).type();
    if (!isSameDeclaredType(before, after) &&
        !admits(isolateRefinement(before, after, symbolSizes), actual)) {
      return fmt::format("output '{}' is declared as {}, but is {}", name, toString(after), toString(actual));
    }
  }
  return std::nullopt;
}

} // namespace graphspec
