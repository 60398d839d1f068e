#pragma once

#include "runner/report/entry.hpp"

namespace graphspec::runner {

/// The results as JSON, with a line for each entry. docs/ci.md describes the fields.
class JsonReport {
public:
  void add(const ReportEntry& entry);
  void setOnnxRuntimeVersion(std::string_view version) { onnxRuntimeVersion_ = version; }
  [[nodiscard]] std::string finish(const StatusCounts& counts, double seconds, bool interrupted) const;

private:
  /// Kept as text, which takes a tenth of the memory of a tree.
  std::string cases_;
  /// Empty if no case used ONNX Runtime.
  std::string onnxRuntimeVersion_;
};

} // namespace graphspec::runner
