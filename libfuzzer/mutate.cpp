// A random byte seldom makes a text that still parses, and the faults behind a parser lie at extreme numbers.

#include "engine/tensor/dice.hpp"
#include "libfuzzer/targets.hpp"
#include "runner/diagnostics/text.hpp"

namespace graphspec::runner::libfuzzer {

bool replaceANumber(std::string& text, uint64_t seed) {
  constexpr std::string_view digits = "0123456789";
  static const std::vector<std::string_view> extremes =
      split("0 1 2 3 5 -1 -2 33 257 1025 2147483647 2147483648 -2147483648 4294967296 4611686018427387904 "
            "9223372036854775807 -9223372036854775808 0.5 1e38 1e300 nan -inf",
            ' ');
  Dice dice(seed);
  std::vector<size_t> starts;
  for (size_t at = text.find_first_of(digits); at != std::string::npos;
       at = text.find_first_of(digits, text.find_first_not_of(digits, at))) {
    starts.push_back(at);
  }
  if (starts.empty() || dice.chance(0.5)) {
    return false;
  }
  const size_t start = dice.pick(starts);
  text.replace(start, text.find_first_not_of(digits, start) - start, dice.pick(extremes));
  return true;
}

} // namespace graphspec::runner::libfuzzer
