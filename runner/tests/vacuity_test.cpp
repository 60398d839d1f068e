// Specs that would pass whatever the compiler does, each beside a similar spec that is sound.

#include "engine/onnx/plain_model.hpp"
#include "runner/tests/workspace.hpp"

#include <catch2/catch_test_macros.hpp>
#include <fmt/format.h>

#include <numeric>

namespace graphspec::runner {
namespace {

const std::string lossModel = R"(
model.text = "g (float[2] x, float[2] w) => (loss) { m = Mul (x, w)  a = Relu (m)  loss = ai.graphcore.L1 (a) }"
inputs.x = 2
)";
const std::string lossWithoutWeights = "training.loss = 'loss'\n";
const std::string trainedWeight = lossWithoutWeights + "weights.w = [3, 4]\n";
const std::string twoIpus = "device.ipus = 2\noptions.sharding = 'manual'\n";
const std::string twoStages = twoIpus + "options.pipeline = true\ndataflow.batches_per_step = 2\n";
const std::string twoPhases = "options.sharding = 'phases'\noptions.execution_phases = 2\n";
const std::string countOfL1 = "\nexpect.ops.L1 = 1\n";

struct SpecPair {
  std::string commonKeys;
  /// With these keys the spec is invalid, with `expectedMessage`.
  std::string vacuousKeys;
  std::string expectedMessage;
  /// With these keys instead, the spec passes.
  std::string soundKeys;
};

void checkSpecPairs(const std::vector<SpecPair>& pairs) {
  const Workspace workspace;
  for (const SpecPair& pair : pairs) {
    const std::string common = lossModel + pair.commonKeys + "\n";
    workspace.expectSpec(common + pair.vacuousKeys, 2, "specs/s.toml:|" + pair.expectedMessage);
    workspace.expectSpec(common + pair.soundKeys, 0);
  }
}

std::string makeHalfSpec(std::string_view type, std::string_view literal, std::string_view expectedValue) {
  return fmt::format("model.text = 'g ({0}[1] x) => (y) <{0} c = {{{1}}}> {{ y = Mul (x, c) }}'\n"
                     "inputs.x = 1\nexpect.outputs.y = {2}",
                     type, literal, expectedValue);
}

} // namespace

TEST_CASE("an expectation that holds for every program is invalid", "[vacuity]") {
  const std::string message = "every program";
  checkSpecPairs({
      {"", "expect.ops.Mul = '>= 0'", message, "expect.ops.L1 = '>= 1'"},
      {"", "expect.ops.Mul = '!= 0.5'", message, "expect.ops.L1 = '!= 0'"},
      {"", "expect.ops.Mul = '< 1e12'", message, "expect.ops.L1 = '< 2'"},
      {"", "expect.ops.'@a' = '0..1'", message,
       "expect.ops.'@a|m|loss' = '<= 2'\noptions.inplace = false\n"
       "dataflow.anchors = ['a']"},
      {"", "expect.ops.'[backward,!backward]' = 0", message, "expect.ops.'L1[!backward,ipu=0]' = 1"},
      {twoIpus, "expect.ops.'[ipu=0,ipu=1]' = 0", message, "expect.ops.'[ipu=1]' = 0"},
      {"", "expect.schedule = ['...', '...']", message, "expect.schedule = ['...', 'L1']"},
      {"", "expect.memory.peak_bytes = '>= 0'", message, "expect.memory.peak_bytes = '<= 1 KiB'"},
      {"device.tile_bytes = 4096", "expect.memory.max_tile_bytes = '<= 8 KiB'", message,
       "expect.memory.max_tile_bytes = '<= 4 KiB'"},
      {"device.tiles_per_ipu = 4", "expect.tensors.x.tiles_used = '<= 4'", message,
       "expect.tensors.x.tiles_used = '<= 3'"},
      {"", "expect.tensors.a.aliases.a = true", "with itself", "expect.tensors.a.aliases.m = true"},
      {"expect.ops.Mul = '>= {{ n }}'\noptions.inplace = false", "matrix.n = [0]", message,
       "matrix.n = [0, 1]"},
      {"xfail = 'known'", "expect.ops.L1 = '< 0'", message, "expect.ops.L1 = '< 1'"},
  });
}

TEST_CASE("an expectation about something that no case can have is invalid", "[vacuity]") {
  const std::string noBackwardPass = "no case has a backward pass";
  checkSpecPairs({
      {"expect.ops.'Neg[backward]' = 0", "", noBackwardPass, trainedWeight},
      {"expect.ops.'Neg[backward]' = 0", lossWithoutWeights, noBackwardPass,
       lossWithoutWeights + "dataflow.anchors = ['w.grad']"},
      {"expect.ops.'Neg[backward]' = 0", lossWithoutWeights + "constants.w = 1", noBackwardPass,
       trainedWeight},
      {"expect.ops.'Neg[backward]' = 1\nxfail = 'known'", "", noBackwardPass, trainedWeight},
      {"expect.ops.'TanhGrad*|GeluGrad' = '<= 1'", "", noBackwardPass, trainedWeight},
      {"expect.ops.'@m/LhsGrad' = 0", "", noBackwardPass, trainedWeight},
      {"expect.ops.'[writes=x.grad]' = 0", "", noBackwardPass, trainedWeight},
      {"expect.tensors.'x.grad'.exists = false", "", noBackwardPass, trainedWeight},
      {"expect.tensors.'w/Velocity'.exists = false", "", "no case updates a weight", trainedWeight},
      {"expect.tensors.'w/Mean'.exists = false", "", "no case updates a weight", trainedWeight},
      {"expect.ops.AdamUpdate = 0", lossWithoutWeights, "no case updates a weight", trainedWeight},
      {"expect.ops.'[recomputed]' = 0\n" + trainedWeight, "", "no case has a recomputed op",
       "annotate.'@loss'.recompute = true"},
      {"expect.ops.'[ipu=1]' = 0", "device.ipus = 2", "no case can use IPU 1", twoIpus},
      {twoIpus, "expect.ops.'[ipu=2]' = 0", "no case can use IPU 2", "expect.ops.IpuCopy = 0"},
      {"expect.ops.IpuCopy = 0", "", "no case can use IPU 1", twoIpus},
      {"expect.tensors.a.ipu = 0", "", "no case can use IPU 1", twoIpus},
      {"expect.memory.ipu.1.peak_bytes = 0", "device.ipus = 2", "no case can use IPU 1", twoIpus},
      {"expect.ops.Stash = 0", twoIpus, "no case has pipeline stage 0", twoStages},
      {twoStages, "expect.ops.'[stage=2]' = 0", "no case has pipeline stage 2", "expect.ops.'[stage=1]' = 0"},
      {twoPhases + "expect.ops.'Neg[phase=2]' = 0", "", "no case has execution phase 2", trainedWeight},
      {"expect.ops.RemoteLoad = 0", "", "remote memory", twoPhases},
      {"expect.ops.Neg = 0", "dataflow.anchors = []", "every op is pruned", "dataflow.anchors = ['m']"},
      {"expect.same_mapping = [['m', 'a']]", "device.tiles_per_ipu = 1", "tiles_per_ipu", ""},
  });
}

TEST_CASE("one case of the matrix makes an expectation valid, whichever cases run", "[vacuity]") {
  const Workspace workspace;
  const std::string spec =
      lossModel +
      "matrix.n.range = 200\ndevice.ipus = 2\n"
      "options.sharding = '{% if n == 200 %}manual{% else %}off{% endif %}'\nexpect.ops.IpuCopy = 0";
  for (const std::string_view flags : {"-j 1", "-j 2", "--filter n=3", "--shard 2/3"}) {
    CAPTURE(flags);
    CHECK(workspace.test(spec, flags).status == 2);
    CHECK(workspace.test(replaced(spec, "n == 200", "n == 137"), flags).status == 0);
  }
}

TEST_CASE("an axis that no template reads is invalid", "[vacuity]") {
  const std::string message = "reads the matrix axis 'n'";
  const std::string axis = "matrix.n = [1, 2]" + countOfL1;
  checkSpecPairs({
      {axis, "", message, "inputs.w = '{{ n }}'"},
      {axis, "description = '{% set n = 3 %}{{ n }}'", message, "run = '{{ n == 1 }}'"},
      {axis, "inputs.w = '{{ k }}'\nmatrix.k = [1]", message, "inputs.w = '{{ k }}'\nmatrix.k = ['{{ n }}']"},
      {axis, "training.loss = '{% for n in [1] %}{% if n %}loss{% endif %}{% endfor %}'", message,
       "training.loss = '{% for n in range(n) %}{% if n == 0 %}loss{% endif %}{% endfor %}'"},
      {"expect.each.i = ['L1']", "expect.ops.L1 = 1", "reads the each axis 'i'", "expect.ops.'{{ i }}' = 1"},
      {"annotate.each.i = [1]" + countOfL1, "annotate.L1.priority = 1", "reads the each axis 'i'",
       "annotate.L1.priority = '{{ i }}'"},
  });
}

TEST_CASE("an annotation that no case reads is invalid", "[vacuity]") {
  const std::string message = "no case reads the";
  checkSpecPairs({
      {"annotate.L1.ipu = 1" + countOfL1, "device.ipus = 2\noptions.sharding = 'auto'", message, twoIpus},
      {"annotate.L1.stage = 1" + countOfL1, twoIpus, message, twoStages},
      {"annotate.L1.phase = 1" + countOfL1, twoIpus, message, twoPhases},
      {"annotate.Relu.recompute = true" + countOfL1, "", message, trainedWeight},
      {"annotate.Relu.inplace_priority = 1" + countOfL1, "options.inplace = false", message, ""},
      {"annotate.Relu.exclude = ['outline']" + countOfL1, "", message, "options.outline = true"},
      {"annotate.Relu.exclude = ['gelu/erf']" + countOfL1, "options.patterns = []", message, ""},
      {countOfL1, "annotate.Relu = {}", "is empty", "annotate.Relu = { priority = 1 }"},
      {"matrix.mode = ['off', 'manual']\noptions.sharding = '{{ mode }}'\nannotate.L1.ipu = 0" + countOfL1,
       R"(annotate.when = '{{ mode == "off" }}')", message, ""},
  });
}

TEST_CASE("axes and annotations are checked before --set", "[vacuity]") {
  const Workspace workspace;
  const std::string annotated = lossModel + "annotate.L1.ipu = 1\nexpect.ops.'Relu*[ipu=1]' = 0\n";
  CHECK(workspace.test(annotated + twoIpus, "--set options.sharding=off").status == 0);
  CHECK(workspace.test(annotated + "device.ipus = 2", "--set options.sharding=manual").status == 2);
  const std::string axis = lossModel + "matrix.flag = [true, false]" + countOfL1;
  CHECK(workspace.test(axis + "options.inplace = '{{ flag }}'", "--set options.inplace=false").status == 0);
  CHECK(workspace.test(axis, "--set 'options.inplace={{ flag }}'").status == 2);
  CHECK(workspace.test(lossModel + countOfL1, "--set 'expect.ops.Neg=\">= 0\"'").status == 2);
  workspace.expectSpec(replaced(lossModel, "Relu", "Relu <__ipu_number = 1>") + "expect.ops.IpuCopy = 0", 0);
}

TEST_CASE("an xfail without matches does not cover a model that does not compile or run", "[vacuity]") {
  const Workspace workspace;
  const std::string message = "which this xfail does not cover";
  const std::string brokenModel = replaced(lossModel, "float[2] w", "float[3] w") + countOfL1;
  workspace.expectSpec(brokenModel + "xfail = 'known'", 1, message);
  workspace.expectSpec(brokenModel + "xfail = { reason = 'known', matches = '.*' }", 1, message);
  workspace.expectSpec(brokenModel + "xfail = { reason = 'known', matches = 'Mul' }", 0);
  workspace.expectSpec(brokenModel + "xfail = 'known'\nengine = 'onnxruntime'", 1);
  workspace.expectSpec(lossModel + "xfail = 'known'\noptions.pipeline = true\n"
                                   "expect = { after = 'import', ops.L1 = 2 }",
                       1, message);
  const std::string gather = "model.text = 'g (float[2] x, int64 i) => (y) { y = Gather (x, i) }'\n"
                             "xfail = 'known'\nexpect.ops.Gather = 1\n";
  workspace.expectSpec(gather + "inputs.i = 7", 1, message);
  CHECK(workspace.test(gather + "inputs.i = 1", "--engine 'exec:false {input} {output}'").status == 0);
  CHECK(workspace.test(gather + "inputs.i = 7", "--engine 'exec:false {input} {output}'").status == 1);
}

TEST_CASE("a half-precision literal is a value or an unambiguous bit pattern", "[vacuity]") {
  const Workspace workspace;
  workspace.expectSpec(makeHalfSpec("float16", "-2.5", "-2.5"), 0);
  workspace.expectSpec(makeHalfSpec("bfloat16", "1e2", "100"), 0);
  workspace.expectSpec(makeHalfSpec("float16", "15360", "1"), 0);
  workspace.expectSpec(makeHalfSpec("float16", "1", "1"), 2, "s.toml:1:53|write 1.0|15360|5.9605e-08");
  workspace.expectSpec(makeHalfSpec("bfloat16", "1023", "1"), 2, "write 1023.0");
  workspace.expectSpec(makeHalfSpec("float16", "-1", "1"), 2, "write -1.0");
  workspace.expectSpec(makeHalfSpec("float16", "70000.0", "1"), 2, "range of float16");
  workspace.expectSpec(makeHalfSpec("float16", "0.333333333 ?", "1"), 2, "s.toml:1:65|invalid ONNX text");
  workspace.expectSpec(R"(model.text = '''
<ir_version: 10, opset_import: ["" : 21, "local" : 1]>
g (bool c) => (y) { # float16 {1}
  ["float16 {1}"] y = If (c) <then_branch = t () => (u) <float16[1] "k" = {0.5}> { u = local.Triple (k) },
                              else_branch = e () => (v) { v = Constant <value = float16[1] {0}> () }>
}
<domain: "local", opset_import: ["" : 21]>
Triple (a) => (b) { three = Constant <value = float16 {3.0}> ()  b = Mul (a, three) }'''
inputs.c = true
expect.outputs.y = [1.5])",
                       0);
  workspace.write("specs/bits.onnxtxt", "g () => (y) <float16 c = {1}> { y = Cast <to = 11> (c) }");
  workspace.expectSpec("model.file = 'bits.onnxtxt'\nexpect.outputs.y = 5.9604644775390625e-8", 0);
}

TEST_CASE("every half-precision bit pattern survives printing and parsing", "[vacuity]") {
  std::vector<uint16_t> patterns(size_t{1} << 16);
  std::ranges::iota(patterns, uint16_t{0});
  const Shape shape{std::ssize(patterns)};
  for (const DType dtype : {DType::Float16, DType::BFloat16}) {
    const Array values = Array::of<uint16_t>(shape, patterns).viewedAs(dtype);
    PlainModel plain;
    plain.opsets.emplace("ai.onnx", defaultOpset);
    plain.values.push_back({.name = "c", .dtype = dtype, .dims = dimsOf(shape), .initializer = values});
    CHECK(Model::parse(printModel(plain)).findValue("c")->initializer == values);
  }
}

} // namespace graphspec::runner
