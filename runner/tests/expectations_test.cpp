#include "runner/tests/workspace.hpp"

#include <catch2/catch_test_macros.hpp>

#include <vector>

namespace graphspec::runner {
namespace {

/// An expectation that holds, the same made false, and the same misspelt.
struct Row {
  std::string holds;
  std::string isFalse;
  std::string misspelt;
};

void checkRows(const std::string& spec, const std::vector<Row>& rows) {
  const Workspace workspace;
  for (const Row& row : rows) {
    workspace.expectSpec(spec + "[expect]\n" + row.holds, 0, "1 passed, 0 failed\n");
    workspace.expectSpec(spec + "[expect]\n" + row.isFalse, 1,
                         "FAIL specs/s\n  specs/s.toml:|^|0 passed, 1 failed\n");
    workspace.expectSpec(spec + "[expect]\n" + row.misspelt, 2, "INVALID specs/s.toml\n  specs/s.toml:|^");
  }
}

/// `e` must read `a` before `r` overwrites it, and `c` folds.
const std::string forkSpec = R"(
[model]
text = '''
g (float[4] x, float[4] k) => (y) {
  c = Neg (k)
  a = Mul (x, c)
  r = LeakyRelu <alpha = 0.1> (a)
  e = Abs (a)
  y = Sub (r, e)
}'''
[constants]
k = -2
[inputs]
x = [0.5, -5, 1.5, -10]
[annotate]
"@a|e|y" = { inplace_priority = 0 }
)";

/// The loss is sum(w * x), so the gradient of w is x.
const std::string trainingSpec = R"(
[model]
text = '''
g (float[2] x, float[2] w) => (loss) {
  p = Mul (w, x)
  t = Identity (p)
  loss = ReduceSum <keepdims = 0> (t)
}'''
[weights]
w = [1, 1]
[inputs]
x = [2, -4]
[training]
loss = "loss"
optimizer = { type = "sgd", learning_rate = 0.25 }
steps = 2
)";

} // namespace

TEST_CASE("ops and selectors pass, fail when false, and are refused when misspelt") {
  checkRows(
      forkSpec,
      {
          {"ops.Mul = 1", "ops.Mul = 2", "ops.Mull = 0"},
          {"ops.Neg = 0", "ops.LeakyRelu = 0", "opz.Neg = 0"},
          {"ops = { LeakyRelu = 0, LeakyReluInplace = 1 }", "ops = { LeakyRelu = 0, '*' = 4 }",
           "ops.LeakyReluInplce = 0"},
          {"ops.'Mul|Sub' = '2..5'", "ops.'Mul|Sub' = '3..5'", "ops.'Mul|Sbu' = '1..5'"},
          {"ops.'*' = '>= 4'", "ops.'*' = '> 4'", "ops.'*' = '=> 4'"},
          {"ops.'*Inplace' = '< 2'", "ops.'*Inplace' = '!= 1'", "ops.'*Inplaec' = 0"},
          {"ops.'@c' = 0", "ops.'@r' = 0", "ops.'@q' = 0"},
          {"ops.'@r*' = 1", "ops.'@r*' = 2", "ops.'@q*' = 0"},
          {"ops.'@r/Role' = 0", "ops.'@r/Role' = 1", "ops.'@q/Role' = 0"},
          {"ops.'[alpha=0.1]' = 1", "ops.'[alpha=0.2]' = 1", "ops.'LeakyRelu[alhpa=0.1]' = 0"},
          {"ops.'Leaky*[alpha=0.1]' = 1", "ops.'LeakyRelu[alpha=0.1]' = 0", "ops.'Mul[alpha=0.1]' = 0"},
          {"ops.'[reads=a]' = 2", "ops.'[reads=x]' = 2", "ops.'[reads=b]' = 0"},
          {"ops.'Sub[writes=y]' = 1", "ops.'Sub[writes=e]' = 1", "ops.'Sub[writes=z]' = 0"},
          {"ops.'[domain=ai.onnx]' = 4", "ops.'[domain=ai.graphcore]' = 4", "ops.'[domain=ai.onx]' = 0"},
          {"after = 'import'\nops.Neg = 1", "after = 'const_fold'\nops.Neg = 1",
           "after = 'imprt'\nops.Neg = 1"},
      });
}

TEST_CASE("tile expectations pass, fail when false, and are refused when misspelt") {
  // x and y have a row on each tile, and t a column.
  const std::string spec = R"(
[model]
text = 'g (float[2,2,16] x) => (y) { t = Transpose <perm = [1, 0, 2]> (x) y = Softmax (t) }'
[device]
tiles_per_ipu = 2
[options]
inplace = false
)";
  checkRows(
      replaced(spec, "[options]", "ipus = 2\n[annotate]\n'*' = { ipu = 0 }\n[options]\nsharding = 'manual'"),
      {{"tensors.x.ipu = 0", "tensors.x.ipu = 1", "tensors.x.ipu = -1"}});
  checkRows(
      spec,
      {
          {"ops.'[ipu=0]' = 2", "ops.'[stage=0]' = 2", "ops.'[phase=first]' = 0"},
          {"tensors.t.tiles_used = 2", "tensors.t.tiles_used = '> 2'", "tensors.t.tile_used = 2"},
          {"tensors.x.mapping = { 1 = [[32, 64]], 0 = [[5, 32], [0, 5]] }",
           "tensors.x.mapping = { 0 = [[0, 32]] }", "tensors.x.mapping = { first = [[0, 32]] }"},
          {"tensors.y.mapping = { 0 = [[0, 32]], 1 = [[32, 64]] }",
           "tensors.y.mapping = { 0 = [[0, 33]], 1 = [[32, 64]] }", "tensors.y.mapping = { 0 = [0, 32] }"},
          {"same_mapping = [['x', 'y']]", "same_mapping = [['x', 'y', 't']]", "same_mapping = [['x', 'z']]"},
          {"same_mapping = [['y', 'x']]", "same_mapping = [['x', 'x']]", "same_mapping = ['x', 'y']"},
          {"after = 'tile_map'\nsame_mapping = [['x', 'y']]", "same_mapping = 'by_shape'",
           "same_mapping = 'by_shap'"},
          {"memory.max_tile_bytes = 384", "memory.max_tile_bytes = '< 384'", "memory.max_tile_byte = 384"},
          {"memory.ipu.0.peak_bytes = 512", "memory.ipu.0.peak_bytes = 511", "memory.ipu.1.peak_bytes = 0"},
          {"memory.ipu.0.max_tile_bytes = 384", "memory.ipu.0.max_tile_bytes = 0",
           "memory.ipu.0.ipu.0.peak_bytes = 0"},
      });
  const Workspace workspace;
  workspace.expectSpec(spec + "[expect]\nsame_mapping = [['x', 't']]", 1,
                       "0: x has [[0, 32]]; t has [[0, 16], [32, 48]]");
  workspace.expectSpec(spec + "[expect]\nafter = 'schedule'\ntensors.x.tiles_used = 2", 1,
                       "before the pass tile_map");
  workspace.expectSpec(replaced(chainSpec, "(y)", "(x)") + "[expect]\nsame_mapping = 'by_shape'", 1,
                       "compares nothing");
  workspace.expectSpec(replaced(spec, "[2,2,16]", "[2,2,0]") + "[expect]\nsame_mapping = [['x', 't']]", 1,
                       "tensors are empty");
}

TEST_CASE("order expectations pass, fail when false, and are refused when misspelt") {
  checkRows(
      forkSpec,
      {
          {"schedule = ['Mul', 'Abs', '@r', 'Sub']", "schedule = ['Mul', 'Abs', '@r']",
           "schedule = ['Mul', 'Asb', '...']"},
          {"schedule = ['...', 'Mul', '*', '...', 'Sub', '...']", "schedule = ['...', 'Mul', '*', 'Sub']",
           "schedule = ['..', 'Sub']"},
          {"schedule = ['*', '*', '*', '*']", "schedule = ['*', '*', '*', '*', '*']", "schedule = 'Mul'"},
          {"before = [['Abs', '@r']]", "before = [['@r', 'Abs']]", "before = [['Abs', '@rr']]"},
          {"before = [['Mul|Abs', 'Sub']]", "before = [['Neg', 'Sub']]", "before = ['Mul', 'Sub']"},
          {"before = [['Mul', '@e|r']]", "before = [['Mul', 'Mul']]", "before = [['Mul', 'Sub', 0]]"},
          {"feeds = [['Mul', '@e|r']]", "feeds = [['Mul', '@e|y']]", "feeds = [['Mul', 'Sbu']]"},
          {"feeds = [['Abs', 'Sub', 1]]", "feeds = [['Abs', 'Sub', 0]]", "feeds = [['Abs', 'Sub', -1]]"},
          {"feeds = [['Mul', 'Abs']]", "feeds = [['Mul', 'Neg']]", "feed = [['Mul', 'Abs']]"},
          {"constraints = [['Abs', '@r']]", "constraints = [['Mul', '@r']]",
           "constraints = [['Abs', 'LeakyRleu']]"},
      });
}

TEST_CASE("tensor and memory expectations pass, fail when false, and are refused when misspelt") {
  checkRows(forkSpec,
            {
                {"tensors.a.exists = true", "tensors.a.exists = false", "tensors.b.exists = false"},
                {"tensors.'a/Anything'.exists = false", "tensors.'a.grad'.shape = [4]",
                 "tensors.'a.gard'.exists = false"},
                {"tensors.a.shape = [4]", "tensors.a.shape = [4, 1]", "tensors.a.shap = [4]"},
                {"tensors.a.type = 'float'", "tensors.a.type = 'double'", "tensors.a.type = 'flaot'"},
                {"tensors.c.kind = 'constant'", "tensors.x.kind = 'weight'", "tensors.c.kind = 'const'"},
                {"tensors.c.value = 2", "tensors.c.value = [2, 2, 2, 1]", "tensors.c.value = 'one'"},
                {"tensors.c.value = [2, 2, 2, 2]", "tensors.a.value = 1", "tensors.c.value = [[1, 1], [1]]"},
                {"tensors.e.producer = 'Abs'", "tensors.x.producer = '*'", "tensors.e.producer = 'Absolute'"},
                {"tensors.r.aliases = { a = true, e = false }", "tensors.r.aliases.e = true",
                 "tensors.r.aliases.f = false"},
                {"memory.peak_bytes = '<= 1 KiB'", "memory.peak_bytes = '< 32'", "memory.peak_byte = 48"},
                {"memory.peak_bytes = 48", "memory.peak_bytes = '>= 1 kB'", "memory.peak_bytes = '<= 1 KB!'"},
            });
}

TEST_CASE("value expectations pass, fail when false, and are refused when misspelt") {
  checkRows(
      forkSpec,
      {
          {"outputs.y = [0, -11, 0, -22]", "outputs.y = [0, -11, 0, -22.1]", "outputs.z = 0"},
          {"outputs.y = [0, -11, 0, -22]", "outputs.y = [[0, -11], [0, -22]]", "outputs.a = 0"},
          {"outputs.y = [0, -11, 0, -22]", "outputs.y = [0, -11, 0, nan]", "outputs.y = { fiel = 'y.npy' }"},
          {"outputs.y = [0, -11, 0, -20]\ntolerance.atol = 3",
           "outputs.y = [0, -11, 0, -20]\ntolerance.atol = 1", "outputs.y = 0\ntolerance.atl = 99"},
          {"outputs.y = [0, -10, 0, -20]\ntolerance.rtol = 0.11",
           "outputs.y = [0, -10, 0, -20]\ntolerance.rtol = 0.09", "outputs.y = 0\ntolerance.rtol = nan"},
      });
  checkRows(replaced(forkSpec, "float[4] k", "float[3] k"),
            {{"error = 'node .a. .*Mul'", "error = 'Conv'", "error = 'Mul('"}});
}

TEST_CASE("training expectations pass, fail when false, and are refused when misspelt") {
  checkRows(trainingSpec,
            {
                {"weights.w = [0, 3]", "weights.w = [0.5, 2]", "weights.v = [0, 3]"},
                {"outputs.loss = -7", "outputs.loss = -2", "outputs.los = -7"},
                {"ops.'[backward]' = '>= 1'", "ops.'[backward]' = 0", "ops.'[backwards]' = 0"},
                {"ops.'Mul*[!backward]' = 1", "ops.'[recomputed]' = 1", "ops.'[recomputed=true]' = 0"},
            });
  const Workspace workspace;
  workspace.expectSpec(trainingSpec + "[expect]\ngradients = true", 0);
  workspace.expectSpec(trainingSpec + "[expect]\ngradient = true", 2, "did you mean 'gradients'?");
  // At its kink, Relu's gradient is not the mean of its two slopes.
  workspace.expectSpec(replaced(replaced(trainingSpec, "Identity", "Relu"), "w = [1, 1]", "w = 0") +
                           "[expect]\ngradients = true",
                       1, "the gradient of 'w' differs from central differences");
  workspace.expectSpec(replaced(trainingSpec, "Identity", "Log") + "[expect]\ngradients = true", 1,
                       "not finite");
  workspace.expectSpec(
      replaced(trainingSpec, "Identity", "ai.graphcore.Detach") + "[expect]\ngradients = true", 1);
}

TEST_CASE("a failure reads like a compiler's error") {
  const Workspace workspace;
  const Reply reply = workspace.test(
      chainSpec + "[matrix]\nn = [1]\n[expect]\nops = { Neg = 0, NegInplace = 1, ReluInplace = 0 }\n"
                  "when = '{{ n == 1 }}'");
  CHECK(reply.output == R"(FAIL specs/s[n=1]
  specs/s.toml:13:34: expected 0 ops matching ReluInplace, found 1
   13 | ops = { Neg = 0, NegInplace = 1, ReluInplace = 0 }
      |                                  ^^^^^^^^^^^^^^^
  found  y = ReluInplace(a) : float[4]    changed by pass inplace
  rerun  graphspec test specs/s.toml --filter '*n=1*'

0 passed, 1 failed
)");
  workspace.expectSpec(chainSpec + "[expect]\noutputs.y = [0, 2.5, 0, 6]", 1,
                       "2 of 4 elements differ; the worst is at [3]: expected 6, found 4|rtol 0.0001");
  workspace.expectSpec(forkSpec + "[expect]\nops.Neg = 1", 1, "Neg@c    removed by pass const_fold");
}

TEST_CASE("the reference check catches a rewrite that changes results") {
  // Folding BatchNormalization into Conv rounds differently, which no tolerance at all exposes.
  const std::string spec = R"(
[model]
text = '''
g (float[1,4,8,8] x, float[4,4,3,3] w, float[4] s, float[4] b, float[4] m, float[4] v) => (y) {
  c = Conv (x, w)
  y = BatchNormalization (c, s, b, m, v)
}'''
[weights]
"?" = { random = [0.5, 1.5] }
[inputs]
x = "random"
[expect]
golden = ["ir"]
tolerance = { rtol = 0, atol = 0 }
)";
  const Workspace workspace;
  workspace.write("specs/s.toml", spec);
  workspace.expect("graphspec test --update", 1, "reference check: output 'y'");
  CHECK_FALSE(workspace.has("golden/s.ir"));
  workspace.expect("graphspec test --update --set reference=false", 0);
  workspace.expect("graphspec test --set expect.tolerance.rtol=1e-5", 0);
}

} // namespace graphspec::runner
