#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>

namespace graphspec {

/// An empty temporary folder that is removed with the object.
class ScratchFolder {
public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::string operator/(std::string_view name) const;

  /// For a process that was forked from this one, and has been killed.
  static void removeThoseLeftBy(pid_t process);

private:
  std::string path_;
};

} // namespace graphspec
