#pragma once

#include <string>

// What a command checks before it works, so that neither its work nor the user's files are lost.
// Each refusal is a `SpecError`.
namespace graphspec::runner {

/// Refuses a path that cannot be written, and gives the file to replace: the path, or what it is a
/// link to. Makes its folder, and leaves the file as it is. An empty path stays empty.
[[nodiscard]] std::string prepareOutputFile(const std::string& path);

/// For a file that is neither. Taking a flag for a switch, as in `--json a.toml`, must not cost a spec.
void refuseSpecOrModel(const std::string& path);

/// Refuses a file that exists, unless `--force` was given.
void refuseToOverwrite(const std::string& path, bool force);

} // namespace graphspec::runner
