// Gives the tensors short names, and each node that of its first output.

#include "engine/passes/roots.hpp"
#include "runner/document/edit.hpp"
#include "runner/triage/shrinker.hpp"

#include <set>

namespace graphspec::runner {
namespace {

using Renaming = std::map<std::string, std::string>;

/// "x" for a lone tensor of its kind, and otherwise "x0", "x1", ...
Renaming shortNames(const PlainModel& model) {
  std::set<std::string> captured{""};
  std::map<char, Strings> kinds;
  for (const DecodedNode& node : model.nodes) {
    captured.insert_range(node.captures);
  }
  for (const SourceValue& value : model.values) {
    kinds[value.isInput                                                ? 'x'
          : isFloat(value.dtype) && !value.initializer.shape().empty() ? 'w'
                                                                       : 'c']
        .push_back(value.name);
  }
  for (const DecodedNode& node : model.nodes) {
    for (const std::string& name : node.outputs) {
      kinds[std::ranges::contains(model.outputs, name) ? 'y' : 't'].push_back(name);
    }
  }
  Renaming renaming;
  for (auto& [letter, names] : kinds) {
    std::erase_if(names, [&](const std::string& name) { return captured.contains(name); });
    for (size_t index = 0; index < names.size(); ++index) {
      renaming[names[index]] = letter + (names.size() == 1 ? "" : std::to_string(index));
    }
  }
  return renaming;
}

bool renameAll(Reproducer& draft) {
  Renaming renaming = shortNames(draft.model);
  const auto renamed = [&](const std::string& name) {
    return renaming.contains(name) ? renaming[name] : name;
  };
  const auto renameEach = [&](Strings& names) { std::ranges::transform(names, names.begin(), renamed); };
  Renaming mentions;
  for (const auto& [name, shorter] : renaming) {
    const std::string suffix(passes::gradientSuffix);
    mentions.insert({{name, shorter}, {name + suffix, shorter + suffix}});
  }
  for (DecodedNode& node : draft.model.nodes) {
    renameEach(node.inputs);
    renameEach(node.outputs);
    mentions['@' + node.name] = '@' + node.outputs[0];
    node.name = node.outputs[0];
  }
  renameEach(draft.model.outputs);
  BatchValues inputs;
  for (SourceValue& value : draft.model.values) {
    if (const auto fed = draft.inputs.find(value.name); fed != draft.inputs.end()) {
      inputs[renamed(value.name)] = fed->second;
    }
    value.name = renamed(value.name);
  }
  draft.inputs = std::move(inputs);
  for (const DottedKey& path :
       {DottedKey{"dataflow", "anchors"}, {"training", "loss"}, {"weights"}, {"constants"}, {"annotate"}}) {
    if (const Value* section = findAt(draft.sections, path)) {
      draft.sections =
          withValueAt(draft.sections, path, withNamesMapped(*section, [&](const std::string& text) {
                        return mentions.contains(text) ? mentions[text] : text;
                      }));
    }
  }
  return true;
}

bool dropUnusedOpsets(Reproducer& draft) {
  return std::erase_if(draft.model.opsets, [&](const auto& opset) {
           return opset.first != onnxDomain &&
                  !std::ranges::contains(draft.model.nodes, opset.first, &DecodedNode::domain);
         }) > 0;
}

} // namespace

void shrinkNames(Shrinker& shrinker) {
  shrinker.attempt(dropUnusedOpsets);
  shrinker.attempt(renameAll);
}

} // namespace graphspec::runner
