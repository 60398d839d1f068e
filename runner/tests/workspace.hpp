#pragma once

#include "engine/support/scratch_folder.hpp"

#include <string>
#include <string_view>

namespace graphspec::runner {

struct Reply {
  int status = 0;
  /// Standard output and standard error together.
  std::string output;

  [[nodiscard]] bool says(std::string_view text) const { return output.contains(text); }
};

/// A temporary folder in which to use `graphspec` as a user would, from a shell.
class Workspace {
public:
  [[nodiscard]] std::string path(std::string_view name) const;
  void write(std::string_view name, std::string_view contents) const;
  [[nodiscard]] std::string read(std::string_view name) const;
  [[nodiscard]] bool has(std::string_view name) const;

  [[nodiscard]] Reply shell(std::string_view command) const;
  /// Writes specs/s.toml and tests it.
  [[nodiscard]] Reply test(std::string_view spec, std::string_view flags = "") const;

  /// Checks a command's status, and that it says each of the parts of `says`, which `|` separates.
  void expect(std::string_view command, int status, std::string_view says = "") const;
  void expectSpec(std::string_view spec, int status, std::string_view says = "") const;

private:
  ScratchFolder root_;
};

/// The text with the first `from` replaced. It must have one.
[[nodiscard]] std::string replaced(std::string text, std::string_view from, std::string_view to);

/// y = Relu(Neg(x)), which is [0, 2, 0, 4].
inline const std::string chainSpec = R"(
[model]
text = '''
g (float[4] x) => (y) {
  a = Neg (x)
  y = Relu (a)
}'''
[inputs]
x = [1, -2, 3, -4]
)";

} // namespace graphspec::runner
