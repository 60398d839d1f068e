#include "engine/support/cgroup.hpp"

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <fstream>
#include <ranges>
#include <vector>

namespace graphspec {
namespace {

std::vector<std::string> splitFields(std::string_view text, char separator) {
  return text | std::views::split(separator) | std::ranges::to<std::vector<std::string>>();
}

/// A file that cannot be read has no lines.
std::vector<std::string> readFileLines(const std::string& path) {
  std::vector<std::string> lines;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    lines.push_back(line);
  }
  return lines;
}

/// mountinfo writes a space in a path as \040.
std::string decodeOctalEscapes(std::string text) {
  for (size_t index = 0; index + 3 < text.size(); ++index) {
    if (int code = 0; text[index] == '\\') {
      std::from_chars(&text[index + 1], &text[index + 4], code, 8);
      text.replace(index, 4, 1, static_cast<char>(code));
    }
  }
  return text;
}

/// Leaves `limit` unchanged if `candidate` is not positive, as for "max", -1 or a missing file.
void lowerLimit(std::optional<size_t>& limit, int64_t candidate) {
  if (candidate > 0) {
    limit = std::min(limit.value_or(SIZE_MAX), static_cast<size_t>(candidate));
  }
}

/// Returns 0 if the file does not start with an integer.
int64_t readLeadingInteger(const std::string& path) {
  int64_t number = 0;
  std::ifstream(path) >> number;
  return number;
}

void applyDirectoryLimits(const std::string& directory, bool isVersion2, CgroupLimits& limits) {
  int64_t quota = 0;
  int64_t period = 0;
  if (isVersion2) {
    lowerLimit(limits.memoryBytes, readLeadingInteger(directory + "/memory.max"));
    std::ifstream(directory + "/cpu.max") >> quota >> period;
  } else {
    // Unlike memory.limit_in_bytes, this includes the ancestors that a container does not mount.
    std::ifstream statistics(directory + "/memory.stat");
    std::string key;
    for (int64_t value = 0; statistics >> key >> value;) {
      lowerLimit(limits.memoryBytes, key == "hierarchical_memory_limit" ? value : 0);
    }
    lowerLimit(limits.memoryBytes, readLeadingInteger(directory + "/memory.limit_in_bytes"));
    quota = readLeadingInteger(directory + "/cpu.cfs_quota_us");
    period = readLeadingInteger(directory + "/cpu.cfs_period_us");
  }
  lowerLimit(limits.cpuCount, quota > 0 && period > 0 ? (quota - 1) / period + 1 : 0);
}

/// `memberships` has the lines of /proc/self/cgroup: "id:controller,...:path". Version 2 lists no controller.
std::optional<std::string> findCgroupPath(const std::vector<std::string>& memberships,
                                          std::string_view controller) {
  for (const std::string& line : memberships) {
    const std::vector<std::string> fields = splitFields(line, ':');
    if (fields.size() >= 3 &&
        (fields[1] == controller || std::ranges::contains(splitFields(fields[1], ','), controller))) {
      return line.substr(fields[0].size() + fields[1].size() + 2);
    }
  }
  return std::nullopt;
}

} // namespace

CgroupLimits readCgroupLimits(const std::string& rootDirectory) {
  const std::vector<std::string> memberships = readFileLines(rootDirectory + "/proc/self/cgroup");
  CgroupLimits limits;
  // A line is "id parent device root mount_point options... - type source super_options".
  for (const std::string& line : readFileLines(rootDirectory + "/proc/self/mountinfo")) {
    const bool isVersion2 = line.contains(" - cgroup2 ");
    if (!isVersion2 && !line.contains(" - cgroup ")) {
      continue;
    }
    const std::vector<std::string> fields = splitFields(line, ' ');
    const std::vector<std::string> options = splitFields(fields.back(), ',');
    const char* controller = std::ranges::contains(options, "memory") ? "memory" : "cpu";
    const std::optional<std::string> cgroupPath = findCgroupPath(memberships, isVersion2 ? "" : controller);
    if (fields.size() < 5 || !cgroupPath || (!isVersion2 && !std::ranges::contains(options, controller))) {
      continue;
    }
    const std::filesystem::path relativePath =
        std::filesystem::path(*cgroupPath).lexically_relative(decodeOctalEscapes(fields[3]));
    if (std::ranges::contains(relativePath, std::filesystem::path(".."))) {
      continue; // The mount does not contain the process's cgroup.
    }
    std::string directory = rootDirectory + decodeOctalEscapes(fields[4]);
    applyDirectoryLimits(directory, isVersion2, limits);
    for (const std::filesystem::path& component : relativePath) {
      if (component != ".") {
        directory += "/" + component.string();
        applyDirectoryLimits(directory, isVersion2, limits);
      }
    }
  }
  return limits;
}

} // namespace graphspec
