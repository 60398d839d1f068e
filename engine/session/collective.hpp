#pragma once

#include <cstddef>
#include <span>

namespace graphspec {

/// Processes that train one model together, each on its share of the replicas. Every one of them
/// makes the same calls in the same order, and gets the same results.
class Collective {
public:
  Collective() = default;
  Collective(const Collective&) = delete;
  Collective& operator=(const Collective&) = delete;
  virtual ~Collective() = default;

  /// This process's number, from 0, and how many there are.
  [[nodiscard]] virtual int rank() const = 0;
  [[nodiscard]] virtual int size() const = 0;

  /// Replaces each value with its sum over the processes.
  virtual void sum(std::span<float> values) = 0;
  virtual void sum(std::span<double> values) = 0;
  /// The bytes are an equal part for each process, in order. Given its own, fills in the others.
  virtual void gather(std::span<std::byte> parts) = 0;
};

} // namespace graphspec
