#include "runner/diagnostics/diff.hpp"

#include <catch2/catch_test_macros.hpp>

namespace graphspec::runner {

TEST_CASE("a unified diff has a hunk for each distant change") {
  CHECK(unifiedDiff("a\nb\n", "a\r\nb").empty());
  CHECK(unifiedDiff("a\nb\nc\nd\ne\nf\ng\nh\ni\n", "b\nc\nd\ne\nf\ng\nh\nI\n") ==
        "@@ -1,4 +1,3 @@\n-a\n b\n c\n d\n@@ -6,4 +5,4 @@\n f\n g\n h\n-i\n+I\n");
}

} // namespace graphspec::runner
