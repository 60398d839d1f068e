#include "runner/report/page.hpp"

#include "runner/report/json_text.hpp"

namespace graphspec::runner {
namespace {

constexpr std::string_view pageTemplate =
#include "report_page.inc"
    ;
constexpr std::string_view dataSlot = "{{data}}";

} // namespace

std::string htmlPage(std::string_view data) {
  const size_t slot = pageTemplate.find(dataSlot);
  std::string page(pageTemplate.substr(0, slot));
  page.reserve(pageTemplate.size() + data.size());
  // In JSON a '<' can only be within a string. Without any, no text can end the script element.
  for (size_t end = 0; (end = data.find('<')) != std::string_view::npos; data.remove_prefix(end + 1)) {
    page.append(data.substr(0, end)).append("\\u003c");
  }
  page.append(data).append(pageTemplate.substr(slot + dataSlot.size()));
  return page;
}

std::string htmlPageOfModel(std::string_view name, std::string_view pictures) {
  return htmlPage(fmt::format(R"({{"model":{},"pictures":{}}})", jsonText(name), pictures));
}

} // namespace graphspec::runner
