#pragma once

#include "runner/document/value.hpp"

#include <functional>

namespace graphspec::runner {

/// Template variables. A scope never changes, and shares what it has with the one it extends.
class Scope {
public:
  /// A predefined variable. It is computed only where a template names it, and a variable of the same name
  /// hides it.
  struct Builtin {
    std::string name;
    /// Gets the scope of that template, without the builtin. The result must outlive the scope.
    std::function<const Value&(const Scope&)> getValue;
  };

  [[nodiscard]] Scope withBuiltin(Builtin builtin) const;

  /// Refuses a name that is taken.
  [[nodiscard]] Scope with(const Entry& variable, Value value) const;

  /// Null if there is none.
  [[nodiscard]] const Value* find(std::string_view name) const;
  [[nodiscard]] std::vector<std::string_view> names() const;

private:
  struct Binding {
    std::string name;
    Value value;
    std::shared_ptr<const Binding> outer;
  };

  [[nodiscard]] const Value* findBinding(std::string_view name) const;

  std::shared_ptr<const Binding> innermost_;
  std::shared_ptr<const Builtin> builtin_;
  size_t size_ = 0;
};

} // namespace graphspec::runner
