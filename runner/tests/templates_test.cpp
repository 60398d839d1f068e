#include "runner/document/renderer.hpp"
#include "runner/document/toml.hpp"

#include <catch2/catch_test_macros.hpp>

namespace graphspec::runner {
namespace {

/// The template's value as JSON, or its error.
std::string evaluate(const std::string& text) {
  const SourceFile file{.path = "vars",
                        .text = "n = 4\nbig = inf\nxs = [3, 1, 2]\nrow = { id = 'a', k = [7] }"};
  const Value vars = parseToml(file);
  Scope scope;
  for (const Entry& variable : vars.table()) {
    scope = scope.with(variable, variable.value);
  }
  try {
    const Value value(text);
    return Renderer(value).render(value, scope).json();
  } catch (const SpecError& error) {
    return error.what();
  }
}

} // namespace

TEST_CASE("templates give right answers where inja's renderer does not") {
  const std::vector<std::pair<std::string, std::string>> rows{
      {"{{ xs }}", "[3,1,2]"},
      {" {{ n }}", R"(" 4")"},
      {"{{ not n == 5 }}", "true"},
      {"{{ not n + 1 in xs }}", "true"},
      {"{{ (not n) == 5 }}", "false"},
      {"{{ n not in xs }}", "true"},
      {"{{ not n == 4 or n == 4 }}", "true"},
      {"{{ n / 2 }} {{ n / 8 }} {{ 2 ^ n }} {{ n * 1.0 }} {{ big }}", R"("2 0.5 16 4.0 inf")"},
      {"{% for n in range(2) %}{% for n in xs %}{{ n }}{% endfor %}{{ n }};{% endfor %}{{ n }}",
       R"("3120;3121;4")"},
      {"{% for x in xs %}{{ x }}{% if not loop.is_last %},{% endif %}{% endfor %}", R"("3,1,2")"},
      {"{% for k, v in row %}{{ k }}={{ v }} {% endfor %}", R"("id=a k=[7] ")"},
      {"{% set t = 0 %}{% for x in xs %}{% set t = t + x %}{% endfor %}{{ t }}", R"("6")"},
      {"{{ join(sort(xs), \"-\") }} {{ row.k.0 }} {{ default(row.z, 9) }} {{ xs | max }}",
       R"("1-2-3 7 9 3")"},
      {"{{ at([{\"a\": 1}], 0).a }}", "1"},
      {"{% for x in [1] %}{% set loop = 7 %}{% for y in [1] %}{{ loop.parent.index }}{% endfor %}{% endfor "
       "%}",
       R"("0")"},
      {"## {# {{ n }}", R"("## {# 4")"},
  };
  for (const auto& [text, expected] : rows) {
    CAPTURE(text);
    CHECK(evaluate(text) == expected);
  }
}

TEST_CASE("templates refuse what has no answer") {
  const std::vector<std::pair<std::string, std::string>> rows{
      {"{{ n % 0 }}", "division by zero"},
      {"{{ first([]) }}", "empty"},
      {"{{ last([]) }}", "empty"},
      {"{{ max([]) }}", "empty"},
      {"{{ at(xs, 3) }}", "outside"},
      {"{{ true or nn }}", "unknown variable 'nn'"},
      {"{{ n-1 }}", "put spaces"},
      {"{{ row.di }}", "'id'?"},
      {"{{ lenght(xs) }}", "'length'?"},
      {"{{ n < \"5\" }}", "expected a number"},
      {"{{ 9223372036854775807 + 1 }}", "does not fit"},
      {"{{ [n] }}", "cannot hold variables"},
      {"{{ | upper }}", "before '|'"},
      {"{{ }}", "expected an expression"},
      {"{{ n", "invalid template"},
      {"{% include \"other\" %}", "the statements are"},
      {"{% set s = \"ab\" %}{% for i in range(40) %}{% set s = s + s %}{% endfor %}", "more than"},
      {"{% for i in range(1000000) %}{% if row == row %}{% endif %}{% endfor %}", "steps"},
  };
  for (const auto& [text, expected] : rows) {
    const std::string message = evaluate(text);
    CAPTURE(text, message);
    CHECK(message.contains(expected));
  }
}

} // namespace graphspec::runner
