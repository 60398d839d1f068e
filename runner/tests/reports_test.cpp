#include "engine/support/file.hpp"
#include "runner/diagnostics/text.hpp"
#include "runner/tests/workspace.hpp"

#include <catch2/catch_test_macros.hpp>
#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <pugixml.hpp>

#include <set>

namespace graphspec::runner {
namespace {

const std::string reportedChain = R"(model.text = "g (float[4] x) => (y) { a = Neg (x)  y = Relu (a) }")"
                                  "\n";

/// A case of each status, and a failure of each form.
void writeMixedSuite(const Workspace& workspace) {
  workspace.write("specs/count.toml",
                  reportedChain + "matrix.n = [0, 1, 2]\nexpect.ops.NegInplace = \"{{ n }}\"\n");
  workspace.write("specs/golden.toml", reportedChain + "expect.golden = [\"ir\"]\n");
  workspace.expect("graphspec test specs/golden.toml --update && sed -i s/Relu/Tanh/ specs/golden.toml", 0);
  workspace.write("specs/later.toml", reportedChain + "skip = \"not yet\"\nexpect.ops.NegInplace = 1\n");
  workspace.write("specs/typo.toml", reportedChain + "expect.ops.Rellu = 1\n");
}

pugi::xml_document readJunit(const Workspace& workspace, std::string_view name) {
  pugi::xml_document document;
  REQUIRE(document.load_file(workspace.path(name).c_str()));
  return document;
}

std::string textAt(const pugi::xml_document& document, const char* xpath) {
  return pugi::xpath_query(xpath).evaluate_string(document);
}

std::multiset<std::string> casesInJunit(const Workspace& workspace, std::string_view name) {
  const pugi::xml_document document = readJunit(workspace, name);
  std::multiset<std::string> names;
  for (const pugi::xpath_node& each : document.select_nodes("//testcase/@name")) {
    names.insert(each.attribute().value());
  }
  return names;
}

nlohmann::json withoutTimes(const std::string& report) {
  return nlohmann::json::parse(report, [](int, nlohmann::json::parse_event_t, nlohmann::json& value) {
    if (value.is_number_float()) {
      value = 0;
    }
    return true;
  });
}

} // namespace

TEST_CASE("The JSON report is as the manual's sample shows") {
  const Workspace workspace;
  writeMixedSuite(workspace);
  workspace.expect("graphspec test --json out/report.json", 2, "1 passed, 4 failed, 1 skipped");
  CHECK(withoutTimes(workspace.read("out/report.json")) == withoutTimes(readFile("docs/report-sample.json")));
}

TEST_CASE("The JUnit report has a suite for each spec, and an error for an invalid one") {
  const Workspace workspace;
  writeMixedSuite(workspace);
  workspace.expect("graphspec test --junit report.xml", 2);
  const pugi::xml_document report = readJunit(workspace, "report.xml");
  CHECK(textAt(report, "concat(/*/@tests, /*/@failures, /*/@errors, count(//testsuite))") == "6314");
  CHECK(textAt(report, "//testsuite[@tests=3 and @failures=2]/@name") == "specs/count.toml");
  CHECK(textAt(report, "//testcase[not(*)]/@name") == "specs/count[n=1]");
  CHECK(textAt(report, "//testcase[@name='specs/count[n=2]']/failure/@message") ==
        "expected 2 ops matching NegInplace, found 1");
  CHECK(textAt(report, "//testcase[@classname='specs/golden']/failure").contains("+y = Tanh"));
  CHECK(textAt(report, "//testsuite[@skipped=1]/testcase/skipped/@message") == "not yet");
  CHECK(textAt(report, "//testsuite[@errors=1]/testcase/error").contains("specs/typo.toml:2:"));
}

TEST_CASE("Three shards' JUnit files list exactly the cases of the whole run") {
  const Workspace workspace;
  writeMixedSuite(workspace);
  workspace.write("specs/switch.toml",
                  reportedChain + "fails_without = [\"inplace\"]\nexpect.ops.ReluInplace = 1\n");
  // This many cases arrive in several pieces.
  workspace.write("specs/wide.toml",
                  reportedChain +
                      "matrix.n = \"{{ range(3000) }}\"\ninputs.x = '{{ n }}'\nexpect.ops.NegInplace = 1\n");
  workspace.expect("graphspec test --junit all.xml", 2);
  CHECK(textAt(readJunit(workspace, "all.xml"), "//testsuite[@name='specs/wide.toml']/@tests") == "3000");

  std::multiset<std::string> together;
  for (const int shard : {1, 2, 3}) {
    std::ignore = workspace.shell(fmt::format("graphspec test --shard {0}/3 --junit {0}.xml", shard));
    std::multiset<std::string> names = casesInJunit(workspace, fmt::format("{}.xml", shard));
    CHECK(!names.empty());
    together.merge(names);
  }
  CHECK(together.size() == 3008);
  CHECK(together == casesInJunit(workspace, "all.xml"));
}

TEST_CASE("Markup, control characters and bytes that are not UTF-8 stay text in reports") {
  const Workspace workspace;
  workspace.write("specs/<a>&\"\xff\xc3.toml", reportedChain + R"(
skip = "]]></script>\u0001\uFFFF\u00e9"
expect.ops.NegInplace = 1)");
  workspace.expect("graphspec test --junit r.xml --json r.json --html r.html", 0);

  const pugi::xml_document junit = readJunit(workspace, "r.xml");
  CHECK(textAt(junit, "//testcase/@name") == R"(specs/<a>&"\xff\xc3)");
  CHECK(textAt(junit, "//skipped/@message") == R"(]]></script>\x01\xef\xbf\xbf)"
                                               "\u00e9");
  const nlohmann::json entry = nlohmann::json::parse(workspace.read("r.json"))["cases"][0];
  CHECK(entry["spec"] == "specs/<a>&\"\ufffd\ufffd.toml");
  CHECK(entry["reason"] == "]]></script>\x01\xef\xbf\xbf\u00e9");
  CHECK(workspace.read("r.html").contains(R"(]]>\u003c/script>)"));
}

TEST_CASE("In GitHub Actions, failures become annotations, and users' text gives no command") {
  const Workspace workspace;
  workspace.write("specs/a,b:100%.toml",
                  reportedChain +
                      "matrix.n = [2, 3]\nexpect.ops.NegInplace = \"{{ n }}\" # ##[warning]forged\n");
  workspace.write("specs/typo.toml", "\n  tag = []");
  const Reply reply = workspace.shell("cd specs && GITHUB_ACTIONS=true GITHUB_WORKSPACE=.. graphspec test .");
  const std::vector<std::string_view> lines = splitLines(reply.output);
  INFO(reply.output);

  // Commands are off from the first line until the token comes back.
  constexpr std::string_view stop = "::stop-commands::";
  REQUIRE(lines.front().starts_with(stop));
  const auto resumed = std::ranges::find(lines, fmt::format("::{}::", lines.front().substr(stop.size())));
  REQUIRE(lines.end() - resumed == 4);
  CHECK(reply.says("##[warning]forged"));
  CHECK(resumed[1].starts_with(
      "::error file=specs/a%2Cb%3A100%25.toml,line=3,col=12,title=a%2Cb%3A100%25[n=2]::"
      "expected 2 ops matching NegInplace, found 1%0Afound  a = NegInplace(x)"));
  CHECK(resumed[1].ends_with("%0Aand 1 more case here"));
  CHECK(resumed[2].starts_with("::error file=specs/typo.toml,line=2,col=3,"));
  CHECK(resumed[3] == "0 passed, 3 failed");

  CHECK(!workspace.shell("GITHUB_ACTIONS=true graphspec test --annotations none").says("::"));
  CHECK(!workspace.shell("GITHUB_ACTIONS=true graphspec test --list").says("::"));
  workspace.expect("graphspec test --annotations github", 2, "::error file=");
}

TEST_CASE("A report that cannot be written is refused before the run") {
  const Workspace workspace;
  const std::string spec = reportedChain + "expect.golden = [\"ir\"]\n";
  workspace.write("specs/s.toml", spec);
  workspace.write("old.xml", "old");
  const std::string command = "graphspec test --update --junit old.xml ";
  workspace.expect(command + "--json old.xml/r.json", 2, "cannot write old.xml/r.json: Not a directory");
  workspace.expect(command + "--html specs", 2, "it is a folder");
  workspace.expect(command + "--html " + std::string(250, 'x'), 2, "File name too long");
  workspace.expect(command + "--json ./old.xml", 2, "two reports");
  workspace.expect(command + "--json specs/s.toml", 2, "found the spec");
  workspace.expect("graphspec test --list --junit old.xml", 2, "--list runs nothing");
  CHECK(workspace.shell("ls").output == "old.xml\nspecs\n");
  CHECK(workspace.read("old.xml") == "old");
  CHECK(workspace.read("specs/s.toml") == spec);

  workspace.expect("ln -s old.xml link.xml && graphspec test --update --junit link.xml && test -L link.xml",
                   0);
  CHECK(workspace.read("old.xml").contains("<testsuites"));
}

TEST_CASE("The HTML report draws as many cases as its budget allows") {
  const Workspace workspace;
  writeMixedSuite(workspace);
  const auto graphsDrawn = [&](int budget) {
    return workspace
        .shell(fmt::format("graphspec test --html r.html --pictures {} >/dev/null; grep -c '\"svg\":' r.html",
                           budget))
        .output;
  };
  CHECK(graphsDrawn(4) == "4\n");
  CHECK(graphsDrawn(2) == "2\n");
  CHECK(graphsDrawn(0) == "0\n");
  workspace.expect("graphspec compile specs/golden.toml --emit html", 0,
                   "<!doctype html>|>TanhInplace|\"passes\":[");
}

} // namespace graphspec::runner
