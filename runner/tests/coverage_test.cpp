#include "runner/tests/workspace.hpp"

#include <catch2/catch_test_macros.hpp>

namespace graphspec::runner {
namespace {

TEST_CASE("coverage lists a rule until some spec fails without it") {
  const Workspace workspace;
  workspace.write("specs/values.toml", chainSpec + "[expect]\noutputs.y = [0, 2, 0, 4]\n");
  workspace.expect("graphspec coverage --only 'inplace*'", 1,
                   "pass      inplace: specs/values uses it, but passes without it|rule      "
                   "inplace/overwrite: specs/values uses it|"
                   "rule      inplace/view: no case uses it|3 of 3 features unprotected");
  workspace.write("specs/ops.toml", chainSpec + "[expect]\nops.ReluInplace = 1\n");
  workspace.expect("graphspec coverage --only inplace --only inplace/overwrite", 0,
                   "0 of 2 features unprotected, by 2 passing cases");
}

TEST_CASE("coverage lists the ops, gradients and options that no spec uses") {
  const Workspace workspace;
  workspace.write("specs/s.toml", chainSpec + "[options]\noutline = true\n[expect]\nops.Call = 0\n");
  const Reply reply = workspace.shell("graphspec coverage");
  CHECK(reply.status == 1);
  for (const char* gap :
       {"op        Exp:", "gradient  Relu:", "option    sharding=auto:", "option    pad_layout:",
        "pass      outline:", "pattern   gelu:", "optimizer momentum:"}) {
    CAPTURE(gap);
    CHECK(reply.says(gap));
  }
  CHECK_FALSE(reply.says("op        Relu:"));
  CHECK_FALSE(reply.says("sharding=off"));
}

TEST_CASE("A case that fails, is excused or is invalid protects nothing") {
  const Workspace workspace;
  const std::string failing = chainSpec + "[expect]\nops.ReluInplace = 2\n";
  workspace.write("specs/s.toml", failing);
  workspace.expect("graphspec coverage --only inplace", 1, "specs/s fails as it is|inplace: no case uses it");
  workspace.write("specs/s.toml", "xfail = 'known'\n" + failing);
  workspace.expect("graphspec coverage", 2, "there are none");
  workspace.write("specs/s.toml", "colour = 1\n" + failing);
  workspace.expect("graphspec coverage --only inplace", 2, "specs/s.toml:1:1");
}

TEST_CASE("coverage refuses a choice of nothing, and other engines") {
  const Workspace workspace;
  workspace.write("specs/s.toml", chainSpec + "[expect]\noutputs.y = [0, 2, 0, 4]\n");
  workspace.expect("graphspec coverage --only glue", 2, "--only 'glue' matches no");
  workspace.expect("graphspec coverage --extensions", 2, "only the built-in");
  workspace.expect("graphspec coverage --engine onnxruntime", 2,
                   "needs cases that run on the graphspec engine");
}

} // namespace
} // namespace graphspec::runner
