#include "engine/ops/unicode.hpp"

#include "engine/support/error.hpp"

#include <locale>

namespace graphspec::ops {
namespace {

using Utf8Codec = std::codecvt<wchar_t, char, std::mbstate_t>;

const std::locale& unicodeLocale() {
  static const std::locale locale = [] {
    try {
      return std::locale("C.UTF-8");
    } catch (const std::runtime_error&) {
      fail("this system lacks the locale C.UTF-8");
    }
  }();
  return locale;
}

std::string encodeUtf8(std::wstring_view points) {
  const auto& codec = std::use_facet<Utf8Codec>(unicodeLocale());
  std::string text(points.size() * static_cast<size_t>(codec.max_length()), '\0');
  std::mbstate_t state{};
  const wchar_t* read = nullptr;
  char* written = nullptr;
  codec.out(state, points.begin(), points.end(), read, text.data(), text.data() + text.size(), written);
  return {text.data(), written};
}

std::wstring decodeUtf8(std::string_view text) {
  std::wstring points(text.size(), L'\0');
  std::mbstate_t state{};
  const char* read = nullptr;
  wchar_t* written = nullptr;
  const auto result =
      std::use_facet<Utf8Codec>(unicodeLocale())
          .in(state, text.begin(), text.end(), read, points.data(), points.data() + points.size(), written);
  if (result != Utf8Codec::ok || std::mbsinit(&state) == 0) {
    fail("{:?} is not UTF-8", text);
  }
  return {points.data(), written};
}

} // namespace

std::string withCase(std::string_view text, LetterCase wanted) {
  std::wstring points = decodeUtf8(text);
  for (wchar_t& point : points) {
    point = wanted == LetterCase::Upper ? std::toupper(point, unicodeLocale())
                                        : std::tolower(point, unicodeLocale());
  }
  return encodeUtf8(points);
}

} // namespace graphspec::ops
