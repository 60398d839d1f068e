#include "engine/ir/op_def.hpp"

namespace graphspec {

const AttributeDef* OpDef::findAttribute(std::string_view attribute) const {
  const auto found = std::ranges::find(attributes, attribute, &AttributeDef::name);
  return found == attributes.end() ? nullptr : &*found;
}

Strings OpDef::inPlaceNames() const {
  const std::string base(name);
  if (elementwise && inputs.least == 2 && inputs.most == 2) {
    return {base + "LhsInplace", base + "RhsInplace"};
  }
  return elementwise || isView() || destination ? Strings{base + "Inplace"} : Strings{};
}

void OpRegistry::add(OpDef def) {
  if (find(def.domain, def.name) != nullptr) {
    failInternally("op {}.{} is defined twice", def.domain, def.name);
  }
  const std::string_view name = def.name;
  defs_.emplace(name, std::move(def));
}

const OpDef* OpRegistry::find(std::string_view domain, std::string_view name) const {
  for (auto [entry, end] = defs_.equal_range(name); entry != end; ++entry) {
    if (entry->second.domain == domain) {
      return &entry->second;
    }
  }
  return nullptr;
}

const OpDef& OpRegistry::get(std::string_view type) const {
  const size_t dot = type.rfind('.');
  const OpDef* def = dot == std::string_view::npos ? find(onnxDomain, type)
                                                   : find(type.substr(0, dot), type.substr(dot + 1));
  if (def != nullptr) {
    return *def;
  }
  const auto other = defs_.find(type);
  if (other == defs_.end()) {
    failInternally("no op is called {}", type);
  }
  return other->second;
}

std::vector<const OpDef*> OpRegistry::all() const {
  std::vector<const OpDef*> result;
  result.reserve(defs_.size());
  for (const auto& [name, def] : defs_) {
    result.push_back(&def);
  }
  std::ranges::sort(result, {}, [](const OpDef* def) { return std::pair(def->name, def->domain); });
  return result;
}

} // namespace graphspec
