#pragma once

#include "engine/tensor/array.hpp"
#include "engine/tensor/layout.hpp"

#include <limits>

namespace graphspec::runtime {

enum class BufferId : uint32_t { None = std::numeric_limits<uint32_t>::max() };

/// Where a buffer's bytes are.
enum class Home : uint8_t {
  /// Planned, and counted as the program's memory.
  Arena,
  /// Planned too, but only a kernel's working space or the copy of an input.
  Scratch,
  /// The caller's array, which is only read.
  Input,
  /// The caller's array for an anchor.
  Anchor,
  /// In `value`, and never written.
  Constant,
  /// In `value`, which is the executor's own and lasts from batch to batch.
  State,
};

struct Buffer {
  Home home = Home::Arena;
  int64_t bytes = 0;
  /// Which input or anchor.
  size_t slot = 0;
  Array value;
  /// The IPU that an IpuCopy writes it on.
  std::optional<int64_t> arrivesOn;
  bool remote = false;

  [[nodiscard]] bool isPlanned() const { return home == Home::Arena || home == Home::Scratch; }
};

/// Elements of a buffer. A default view stands for an operand that was left out.
struct View {
  BufferId buffer = BufferId::None;
  DType dtype = DType::Float;
  Layout layout;
  /// The buffer is the box of a dynamic tensor.
  bool boxed = false;

  explicit operator bool() const { return buffer != BufferId::None; }
  [[nodiscard]] const Shape& shape() const { return layout.shape; }
  [[nodiscard]] int64_t elements() const { return layout.elements(); }
  [[nodiscard]] TensorType type() const { return {.dtype = dtype, .shape = layout.shape}; }
  [[nodiscard]] int64_t byteOffset() const { return layout.offset * static_cast<int64_t>(byteWidth(dtype)); }
  /// Other elements of the same buffer.
  [[nodiscard]] View with(Layout other) const {
    return {.buffer = buffer, .dtype = dtype, .layout = std::move(other)};
  }
  [[nodiscard]] std::optional<View> reshaped(const Shape& shape) const {
    return layout.reshaped(shape).transform([&](Layout other) { return with(std::move(other)); });
  }
};

class Buffers {
public:
  /// A new buffer that `layout` fills.
  View add(Home home, DType dtype, Layout layout);
  View add(Home home, Array value);

  [[nodiscard]] size_t size() const { return buffers_.size(); }
  [[nodiscard]] auto& operator[](this auto& self, BufferId id) {
    return self.buffers_[std::to_underlying(id)];
  }
  /// Whether the view is all of its buffer, in row-major order.
  [[nodiscard]] bool isWhole(const View& view) const;

private:
  std::vector<Buffer> buffers_;
};

/// The axes from outermost to innermost in memory. Those of length 1 go first.
[[nodiscard]] Ints memoryOrder(const Layout& layout);
/// Without gaps and from offset 0, with the axes lying in memory in that order.
[[nodiscard]] Layout packed(const Shape& shape, std::span<const int64_t> order);
/// Row-major, but with `axis` innermost.
[[nodiscard]] Layout withInnermost(const Shape& shape, size_t axis);
[[nodiscard]] inline Layout channelsLast(const Shape& shape) { return withInnermost(shape, 1); }
/// A vector with an element for each channel of `image`, or for each channel of each of its
/// samples, shaped to broadcast against it.
[[nodiscard]] View perChannel(const View& vector, const View& image);
/// Whether some element is there more than once, through a stride of 0.
[[nodiscard]] bool repeats(const Layout& layout);
/// The same elements at the same indices.
[[nodiscard]] bool coincide(const View& a, const View& b);
/// False only if the two certainly share no element.
[[nodiscard]] bool mayOverlap(const View& a, const View& b);

} // namespace graphspec::runtime
