#pragma once

#include <cstdint>
#include <optional>

namespace graphspec {

/// The modelled machine of one replica.
struct Device {
  static constexpr int64_t maxIpus = 256;
  static constexpr int64_t maxTilesPerIpu = 65536;

  int64_t ipus = 1;
  int64_t tilesPerIpu = 1472;
  /// Unset means no limit.
  std::optional<int64_t> tileBytes;
};

} // namespace graphspec
