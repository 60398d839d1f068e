#include "runner/fuzz/catalogue.hpp"

#include "engine/ir/domains.hpp"

namespace graphspec::runner::fuzz {
namespace {

PlainModel blankModel(const OpRegistry& registry, int opset) {
  PlainModel model;
  for (const OpDef* def : registry.all()) {
    model.opsets[std::string(def->domain)] = def->domain == onnxDomain ? opset
                                             : def->domain == mlDomain ? newestMlOpset
                                                                       : 1;
  }
  return model;
}

bool isDrawable(const Signature& signature) {
  const auto takesNoTensor = [](const Parameter& input) { return input.types.empty() && !input.optional; };
  return std::ranges::none_of(signature.inputs, takesNoTensor) &&
         !std::ranges::contains(signature.def->attributes, AttributeKind::Graph, &AttributeDef::kind);
}

} // namespace

Catalogue::Catalogue(const OpRegistry& ops, int version, bool portable)
    : registry(&ops), opset(version), blank(blankModel(ops, version)), opsets(Model::build(blank)) {
  for (const OpDef* def : ops.all()) {
    if (def->domain == graphspecDomain || def->domain == trainingDomain ||
        (portable && def->domain != onnxDomain)) {
      continue;
    }
    if (std::optional<Signature> signature = signatureOf(*def, blank.opsets.find(def->domain)->second)) {
      if (isDrawable(*signature) && !(portable && def->random)) {
        drawable.push_back(signatures.size());
      }
      signatures.push_back(std::move(*signature));
    }
  }
}

const Signature* Catalogue::find(std::string_view type) const {
  const auto named = std::ranges::equal_range(signatures, type, {},
                                              [](const Signature& signature) { return signature.def->name; });
  const auto standard =
      std::ranges::find(named, onnxDomain, [](const Signature& signature) { return signature.def->domain; });
  return named.empty() ? nullptr : standard != named.end() ? &*standard : &named.front();
}

} // namespace graphspec::runner::fuzz
