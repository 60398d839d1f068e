#pragma once

#include "runner/document/value.hpp"

namespace graphspec::runner {

/// One `--set KEY=VALUE`. VALUE is read as TOML, or else as a string. It must outlive the
/// documents that it is applied to.
class Override {
public:
  explicit Override(const std::string& assignment);

  [[nodiscard]] const std::string& assignment() const { return source_->text; }
  [[nodiscard]] Value applyTo(const Value& document) const { return assign(document, 0); }

private:
  [[nodiscard]] Value assign(const Value& old, size_t depth) const;

  std::shared_ptr<const SourceFile> source_;
  /// The parts of the dotted key; their values mean nothing.
  Table path_;
  Value value_;
};

} // namespace graphspec::runner
