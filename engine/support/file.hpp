#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace graphspec {

/// Whether the path ends in this lower-case extension, in any case.
[[nodiscard]] bool hasExtension(std::string_view path, std::string_view extension);

/// Whether it is a pipe, a device, or a link to standard output or error. Those are written to, and not
/// replaced.
[[nodiscard]] bool isStream(const std::string& path);

/// The whole of a regular file.
[[nodiscard]] std::string readFile(const std::string& path);

/// Replaces a file, creating its folder. A failure or a kill leaves the old file whole.
void writeFile(const std::string& path, std::string_view contents);

/// Likewise, with what `revise` gives, or removes the file if it gives nothing. No other writer comes
/// between the call of `revise`, which may read the file, and the replacement.
void updateFile(const std::string& path, const std::function<std::optional<std::string>()>& revise);

/// A regular file, mapped read-only.
class MappedFile {
public:
  explicit MappedFile(const std::string& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  [[nodiscard]] std::string_view bytes() const { return {static_cast<const char*>(data_), size_}; }

private:
  void* data_ = nullptr;
  size_t size_ = 0;
};

} // namespace graphspec
