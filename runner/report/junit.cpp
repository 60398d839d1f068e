#include "runner/report/junit.hpp"

#include "runner/diagnostics/printable.hpp"
#include "runner/suite/discovery.hpp"

#include <sstream>

namespace graphspec::runner {
namespace {

void setText(pugi::xml_node node, const char* attribute, std::string_view text) {
  node.append_attribute(attribute) = printable(text).c_str();
}

/// The schema allows three decimals at most.
void setTime(pugi::xml_node node, double seconds) { setText(node, "time", fmt::format("{:.3f}", seconds)); }

void setTotals(pugi::xml_node node, const StatusCounts& counts, double seconds) {
  node.append_attribute("tests") = counts.total();
  node.append_attribute("failures") = counts.failed;
  node.append_attribute("errors") = counts.invalid;
  setTime(node, seconds);
}

/// Jenkins would take what follows the last dot for the class, and the rest for its package.
std::string_view classNameOf(std::string_view spec) {
  return isSpecPath(spec) ? spec.substr(0, spec.rfind('.')) : spec;
}

} // namespace

JunitReport::JunitReport() {
  pugi::xml_node declaration = document_.append_child(pugi::node_declaration);
  setText(declaration, "version", "1.0");
  setText(declaration, "encoding", "UTF-8");
  setText(document_.append_child("testsuites"), "name", "graphspec");
}

void JunitReport::add(const ReportEntry& entry) {
  if (entry.spec != suitePath_) {
    closeSuite();
    suitePath_ = entry.spec;
    suite_ = document_.document_element().append_child("testsuite");
    setText(suite_, "name", entry.spec);
    setText(suite_, "file", entry.spec);
  }
  suiteCounts_.add(entry.status);
  suiteSeconds_ += entry.seconds;

  pugi::xml_node testCase = suite_.append_child("testcase");
  setText(testCase, "name", entry.name);
  setText(testCase, "classname", classNameOf(entry.spec));
  setTime(testCase, entry.seconds);
  if (entry.status == Status::Skipped) {
    setText(testCase.append_child("skipped"), "message", entry.reason);
  } else if (entry.status != Status::Passed) {
    // Readers show one element for a case, so it holds every failure.
    const pugi::xml_node fault = testCase.append_child(entry.status == Status::Failed ? "failure" : "error");
    setText(fault, "message", entry.failures.empty() ? "" : entry.failures.front().message);
    fault.text() = printable(entry.describeFailures()).c_str();
  }
}

void JunitReport::closeSuite() {
  if (!suite_.empty()) {
    setTotals(suite_, suiteCounts_, suiteSeconds_);
    suite_.append_attribute("skipped") = suiteCounts_.skipped;
  }
  suiteCounts_ = {};
  suiteSeconds_ = 0;
}

std::string JunitReport::finish(const StatusCounts& counts, double seconds) {
  closeSuite();
  setTotals(document_.document_element(), counts, seconds);
  std::ostringstream text;
  document_.save(text, "  ");
  return std::move(text).str();
}

} // namespace graphspec::runner
