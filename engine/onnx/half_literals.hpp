#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace graphspec {

/// ONNX's text syntax gives a float16 or bfloat16 element as its bit pattern, so `{1}` is 6e-8.
enum class SmallHalfIntegers : uint8_t {
  /// They are bit patterns, as in ONNX.
  Accept,
  /// An integer below 1024, other than 0, is an error, because its author almost certainly meant the value.
  Reject,
};

/// Model text in which each real-valued float16 or bfloat16 literal, such as `2.5`, is replaced with its bit
/// pattern, which is the only form that ONNX's parser reads.
class HalfEncodedText {
public:
  /// Throws an `Error` with a position in `source` for an invalid literal.
  HalfEncodedText(std::string_view source, SmallHalfIntegers smallIntegers);

  [[nodiscard]] const std::string& getText() const { return text_; }
  /// Converts a byte offset in `getText()` to the corresponding offset in the source.
  [[nodiscard]] size_t toSourceOffset(size_t offset) const;

private:
  /// The offsets just past one replaced literal.
  struct Replacement {
    size_t textEnd;
    size_t sourceEnd;
  };

  std::string text_;
  std::vector<Replacement> replacements_;
};

} // namespace graphspec
