#include "runner/engines/engine.hpp"
#include "runner/engines/onnxruntime/optimizers.hpp"
#include "runner/spec/spec.hpp"
#include "runner/tests/workspace.hpp"

#include <catch2/catch_test_macros.hpp>

#include <set>

namespace graphspec::runner {
namespace {

const std::string onRuntime = "engine = 'onnxruntime'" + chainSpec;

/// ONNX Runtime 1.32 fuses this into a LayerNormalization, as if it had Pow (centered, two).
const std::string powerOfTwoModel = R"(
<ir_version: 8, opset_import: ["" : 17]>
g (float[3,2] x) => (float[3,2] y)
<float two = {2}, float epsilon = {1e-5}, float[2] scale = {1, 1}, float[2] bias = {0, 0}> {
  mean = ReduceMean <axes = [-1]> (x)
  centered = Sub (x, mean)
  power = Pow (two, centered)
  average = ReduceMean <axes = [-1]> (power)
  shifted = Add (average, epsilon)
  root = Sqrt (shifted)
  quotient = Div (centered, root)
  scaled = Mul (quotient, scale)
  normalized = Add (scaled, bias)
  y = Exp (normalized)
})";

/// An optimiser that ignores its input and writes the model `text`.
void writeOptimiser(const Workspace& workspace, std::string_view text) {
  workspace.write("other.onnxtxt", text);
  workspace.expect("graphspec compile other.onnxtxt --emit onnx --after import -o 'other model.onnx'", 0);
  workspace.write("optimise.sh", "cp 'other model.onnx' \"$2\"");
}

} // namespace

TEST_CASE("what another engine cannot answer is an error") {
  const Workspace workspace;
  for (const char* expectation :
       {"memory.peak_bytes = '<= 16'", "constraints = [['Neg', 'Relu']]", "tensors.a.aliases.y = false",
        "tensors.a.ipu = 0", "tensors.a.tiles_used = 0", "same_mapping = 'by_shape'", "golden = ['memory']",
        "after = 'import'\nops.Neg = 1", "ops.'Neg[backward]' = 0", "ops.'Neg[ipu=1]' = 0",
        "ops.Neg = 1\n[training]\nloss = 'y'", "ops.Neg = 1\n[device]\nipus = 2",
        "ops.Neg = 1\n[annotate]\nNeg.priority = 1", "ops.Neg = 1\n[dataflow]\nbatches_per_step = 2"}) {
    workspace.expectSpec(onRuntime + "[expect]\n" + expectation, 2, "needs the graphspec engine");
  }
  workspace.expectSpec(onRuntime + "[expect]\nops.ReluInplace = 0", 2, "unknown op type 'ReluInplace'");
  workspace.expectSpec(onRuntime + "[expect]\nops.FusedConw = 0", 2, "did you mean 'FusedConv'");
  workspace.expectSpec(onRuntime + "[expect]\ngolden = ['ir']", 2, "depends on the CPU");
  workspace.expectSpec(onRuntime + "[expect]\nops.Relu = 0", 1, "found 1");
}

TEST_CASE("ONNX Runtime's options and library are checked") {
  const Workspace workspace;
  const std::string spec = onRuntime + "[expect]\nops.Neg = 1\n[options]\n";
  workspace.expectSpec(spec + "inplace = false", 2, "unknown ONNX Runtime option 'inplace'");
  workspace.expectSpec(spec + "level = 'most'", 2, "unknown level value 'most'");
  workspace.expectSpec(spec + "disable = ['PadFusion']", 2, "s.toml:13:12|did you mean 'Pad_Fusion'");
  workspace.expectSpec(spec + "disable = ['MemcpyTransformer']", 2, "cannot be switched off");
  workspace.expectSpec("fails_without = ['inplace']\n" + spec, 2, "unknown ONNX Runtime optimizer 'inplace'");
  workspace.expectSpec("fails_without = ['Pad_Fusion']\n" + spec, 1, "but none does");
  workspace.expectSpec(spec, 0);
  workspace.expect("graphspec test --ort-lib missing.so", 2, "ONNX Runtime is not available|missing.so");
  workspace.expect("graphspec list passes --engine onnxruntime", 0, "ConstantFolding|Pad_Fusion");
  workspace.expect(
      "graphspec bench specs/s.toml --benchmark_min_time=1x --benchmark_filter='run|ConstantFolding'", 0,
      "specs/s/run|specs/s/pass/ConstantFolding");
}

TEST_CASE("an exec engine's model is inspected, run and compared") {
  const Workspace workspace;
  const std::string test = "graphspec test --engine 'exec:sh optimise.sh {input} {output}'";
  workspace.write("specs/s.toml", chainSpec + "[expect]\nops = { Neg = 0, Min = 1 }");
  writeOptimiser(workspace, "g (float[4] x) => (y) <float zero = {0}> { m = Min (x, zero)  y = Abs (m) }");
  workspace.expect(test, 0);
  writeOptimiser(workspace, "g (float[4] x) => (y) <float zero = {0}> { y = Min (x, zero) }");
  workspace.expect(test, 1,
                   "reference check: output 'y'|rerun  graphspec test specs/s.toml --engine 'exec:sh");
  writeOptimiser(workspace, "g (float[4] x) => (z) { z = Abs (x) }");
  workspace.expect(test, 1, "lacks the output 'y'");
}

TEST_CASE("an exec engine's failure is told with its own output") {
  const Workspace workspace;
  const std::string test = "graphspec test --engine 'exec:sh optimise.sh {input} {output}'";
  workspace.write("specs/s.toml", chainSpec + "[expect]\nops.Neg = 1");
  workspace.write("optimise.sh", "echo no licence >&2; exit 3");
  workspace.expect(test, 1, "ended with status 3|no licence");
  workspace.write("optimise.sh", "echo done; echo rubbish > \"$2\"");
  workspace.expect(test, 1, "wrote no valid model|done");
  workspace.write("optimise.sh", "echo thinking; exec sleep 60");
  workspace.expect(test + " --timeout 2", 1, "did not end within|thinking");
  workspace.expect("graphspec test --engine 'exec:no-such-program {input} {output}'", 2,
                   "cannot start no-such-program");
  workspace.expect("graphspec test --engine 'exec:cp {input}'", 2, "both {input} and {output}");
  // No shell sees the command.
  workspace.expect("graphspec test --engine 'exec:cp {input} {output} ; touch made'", 1);
  CHECK_FALSE(workspace.has("made"));
  workspace.expectSpec("engine = 'exec:touch made {input} {output}'" + chainSpec + "[expect]\nops.Neg = 1", 2,
                       "only --engine can name a program");
}

TEST_CASE("only an exec engine's refusal meets an expected error") {
  const Workspace workspace;
  const std::string test = "graphspec test --engine 'exec:sh optimise.sh {input} {output}'";
  workspace.write("specs/s.toml", chainSpec + "[expect]\nerror = 'unsupported'");
  workspace.write("optimise.sh", "echo unsupported; exit 1");
  workspace.expect(test, 0);
  for (const std::string end : {"kill -KILL $$", "exit 139", "no-such-program", "exit 0"}) {
    workspace.write("optimise.sh", "echo unsupported; " + end);
    workspace.expect(test, 1, "internal error while compiling: the command sh");
  }
  workspace.write("optimise.sh", "echo unsupported; exec sleep 60");
  workspace.expect(test + " --timeout 2", 1, "did not end within");
}

TEST_CASE("a case that names what another engine makes up is compiled once") {
  const Workspace workspace;
  workspace.write("specs/s.toml", chainSpec + "[expect]\nops.'@m' = 1");
  writeOptimiser(workspace, "g (float[4] x) => (y) <float zero = {0}> { m = Min (x, zero)  y = Abs (m) }");
  workspace.write("optimise.sh", "echo call >> calls; " + workspace.read("optimise.sh"));
  workspace.expect("graphspec test --engine 'exec:sh optimise.sh {input} {output}'", 0);
  CHECK(workspace.read("calls") == "call\n");
}

TEST_CASE("the list of ONNX Runtime's rules is complete, and has no unknown name") {
  const Model model = Model::parse("g (float x) => (float y) { y = Neg (x) }");
  const Case testCase =
      Spec(model, Value(Table()), {.overrides = {Override("engine=onnxruntime")}}).readCase(0);
  const std::vector<ort::Optimizer>& optimizers = ort::optimizers(testCase.engine.tools);
  // ONNX Runtime omits a rule-based transformer if all its rules are disabled.
  const auto listRuleTransformers = [&](std::string_view enabledRule) {
    Case variant = testCase;
    for (const ort::Optimizer& optimizer : optimizers) {
      if (!optimizer.transformer.empty() && optimizer.name != enabledRule) {
        variant.engine.options.disable.emplace_back(std::string(optimizer.name));
      }
    }
    std::set<std::string_view> transformers;
    for (const PassRun& run : engineOf(variant).profile(variant)) {
      if (run.pass.contains("RuleBasedTransformer")) {
        transformers.insert(run.pass);
      }
    }
    return transformers;
  };
  CHECK(listRuleTransformers("").empty());
  size_t ruleCount = 0;
  for (const ort::Optimizer& optimizer : optimizers) {
    if (!optimizer.transformer.empty()) {
      CAPTURE(optimizer.name);
      CHECK(listRuleTransformers(optimizer.name).contains(optimizer.transformer));
      ++ruleCount;
    }
  }
  CHECK(ruleCount > 0);
}

TEST_CASE("bisect names ONNX Runtime's optimizer and the first wrong tensor") {
  const Workspace workspace;
  workspace.write("m.onnxtxt", powerOfTwoModel);
  workspace.expect("graphspec bisect m.onnxtxt --engine onnxruntime", 0,
                   "cause  LayerNormFusion|first  normalized = Add");
  workspace.expect("graphspec bisect m.onnxtxt --engine onnxruntime --set options.level=none", 0, "passes");
  workspace.expect("graphspec reduce m.onnxtxt --engine onnxruntime -o small.toml", 0, "LayerNormFusion");
  workspace.expect("graphspec test small.toml", 1, "reference check");
}

TEST_CASE("bisect names a rule of ONNX Runtime, or a transformer that cannot be switched off") {
  const Workspace workspace;
  workspace.write("rule.toml", "engine = 'onnxruntime'\nexpect.ops.Identity = 1\n"
                               "model.text = 'g (float[2] x) => (y) { t = Identity (x)  y = Neg (t) }'");
  workspace.expect("graphspec bisect rule.toml", 0,
                   "cause  Level1_RuleBasedTransformer, rule EliminateIdentity");
  workspace.write("casts.toml", "engine = 'onnxruntime'\nexpect.ops.Cast = 2\nmodel.text = "
                                "'g (float[2] x) => (y) { t = Cast <to = 11> (x)  y = Cast <to = 10> (t) }'");
  workspace.expect("graphspec bisect casts.toml", 0, "cause  RemoveDuplicateCastTransformer");
}

TEST_CASE("bisect names the rewrite that breaks an expectation") {
  const Workspace workspace;
  workspace.write("s.toml", chainSpec + "[expect]\nops.ReluInplace = 0");
  workspace.expect("graphspec bisect s.toml", 0, "cause  inplace|at y");
  workspace.write("s.toml", chainSpec + "[expect]\nops.Exp = 1");
  workspace.expect("graphspec bisect s.toml", 0, "cause  no pass|graphspec explain");
}

} // namespace graphspec::runner
