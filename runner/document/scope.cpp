#include "runner/document/scope.hpp"

#include "runner/document/limits.hpp"

namespace graphspec::runner {

Scope Scope::withBuiltin(Builtin builtin) const {
  Scope result = *this;
  result.builtin_ = std::make_shared<const Builtin>(std::move(builtin));
  return result;
}

Scope Scope::with(const Entry& variable, Value value) const {
  if (findBinding(variable.key) != nullptr) {
    invalid(variable.keySpan, "there is already a variable called '{}'", variable.key);
  }
  if (size_ == limits::variables) {
    invalid(variable.keySpan, "there are more than {} variables", limits::variables);
  }
  Scope inner = *this;
  inner.innermost_ = std::make_shared<const Binding>(variable.key, std::move(value), innermost_);
  inner.size_ = size_ + 1;
  return inner;
}

const Value* Scope::find(std::string_view name) const {
  const Value* value = findBinding(name);
  if (value != nullptr || !builtin_ || builtin_->name != name) {
    return value;
  }
  Scope withoutBuiltin = *this;
  withoutBuiltin.builtin_.reset();
  return &builtin_->getValue(withoutBuiltin);
}

const Value* Scope::findBinding(std::string_view name) const {
  for (const Binding* binding = innermost_.get(); binding != nullptr; binding = binding->outer.get()) {
    if (binding->name == name) {
      return &binding->value;
    }
  }
  return nullptr;
}

std::vector<std::string_view> Scope::names() const {
  std::vector<std::string_view> names;
  for (const Binding* binding = innermost_.get(); binding != nullptr; binding = binding->outer.get()) {
    names.emplace_back(binding->name);
  }
  if (builtin_) {
    names.emplace_back(builtin_->name);
  }
  return names;
}

} // namespace graphspec::runner
