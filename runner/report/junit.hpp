#pragma once

#include "runner/report/entry.hpp"

#include <pugixml.hpp>

namespace graphspec::runner {

/// JUnit XML with a `testsuite` for each spec, within the schema of Jenkins' xUnit plugin.
class JunitReport {
public:
  JunitReport();

  /// A spec's entries must come one after another.
  void add(const ReportEntry& entry);
  [[nodiscard]] std::string finish(const StatusCounts& counts, double seconds);

private:
  void closeSuite();

  pugi::xml_document document_;
  pugi::xml_node suite_;
  std::string suitePath_;
  StatusCounts suiteCounts_;
  double suiteSeconds_ = 0;
};

} // namespace graphspec::runner
