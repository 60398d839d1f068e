#include "engine/support/file.hpp"
#include "runner/tests/workspace.hpp"

#include <catch2/catch_test_macros.hpp>
#include <fmt/format.h>

#include <vector>

namespace graphspec::runner {
namespace {

std::string specOf(std::string_view model, std::string_view rest) {
  return fmt::format("model.text = '''{}'''\n{}", model, rest);
}

/// Tests `right` on an optimiser that turns every model into `wrong`.
Reply testMiscompiled(std::string_view right, std::string_view wrong, std::string_view expect = "") {
  const Workspace workspace;
  workspace.write("wrong.onnxtxt", wrong);
  workspace.expect("graphspec compile wrong.onnxtxt --emit onnx --after import -o wrong.onnx", 0);
  workspace.write("optimise.sh", "cp wrong.onnx \"$2\"");
  return workspace.test(specOf(right, fmt::format("[expect]\nops.Sub = 1\n{}", expect)),
                        "--engine 'exec:sh optimise.sh {input} {output}'");
}

std::string shiftedInto(std::string_view type, int shift) {
  return fmt::format("g (float[16] x) => (y) <float c = {{{}}}> {{ d = Sub (x, c)  y = {} (d) }}", shift,
                     type);
}

} // namespace

TEST_CASE("random data that gives only NaN, zeros or a saturated value is drawn again") {
  CHECK(testMiscompiled(shiftedInto("Sqrt", 2), shiftedInto("Sqrt", 2)).status == 0);
  CHECK(testMiscompiled(shiftedInto("Sqrt", 2), shiftedInto("Log", 2)).says("input  sample"));
  CHECK(testMiscompiled(shiftedInto("Relu", 2), shiftedInto("Relu", 3)).says("input  sample"));
  CHECK(testMiscompiled(shiftedInto("Tanh", 12), shiftedInto("Tanh", 13)).says("input  sample"));
}

TEST_CASE("an input that is given as random gets other samples, within its range, unless it has a seed") {
  const auto testWith = [](std::string_view data) {
    return testMiscompiled(shiftedInto("Relu", 2), shiftedInto("Relu", 3),
                           fmt::format("[inputs]\nx = {}", data));
  };
  CHECK(testWith("'random'").says("input  sample"));
  CHECK(testWith("{ random = [-1, 1] }").status == 0);
  CHECK(testWith("{ seed = 1 }").status == 0);
}

TEST_CASE("random data that gives only one integer or truth value is drawn again") {
  for (const char* cast : {"Cast <to = 6>", "Cast <to = 7>"}) {
    const auto model = [&](std::string_view type) {
      return fmt::format(
          "g (float[16] x) => (y) <float c = {{0}}> {{ d = Sub (x, c) e = {} (d) y = {} (e) }}", type, cast);
    };
    CHECK(testMiscompiled(model("Abs"), model("Neg")).says("input  sample"));
  }
  const std::string above = "g (float[16] x) => (y) <float c = {2}> { d = Sub (x, c) y = Greater (d, c) }";
  CHECK(testMiscompiled(above, replaced(above, "{2}", "{3}")).says("input  sample"));
}

TEST_CASE("a misspelling is refused where matching nothing would pass") {
  const Workspace workspace;
  const std::string spec =
      specOf("g (float[2,2] x) => (y) { proj = MatMul (x, x)  y = Gelu (proj) }", "[expect]\n");
  for (const auto& [expectation, says] : std::vector<std::pair<std::string, std::string>>{
           {"ops.'@proj/LhsGrda' = 0", "unknown role 'LhsGrda'; did you mean 'LhsGrad'?"},
           {"ops.'@proj/lhsreshape' = '<= 1'", "'LhsReshape'?"},
           {"ops.'@proj/LhsGrad/Recomputed2' = 0", "'Recompute'?"},
           {"ops.'@proj/*Grda' = 0", "'Grad'?"},
           {"ops.'[reads=x/ToIpo1]' = 0", "'ToIpu'?"},
           {"tensors.'proj/GradMull'.exists = false", "'GradMul'?"},
           {"before = [['@proj|proj/OutReshap', '@y']]", "'OutReshape'?"},
           {"ops.'@*prjo' = 0", "can match nothing|'proj'?"},
           {"ops.'@*/prjo/*' = 0", "can match nothing"},
           {"ops.'@proj/Any[ipu=0' = 0", "expected a selector"},
           {"ops.'Gelu[approximate=tahn]' = 0", "unknown approximate value 'tahn'; did you mean 'tanh'?"},
           {"ops.'Nll[reduction=mean]' = 0", "'Mean'?"},
           {"ops.'[mode=reflcet]' = 0", "'reflect'?"},
           {"ops.'FusedConv[activation=relu]' = 0\n[options]\nlevel = 'basic'", "'Relu'?"}}) {
    const std::string_view engine = expectation.contains("Fused") ? "engine = 'onnxruntime'\n" : "";
    workspace.expectSpec(fmt::format("{}{}{}", engine, spec, expectation), 2, says);
  }
  // Later passes of this case could make such ops, so none of these selectors is vacuous.
  const std::string shardedTraining =
      "device.ipus = 2\noptions.sharding = 'auto'\nweights.x = 1\ntraining.loss = 'loss'\n" +
      replaced(spec, "(proj) }", "(proj)  loss = ai.graphcore.L1 (y) }") + "after = 'import'\n";
  for (const char* selector :
       {"@proj/LhsGrad", "@proj/GradMul2", "@x.grad/GradSum", "@proj/Anything", "@*Grad", "@*/ToIpu?",
        "@*roj/Lhs*", "Gelu[approximate=tanh]", "Einsum[equation=ij->ji]"}) {
    workspace.expectSpec(fmt::format("{}ops.'{}' = 0", shardedTraining, selector), 0);
  }
}

TEST_CASE("the model's path meets no error and no xfail") {
  const Workspace workspace;
  workspace.write("specs/cycle.onnxtxt", "g (float x) => (y) { y = Neg (nothing) }");
  const std::string model = "model.file = 'cycle.onnxtxt'\n";
  workspace.expectSpec(model + "expect.error = 'nothing'", 0);
  workspace.expectSpec(model + "expect.error = 'cycle'", 1, "expected an error matching");
  workspace.expectSpec(model + "expect.ops.Neg = 1\nxfail = { reason = 'known', matches = 'cycle' }", 1,
                       "in another way");
}

TEST_CASE("a tolerance that swamps the values passes nothing") {
  const Workspace workspace;
  const std::string expect = chainSpec + "[expect]\n";
  workspace.expectSpec(expect + "outputs.y = [0, 2.1, 0, 4]\ntolerance.atol = 0.5", 0);
  workspace.expectSpec(expect + "outputs.y = [0, 2, 0, 4]\ntolerance.atol = 100", 0);
  workspace.expectSpec(expect + "outputs.y = [9, 9, 9, 9]\ntolerance.atol = 100", 1, "atol does not count");
  workspace.expectSpec(expect + "outputs.y = [9, 9, 9, 9]\ntolerance.rtol = 1", 2, "below 1");
  workspace.expectSpec(replaced(expect, "[1,", "[nan,") + "outputs.y = [nan, 9, 9, 9]\ntolerance.atol = 100",
                       1, "atol does not count");
  workspace.expectSpec(specOf("g (float[1] x) => (y) { y = SequenceConstruct (x) }",
                              "inputs.x = 1\n[expect]\noutputs.y = [[9]]\ntolerance.atol = 100"),
                       1, "atol does not count");
  const std::string withZeros = "g (float[16] x) => (y, z) <float c = {2}> { y = Sub (x, c)  z = Relu (y) }";
  CHECK(testMiscompiled(withZeros, replaced(withZeros, "{2}", "{3}"), "tolerance.atol = 100\n[inputs]\nx = 1")
            .says("reference check"));
  workspace.expectSpec(
      specOf("g (float x) => (y) { y = Neg (x) }", "inputs.x = 1e-8\nexpect.outputs.y = 1e-8"), 1,
      "atol does not count");
  CHECK(testMiscompiled(shiftedInto("Neg", 2), shiftedInto("Neg", 3), "tolerance.atol = 100")
            .says("reference check"));
  workspace.expectSpec(specOf("g (float w) => (loss) { loss = Sigmoid (w) }",
                              "weights.w = -20\ntraining.loss = 'loss'\nexpect.gradients = true"),
                       1, "smaller than atol");
}

TEST_CASE("xfail is not met by a missing golden, and hides no other kind of failure") {
  const Workspace workspace;
  workspace.expectSpec("xfail = 'known'" + chainSpec + "[expect]\ngolden = ['ir']", 1, "is missing");
  workspace.expectSpec("xfail = { reason = 'known', matches = 'ir' }" + chainSpec +
                           "[expect]\ngolden = ['ir']",
                       1, "is missing");
  workspace.expectSpec("xfail = 'known'" + replaced(chainSpec, "(a)", "(nothing)") +
                           "[expect]\nerror = 'nothing'\nops.Neg = 1",
                       1, "cannot be checked");
  const std::string count = "ops.Exp = 1\n[xfail]\nreason = 'known'\nmatches = 'matching Exp'";
  CHECK(testMiscompiled(shiftedInto("Neg", 2), shiftedInto("Neg", 2), count).status == 0);
  CHECK(testMiscompiled(shiftedInto("Neg", 2), shiftedInto("Neg", 3), count).says("reference check"));
}

TEST_CASE("input past a limit is refused within 4 GiB of address space", "[unsanitized]") {
  const Workspace workspace;
  const auto expectRefusal = [&](const std::string& spec, int status, std::string_view says) {
    workspace.write("s.toml", spec);
    workspace.expect("ulimit -v 4194304 && graphspec test s.toml", status, fmt::format("s.toml|{}", says));
  };
  const std::string any = "expect.ops.Exp = 0\n";
  const auto expanded = [&](std::string_view size) {
    return specOf(
        fmt::format("g (float[1] x) => (y) <int64[2] s = {{{0}, {0}}}> {{ y = Expand (x, s) }}", size), any);
  };
  expectRefusal(expanded("100000000"), 1, "limit of 1 TiB");
  expectRefusal(expanded("100000"), 1, "needs 37.3 GiB, past the limit of");
  expectRefusal(specOf("g (float[100000,100000] x) => (y) { y = Neg (x) }", any + "weights.x = 0"), 2,
                "needs 37.3 GiB");

  std::string doubling = "[vars]\nv0 = [1, 2]\n";
  for (int level = 0; level < 60; ++level) {
    doubling += fmt::format("v{0} = ['{{{{ v{1} }}}}', '{{{{ v{1} }}}}']\n", level + 1, level);
  }
  expectRefusal(any + chainSpec + doubling, 2, "past the limit of 16000000 items");
  expectRefusal(chainSpec + "[matrix]\na.range = 1000\n[expect]\neach.b.range = 100000\nops.Exp = 0", 2,
                "more than 10000000 combinations");
  expectRefusal(specOf(fmt::format("g (float x) => (y) {{ y = {} (x) }}", std::string(100'000, 'a')),
                       "expect.error = '(a|b)*z'"),
                1, "expected an error matching");
  expectRefusal(std::string("\xFF\xFE[\0m\0", 6), 2, "UTF-16");
  workspace.expect("truncate -s 3G s.toml && ulimit -v 4194304 && graphspec test s.toml", 2,
                   "s.toml|larger than 16 MiB");
}

TEST_CASE("a checkpoint of the first format opens, and a newer one is refused") {
  const Workspace workspace;
  workspace.write("t.toml", specOf("g (float[2,1] x) => (loss) <float[1] w = {0}> { p = Mul (x, w) loss = "
                                   "ReduceSum <keepdims = 0> (p) }",
                                   "training = { loss = 'loss', optimizer = { type = 'sgd', learning_rate = "
                                   "1, momentum = 0.5 } }\ninputs.x = 1"));
  // It holds w = -2 and a momentum of 2, so the next step takes w to -5.
  const std::string saved = readFile("runner/tests/samples/checkpoint-1");
  workspace.write("state", saved);
  workspace.expect("graphspec run t.toml --resume state --set training.steps=2", 0, "loss -4|loss -10");
  workspace.write("state", replaced(saved, "checkpoint 1", "checkpoint 2"));
  workspace.expect("graphspec run t.toml --resume state", 2, "reads only format 1");
}

TEST_CASE("goldens of the first format open, and a newer one is refused and kept") {
  const Workspace workspace;
  workspace.write(
      "specs/s.toml",
      chainSpec +
          "[matrix]\nn = [1, 2]\n[device]\ntiles_per_ipu = '{{ n }}'\n[expect]\ngolden = ['outputs']");
  const std::string saved = readFile("runner/tests/samples/golden-1");
  workspace.write("golden/s.outputs", saved);
  workspace.expect("graphspec test", 0, "2 passed");
  workspace.write("golden/s.outputs", replaced(saved, "0 2 0 4", "0 2 0 5"));
  workspace.expect("graphspec test", 1, "expected 5, found 4|1 passed");
  const std::string newer = replaced(saved, "format 1", "format 2");
  workspace.write("golden/s.outputs", newer);
  workspace.expect("graphspec test --update --prune", 1, "reads only format 1|0 passed");
  CHECK(workspace.read("golden/s.outputs") == newer);
}

TEST_CASE("a tensor's name starts no section of a golden file") {
  const Workspace workspace;
  workspace.write("s.toml",
                  specOf(R"(g (float "=== x") => (y) { y = Neg ("=== x") })", "expect.golden = ['mapping']"));
  workspace.expect("graphspec test s.toml --update && graphspec test s.toml", 0);
}

TEST_CASE("a spec names no program, library or file to write") {
  const Workspace workspace;
  const std::string rest = chainSpec + "[[expect]]\nops.Exp = 0";
  for (const char* key :
       {"engine = '{{ \"exec\" }}:touch made {input} {output}'",
        "reference = 'exec:touch made {input} {output}'", "engine = 'onnxruntime'\noptions.ort_lib = 'made'",
        "engine = 'onnxruntime'\noptions.disable = ['ConstantFolding;made']",
        "description = '{% include \"specs/s.toml\" %}'", "description = '{% extends \"specs/s.toml\" %}'",
        "[[expect]]\ngolden = ['../made']"}) {
    workspace.write("specs/s.toml", key + rest);
    workspace.expect("graphspec test --update", 2, "INVALID specs/s.toml");
  }
  CHECK(workspace.shell("find . -type f -not -path './.cache/*'").output == "./specs/s.toml\n");
}

TEST_CASE("names cannot lead a write out of its folder") {
  const Workspace workspace;
  workspace.write("in/specs/s.toml", specOf(R"(g (float x) => ("{{ name }}") { "{{ name }}" = Neg (x) })",
                                            "matrix.name = ['../../up']\nexpect.golden = ['outputs']"));
  workspace.expect("cd in && graphspec test --update && graphspec run specs/s.toml --output-dir out", 0);
  workspace.expect("find . -type f | sort | tr '\\n' ' '", 0, "./in/golden/s.outputs ./in/out/");
  CHECK(workspace.shell("find . -type f | wc -l").output == "3\n");
}

} // namespace graphspec::runner
