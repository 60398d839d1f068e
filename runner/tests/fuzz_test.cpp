#include "engine/onnx/checker.hpp"
#include "engine/onnx/export.hpp"
#include "runner/fuzz/generator.hpp"
#include "runner/tests/workspace.hpp"

#include <catch2/catch_test_macros.hpp>

namespace graphspec::runner {

TEST_CASE("no mix of options changes the results of a random model") {
  const Workspace workspace;
  workspace.expect("graphspec fuzz --count 3000 -j 1", 0, "0 failed");
  CHECK_FALSE(workspace.has("fuzz-failures"));
}

TEST_CASE("fuzz writes the same reduced specs at any number of jobs, and keeps older ones") {
  const Workspace workspace;
  // fuzz enables passes at random, so `scramble` is a second cause.
  const std::string fuzz =
      "graphspec_faulty fuzz --set options.hang=false --set options.hoard=false --set options.crash=false "
      "--set options.miscompile=true --count 100 --seed 1 --output-dir ";
  workspace.expect(fuzz + "one -j 1", 1, "FAIL one/miscompile|cause");
  workspace.expect(fuzz + "three -j 3", 1);
  workspace.expect("diff -r one three", 0);
  workspace.expect("graphspec_faulty test one", 1, "\n0 passed");
  workspace.expect("for spec in one/*; do echo mine > $spec; done; " + fuzz + "one", 1, "-2.toml");
  workspace.expect("cat $(ls three | sed s,^,one/,) | grep -v mine", 1);
}

TEST_CASE("fuzz tells a command that declines a model from one that breaks it") {
  const Workspace workspace;
  const std::string fuzz = "graphspec fuzz --count 12 --engine 'exec:sh tool.sh {input} {output}'";
  workspace.write("tool.sh", "echo no licence; exit 3");
  workspace.expect(fuzz, 2, "even a model of one Neg fails|no licence");
  const std::string onProducts = R"(if grep -q -e Mul -e Add "$1"; then ACTION; else cp "$1" "$2"; fi)";
  workspace.write("tool.sh", replaced(onProducts, "ACTION", "exit 3"));
  workspace.expect(fuzz, 0, "0 failed|unsupported");
  workspace.write("tool.sh", replaced(onProducts, "ACTION", "echo junk > \"$2\""));
  workspace.expect(fuzz, 1, "wrote no valid model|from 1 cause");
}

TEST_CASE("fuzz blames an engine neither for a copy nor for an op that the reference lacks") {
  const Workspace workspace;
  workspace.expect("graphspec fuzz --count 300 --engine 'exec:cp {input} {output}'", 0,
                   "300 models checked|0 failed");
  // Protobuf merges concatenated messages, so this adds a node of a custom domain to each model with a Mul.
  workspace.write("tool.sh", R"(if grep -q Mul "$1"; then cat "$1" suffix > "$2"; else cp "$1" "$2"; fi)");
  workspace.write("suffix",
                  exportWithValues(Model::parse(R"(<ir_version: 10, opset_import: ["com.example" : 1]>
                                                            g () => () { extra = com.example.Fused () })"),
                                   {}));
  workspace.expect("graphspec fuzz --count 40 --engine 'exec:sh tool.sh {input} {output}'", 0,
                   "0 failed|unverifiable");
}

TEST_CASE("random models have typed outputs and pass ONNX's full checker") {
  const fuzz::Generator generator({});
  const Model valid = Model::parse("g (float x) => (float y) { y = Neg (x) }");
  for (uint64_t index = 0; index < 1000; ++index) {
    CAPTURE(index);
    const Model model = Model::build(generator.generate(5, index).model);
    REQUIRE(findAddedCheckerError(valid, model).value_or("valid") == "valid");
    REQUIRE(std::ranges::all_of(model.declaredOutputs(),
                                [](const DeclaredType& type) { return type.dtype && type.dims; }));
  }
}

TEST_CASE("random models have most of the ops that are defined") {
  const fuzz::Generator generator({});
  std::set<std::string> types;
  for (uint64_t index = 0; index < 5000; ++index) {
    for (const DecodedNode& node : generator.generate(3, index).model.nodes) {
      types.insert(node.type);
    }
  }
  CHECK(types.size() >= 150);
}

} // namespace graphspec::runner
