#include "engine/onnx/half_literals.hpp"

#include "engine/onnx/text_outline.hpp"
#include "engine/tensor/array.hpp"

#include <onnx/defs/parser.h>

#include <charconv>
#include <cmath>
#include <optional>

namespace graphspec {
namespace {

/// The bit patterns from 1 up to this one are the positive subnormal float16 numbers.
constexpr int64_t maxRejectedBits = 1023;
constexpr int64_t maxHalfBits = 0xFFFF;

struct HalfLiteral {
  DType dtype;
  size_t offset;
  std::string_view text;
  bool isInteger;
};

/// Finds the elements of tensors of the form `TYPE [DIMS] NAME = { ... }`, where only the type and the braces
/// are mandatory. It leaves syntax errors to ONNX's parser.
class HalfLiteralScanner : public onnx::ParserBase {
public:
  using ParserBase::ParserBase;

  std::vector<HalfLiteral> findLiterals() && {
    while (!EndOfInput()) {
      const size_t start = pos_;
      if (const std::string name = ParseOptionalIdentifier(); name == "float16" || name == "bfloat16") {
        scanTensor(name == "float16" ? DType::Float16 : DType::BFloat16);
      } else if (name.empty()) {
        skipString();
        pos_ = std::max(pos_, start + 1);
      }
    }
    return std::move(literals_);
  }

private:
  void skipString() {
    if (Literal unused; NextChar() == '"') {
      std::ignore = Parse(unused);
    }
  }

  void scanTensor(DType dtype) {
    if (Matches('[')) {
      while (onnx::IsDigit(NextChar()) || NextChar() == ',') {
        ++pos_;
      }
      if (!Matches(']')) {
        return;
      }
    }
    skipString();
    std::ignore = ParseOptionalIdentifier();
    Matches('=');
    for (bool hasElement = Matches('{'); hasElement; hasElement = Matches(',')) {
      SkipWhiteSpace();
      const size_t start = pos_;
      Literal literal;
      if (!Parse(literal).IsOK() ||
          (literal.type != LiteralType::INT_LITERAL && literal.type != LiteralType::FLOAT_LITERAL)) {
        return;
      }
      literals_.push_back({.dtype = dtype,
                           .offset = start,
                           .text = literal.value,
                           .isInteger = literal.type == LiteralType::INT_LITERAL});
    }
  }

  std::vector<HalfLiteral> literals_;
};

std::optional<double> parseLiteralValue(const HalfLiteral& literal) {
  const char* const end = std::to_address(literal.text.end());
  double value = 0;
  const std::from_chars_result result = std::from_chars(std::to_address(literal.text.begin()), end, value);
  return result.ec == std::errc() && result.ptr == end ? std::optional(value) : std::nullopt;
}

uint16_t encodeHalf(DType dtype, double value) {
  return Array::filled({.dtype = dtype}, value).bits().span<const uint16_t>()[0];
}

Array decodeHalf(DType dtype, uint16_t bits) { return Array::of<uint16_t>({}, {bits}).viewedAs(dtype); }

void checkIntegerLiteral(const HalfLiteral& literal, std::string_view source) {
  const double value = parseLiteralValue(literal).value_or(-1);
  if (!std::signbit(value) && (value == 0 || (value > maxRejectedBits && value <= maxHalfBits))) {
    return;
  }
  std::string message = fmt::format("the {} literal {} is an integer, which ONNX reads as a bit pattern",
                                    toString(literal.dtype), literal.text);
  if (value > 0 && value <= maxRejectedBits) {
    message += fmt::format("; for the value {0}, write {0}.0 or its bit pattern {1}; for the number with the "
                           "bit pattern {0}, write {2}",
                           literal.text, encodeHalf(literal.dtype, value),
                           elementToString(decodeHalf(literal.dtype, static_cast<uint16_t>(value)), 0));
  } else {
    message += fmt::format(" from 0 to {1}; for the value {0}, write {0}.0", literal.text, maxHalfBits);
  }
  throw Error(message, positionAt(source, literal.offset));
}

uint16_t encodeRealLiteral(const HalfLiteral& literal, std::string_view source) {
  if (const std::optional<double> value = parseLiteralValue(literal)) {
    const uint16_t bits = encodeHalf(literal.dtype, *value);
    if (std::isinf(decodeHalf(literal.dtype, bits).toDoubles()[0]) == std::isinf(*value)) {
      return bits;
    }
  }
  throw Error(fmt::format("the literal {} is not a number within the range of {}; for infinity, write inf",
                          literal.text, toString(literal.dtype)),
              positionAt(source, literal.offset));
}

} // namespace

HalfEncodedText::HalfEncodedText(std::string_view source, SmallHalfIntegers smallIntegers) {
  size_t copiedEnd = 0;
  if (source.contains("float16")) {
    for (const HalfLiteral& literal : HalfLiteralScanner(source).findLiterals()) {
      if (!literal.isInteger) {
        text_ += source.substr(copiedEnd, literal.offset - copiedEnd);
        text_ += std::to_string(encodeRealLiteral(literal, source));
        copiedEnd = literal.offset + literal.text.size();
        replacements_.push_back({.textEnd = text_.size(), .sourceEnd = copiedEnd});
      } else if (smallIntegers == SmallHalfIntegers::Reject) {
        checkIntegerLiteral(literal, source);
      }
    }
  }
  text_ += source.substr(copiedEnd);
}

size_t HalfEncodedText::toSourceOffset(size_t offset) const {
  const auto next = std::ranges::upper_bound(replacements_, offset, {}, &Replacement::textEnd);
  return next == replacements_.begin() ? offset : next[-1].sourceEnd + (offset - next[-1].textEnd);
}

} // namespace graphspec
