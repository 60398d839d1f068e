#include "engine/ir/op.hpp"

#include "engine/ir/op_def.hpp"

namespace graphspec {

bool Annotations::excludes(std::string_view name) const { return std::ranges::contains(exclude, name); }

bool Op::is(std::string_view type) const { return def->name == type; }

std::string Op::typeName() const {
  const Strings names = inPlace ? def->inPlaceNames() : Strings();
  return names.empty() ? std::string(def->name) : names[std::min(*inPlace, names.size() - 1)];
}

std::string_view Op::seedName() const {
  return std::string_view(name).substr(0, section == Section::Recomputed ? name.rfind('/') : name.size());
}

bool Op::isAlias() const { return inPlace && def->isView(); }

std::vector<Overwrite> Op::overwrites() const {
  std::vector<Overwrite> result;
  if (def->updatesState) {
    for (size_t index = 0; index < outputs.size(); ++index) {
      result.push_back({.input = index, .output = index});
    }
  } else if (inPlace && !def->isView()) {
    result.push_back({.input = *inPlace, .output = 0});
  }
  return result;
}

} // namespace graphspec
