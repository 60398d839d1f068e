#pragma once

#include <string_view>

namespace graphspec {

/// Says what this thread is doing now, so that a crash or a hang can be blamed on it. The words
/// follow "while": "running pass ", "inplace". With no listener it does nothing.
void announce(std::string_view doing, std::string_view subject = {});

using ActivityListener = void (*)(std::string_view doing, std::string_view subject);
/// For this thread alone.
void listenToActivity(ActivityListener listener);

} // namespace graphspec
