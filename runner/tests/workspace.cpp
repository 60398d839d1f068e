#include "runner/tests/workspace.hpp"

#include "engine/support/file.hpp"
#include "runner/diagnostics/text.hpp"

#include <catch2/catch_test_macros.hpp>
#include <fmt/format.h>
#include <sys/wait.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <filesystem>

namespace graphspec::runner {

std::string Workspace::path(std::string_view name) const { return root_ / name; }

void Workspace::write(std::string_view name, std::string_view contents) const {
  writeFile(path(name), contents);
}

std::string Workspace::read(std::string_view name) const { return readFile(path(name)); }

bool Workspace::has(std::string_view name) const { return std::filesystem::exists(path(name)); }

Reply Workspace::shell(std::string_view command) const {
  const std::string line = fmt::format("unset GITHUB_ACTIONS GITHUB_WORKSPACE; cd {} && export "
                                       "XDG_CACHE_HOME=$PWD/.cache PATH={}:$PATH && {{ {}\n}} 2>&1",
                                       shellQuoted(root_.path()), shellQuoted(GRAPHSPEC_FOLDER), command);
  // NOLINTNEXTLINE(bugprone-command-processor): printed commands must work when pasted in a shell.
  std::FILE* pipe = popen(line.c_str(), "r");
  REQUIRE(pipe != nullptr);
  Reply reply;
  for (std::array<char, 4096> buffer{}; std::feof(pipe) == 0 && std::ferror(pipe) == 0;) {
    reply.output.append(buffer.data(), std::fread(buffer.data(), 1, buffer.size(), pipe));
  }
  const int status = pclose(pipe);
  reply.status = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  return reply;
}

Reply Workspace::test(std::string_view spec, std::string_view flags) const {
  write("specs/s.toml", spec);
  return shell(fmt::format("graphspec test specs/s.toml {}", flags));
}

void Workspace::expect(std::string_view command, int status, std::string_view says) const {
  const Reply reply = shell(command);
  CAPTURE(command, reply.output);
  CHECK(reply.status == status);
  for (const std::string_view part : split(says, '|')) {
    CAPTURE(part);
    CHECK(reply.says(part));
  }
}

void Workspace::expectSpec(std::string_view spec, int status, std::string_view says) const {
  INFO(spec.substr(0, 2000));
  write("specs/s.toml", spec);
  expect("graphspec test specs/s.toml", status, says);
}

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  CAPTURE(from);
  REQUIRE(text.contains(from));
  return text.replace(text.find(from), from.size(), to);
}

} // namespace graphspec::runner
