#include "engine/support/glob.hpp"

#include <catch2/catch_test_macros.hpp>

namespace graphspec {

TEST_CASE("a glob has stars, question marks and escapes, and no character classes") {
  CHECK(matchesGlob("a*b*c", "a_b_b_c"));
  CHECK_FALSE(matchesGlob("a*b", "a_b_"));
  CHECK(matchesGlob("s[n=?]", "s[n=1]"));
  CHECK(matchesGlob(escapeGlob("*?\\"), "*?\\"));
  CHECK_FALSE(matchesGlob(escapeGlob("a*"), "ab"));
  CHECK(globCanStartWith("m*Grad", "mm/"));
  CHECK_FALSE(globCanStartWith("n*", "mm/"));
}

} // namespace graphspec
