#pragma once

#include "runner/document/template.hpp"

#include <unordered_map>

namespace graphspec::runner {

/// Renders the parts of one document. It parses each template once.
class Renderer {
public:
  explicit Renderer(const Value& document) { parseAllIn(document); }

  /// Renders every string in the value, keys included.
  [[nodiscard]] Value render(const Value& value, const Scope& scope) const;

  /// The place in the file that gives the byte at `offset` of the string, once it is rendered.
  [[nodiscard]] Span trace(const Value& string, const Scope& scope, size_t offset) const;

  /// Returns whether a template in the key or the value of `entry` may read the variable `name`.
  [[nodiscard]] bool readsVariable(const Entry& entry, std::string_view name) const;

private:
  [[nodiscard]] bool readsVariable(const Value& value, std::string_view name) const;
  void parseAllIn(const Value& value);
  void parse(const std::string& text, const Span& span);
  [[nodiscard]] Value renderTable(const Value& table, const Scope& scope) const;

  std::unordered_map<std::string, Template> templates_;
};

/// Whether rendering could change the value.
[[nodiscard]] bool hasTemplates(const Value& value);

} // namespace graphspec::runner
