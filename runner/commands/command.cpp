#include "runner/commands/command.hpp"

#include "runner/commands/output_file.hpp"

#include <algorithm>
#include <ranges>

namespace graphspec::runner {

void Command::add(std::vector<Flag> more) { flags.append_range(more | std::views::as_rvalue); }

Take into(bool& isSet) {
  return [&isSet](const std::string&) { isSet = true; };
}

Take into(std::string& text) {
  return [&text](const std::string& value) { text = value; };
}

Take into(std::vector<std::string>& texts) {
  return [&texts](const std::string& value) { texts.push_back(value); };
}

Take intoPath(std::string& path) {
  return [&path](const std::string& value) {
    if (value.empty()) {
      fail("expected a path, found ''");
    }
    path = value;
  };
}

Take intoOutputPath(std::string& path) {
  return [&path](const std::string& value) {
    if (value.starts_with('-')) {
      fail("expected a file to write to, found '{}'", value);
    }
    refuseSpecOrModel(value);
    intoPath(path)(value);
  };
}

} // namespace graphspec::runner
