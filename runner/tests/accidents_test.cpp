#include "runner/tests/workspace.hpp"

#include <catch2/catch_test_macros.hpp>

#include <vector>

namespace graphspec::runner {
namespace {

const std::string holds = "\n[[expect]]\nops.ReluInplace = 1\n";
const std::string isFalse = "\n[[expect]]\nops.ReluInplace = 2\n";

std::string repeated(std::string_view text, size_t count) {
  std::string result;
  for (; count > 0; --count) {
    result += text;
  }
  return result;
}

/// Text to put ahead of the chain's spec, which then gets an expectation that holds.
void checkRefused(const std::vector<std::pair<std::string, std::string>>& rows) {
  const Workspace workspace;
  const std::string rest = chainSpec + holds;
  for (const auto& [text, says] : rows) {
    workspace.expectSpec(text + rest, 2, "specs/s.toml:|" + says);
  }
}

} // namespace

TEST_CASE("an unknown name is refused with its place and a suggestion") {
  checkRefused({
      {"descripton = 'x'", "1:1: unknown key 'descripton'; did you mean 'description'?"},
      {"[options]\ninplce = false", "2:1: unknown option 'inplce'; did you mean 'inplace'?"},
      {"options.patterns = ['merge_view']",
       "1:21: unknown pattern 'merge_view'; did you mean 'merge_views'?"},
      {"options.patterns.merge_view = false", "'merge_views'?"},
      {"options.recompute = 'atuo'", "'auto'?"},
      {"options.inplace = 'no'", "expected true or false"},
      {"options.accumulation = 0", "at least 1"},
      {"fails_without = ['inplce']", "'inplace'?"},
      {"fails_without = ['accumulation']", "unknown boolean option or pattern"},
      {"device.ipu = 2", "'ipus'?"},
      {"device.ipus = 257", "from 1 to 256"},
      {"device.tiles_per_ipu = 0", "from 1 to 65536"},
      {"device.tile_bytes = 0", "positive whole number of bytes"},
      {"device.tile_bytes = '624 KIB'", "'KiB'?"},
      {"annotate.Relu.stage = -1", "at least 0"},
      {"dataflow.anchors = ['yy']", "no tensor 'yy'; did you mean 'y'?"},
      {"dataflow.anchors.y = 'fianl'", "'final'?"},
      {"dataflow.anchors.x.grad = 'all'", "needs quotes"},
      {"training.loss = 'yy'", "no tensor 'yy'"},
      {"training.steps = 2", "needs a loss"},
      {"training = { loss = 'y', optimizer.type = 'adma' }", "'adam'?"},
      {"training = { loss = 'y', optimizer.momentum = -1 }", "1:36: momentum is -1"},
      {"weights.xx = 1", "no input or initializer 'xx'; did you mean 'x'?"},
      {"constants.'q*' = 1", "'q*'"},
      {"weights.x = 1", "given both as weight and as input"},
      {"annotate.Relu.priorty = 1", "'priority'?"},
      {"annotate.Relu.exclude = ['inplce']", "'inplace'?"},
      {"matrix.n = { rnage = 2 }", "'range'?"},
      {"vars.size = 1\ndescription = '{{ sise }}'",
       "2:19: in a template: unknown variable 'sise'; did you mean 'size'?"},
      {"xfail = { reason = 'x', match = 'y' }", "'matches'?"},
      {"[[expect]]\ngolden = ['irr']", "'ir'?"},
  });
  const Workspace workspace;
  workspace.expectSpec(replaced(chainSpec, "[inputs]", "dims.n = 2\n[inputs]") + holds, 2,
                       "unknown dimension 'n'");
  workspace.expectSpec(replaced(chainSpec, "x = [", "z = [") + holds, 2, "no input 'z'");
}

TEST_CASE("TOML that toml++ takes to be impossible is read or refused") {
  checkRefused({
      {"tags = [}", "1:9: invalid TOML"},
      {"é = 1", "1:1: invalid TOML"},
      {"engine = \"\"\"\\\n  éa\"\"\"", "unknown engine 'éa'"},
  });
}

TEST_CASE("a spec that checks nothing is refused") {
  checkRefused({
      {"annotate.Add.priority = 1", "matches no op"},
      {"matrix.n = [1, 2]\n[[expect]]\nwhen = '{{ n > 2 }}'\nops.Neg = 0", "false over the whole matrix"},
      {"[[annotate]]\neach.i = []\nRelu.priority = 1", "applies to no case"},
      {"[[expect]]\nwhen = 'n > 2'\nops.Neg = 0", "expected true or false"},
      {"matrix.n = []", "no case"},
      {"[[expect]]", "no expectation"},
      {"[[expect]]\nafter = 'import'", "no expectation"},
      {"[[expect]]\nops = {}", "checks nothing"},
      {"[[expect]]\nbefore = []", "checks nothing"},
      {"[[expect]]\ntensors.y = {}", "checks nothing"},
      {"[[expect]]\nerror = ''", "regular expression"},
      {"[[expect]]\nweights.x = 0", "[training]"},
      {"run = false\n[[expect]]\noutputs.y = 7", "run is false"},
      {"skip = 'later'\n[[expect]]\nops.Rleu = 1", "unknown op type"},
      {"xfail = 'known'\n[[expect]]\nops.Rleu = 1", "unknown op type"},
      {"matrix.n = [1, 2]\n[[expect]]\nwhen = '{{ n == 2 }}'\nops.Rleu = 0", "unknown op type|s[n=2]"},
  });
  const Workspace workspace;
  workspace.expectSpec("", 2, "needs a [model]");
  workspace.expectSpec(chainSpec, 2, "has no expectation");
  workspace.expectSpec(chainSpec + "[expect]\ntolerance.atol = 1", 2, "has no expectation");
  workspace.expectSpec("matrix.n = [1, 2]" + chainSpec + holds + "when = '{{ n == 1 }}'", 2,
                       "s[n=2] has no expectation");
  workspace.expectSpec(chainSpec + holds, 0);
  workspace.expect("graphspec test --filter other", 2, "no case is selected");
  workspace.expect("graphspec test --tag other", 2, "no case is selected");
  workspace.expect("mkdir empty && graphspec test empty", 2, "no case is selected");
}

TEST_CASE("an expectation that cannot be checked fails") {
  const Workspace workspace;
  const std::string broken = replaced(chainSpec, "Relu (a)", "Relu (nothing)");
  workspace.expectSpec(broken + holds, 1, "specs/s.toml:6:7: compiling failed|nothing");
  workspace.expectSpec(broken + "[[expect]]\nerror = 'nothing'", 0);
  workspace.expectSpec(broken + "[[expect]]\nerror = 'nothing'" + holds, 1, "cannot be checked");
  workspace.expectSpec(chainSpec + "[expect]\nerror = '.*'", 1, "there was none");
  const std::string empty = replaced(replaced(chainSpec, "[4]", "[0]"), "[1, -2, 3, -4]", "[]");
  workspace.expectSpec(empty + "[expect]\noutputs.y = 5", 1, "no element to compare");
  workspace.expectSpec(empty + "[expect]\noutputs.y = []", 0);
}

TEST_CASE("skip and xfail excuse only what they say") {
  const Workspace workspace;
  workspace.expectSpec("skip = 'later'" + chainSpec + isFalse, 0, "0 passed, 0 failed, 1 skipped\n");
  workspace.expectSpec("matrix.n = [1, 2]\nskip = { reason = 'later', when = '{{ n == 1 }}' }" + chainSpec +
                           isFalse,
                       1, "0 passed, 1 failed, 1 skipped\n");
  workspace.expectSpec("xfail = 'known'" + chainSpec + isFalse, 0, "1 passed, 0 failed\n");
  workspace.expectSpec("xfail = 'known'" + chainSpec + holds, 1, "but it passed");
  workspace.expectSpec("xfail = { reason = 'known', when = false }" + chainSpec + isFalse, 1);
  workspace.expectSpec("xfail = { reason = 'known', matches = 'found 1' }" + chainSpec + isFalse, 0);
  workspace.expectSpec("xfail = { reason = 'known', matches = 'found 7' }" + chainSpec + isFalse, 1,
                       "in another way");
}

TEST_CASE("fails_without needs an expectation that fails") {
  const Workspace workspace;
  workspace.expectSpec("fails_without = ['inplace']" + chainSpec + holds, 0, "2 passed, 0 failed\n");
  workspace.expectSpec("fails_without = ['inplace', 'const_fold', 'merge_views']" + chainSpec + holds, 1,
                       "FAIL specs/s[fails_without=const_fold]|2 passed, 2 failed\n");
  workspace.expectSpec("fails_without = ['inplace']\noptions.inplace = false" + chainSpec +
                           "[expect]\nops.Relu = 1",
                       1, "already off");
  workspace.expectSpec("fails_without = ['inplace']" + chainSpec + "[expect]\ngolden = ['ir']", 1,
                       "0 passed, 2 failed");
  workspace.expect("graphspec test --update", 0, "2 passed, 0 failed");
  workspace.expectSpec("fails_without = ['inplace']" + replaced(chainSpec, "Relu (a)", "Relu (a, a)") + holds,
                       1, "this does not count: compiling failed|0 passed, 2 failed");
}

TEST_CASE("a fault in a model's text points into the spec") {
  const Workspace workspace;
  workspace.expectSpec(replaced(chainSpec, "Relu (a)", "Relu (a;") + "[expect]\nerror = '.'", 2,
                       "specs/s.toml:6:14:");
  const std::string loop = "{% for i in range(3) %}\n  b{{ i }} = Abs (x)\n{% endfor %}\n  y = Relu (a;";
  workspace.expectSpec(replaced(chainSpec, "  y = Relu (a)", loop) + holds, 2, "specs/s.toml:9:14:");
  workspace.expectSpec(R"(model.text = "g (float[4] x) => (y) {\n\ty = Rleu (x) }")" + holds, 1,
                       "specs/s.toml:1:46:");
  workspace.expectSpec("model.file = 'gone.onnx'" + holds, 2, "specs/s.toml:1:7:|specs/gone.onnx");
}

TEST_CASE("a model's text gets advice on comments and names, whatever the case of its extension") {
  const Workspace workspace;
  workspace.write("m.ONNXTXT", "g (float x) => (y) { // note\n y = Neg (x) }");
  workspace.expect("graphspec compile m.ONNXTXT", 2, "A comment starts with #");
  workspace.write("m.ONNXTXT", "g (float x) => (y) { é = Neg (x)  y = Abs (é) }");
  workspace.expect("graphspec compile m.ONNXTXT", 2, "needs double quotes");
}

TEST_CASE("before counts what is in a subgraph at the step of the op that holds it") {
  const Workspace workspace;
  const std::string spec = R"(model.text = '''g (float[2] x, bool c) => (y) {
      a = Sin (x)
      b = Cos (a)
      i = If (c) <then_branch = t () => (r) { r = Sin (b) }, else_branch = e () => (r) { s = Exp (b)  r = Tanh (s) }>
      y = Exp (i) }'''
    options.inplace = false
    expect.before = )";
  workspace.expectSpec(spec + "[['Sin', 'Cos']]", 1, "found 'i' at step 2 and 'b' at step 1");
  workspace.expectSpec(spec + "[['Exp', 'Tanh']]", 1, "found 'y' at step 3 and 'i' at step 2");
  workspace.expectSpec(spec + "[['@s', 'Tanh'], ['Tanh', '@y']]", 0);
}

TEST_CASE("bad data is refused") {
  const Workspace workspace;
  const auto withData = [](std::string_view data) {
    return replaced(chainSpec, "[1, -2, 3, -4]", data) + holds;
  };
  workspace.expectSpec(withData("[1, 2, 3]"), 2, "s.toml:9:1:|3 values are given, but float[4] has 4");
  workspace.expectSpec(withData("[[1, 2], [3, 4]]"), 2, "float[2,2]");
  workspace.expectSpec(withData("'randon'"), 2, "'random'?");
  workspace.expectSpec(withData("{ random = [2, 1] }"), 2, "above the high end");
  workspace.expectSpec(withData("{ file = 'x.npy' }"), 2, "specs/x.npy");
  workspace.expectSpec(replaced(withData("300"), "float[4]", "int8[4]"), 2, "300 does not fit int8");
  workspace.expectSpec("dataflow.batches_per_step = 2" + chainSpec + holds, 2, "float[2,4] has 8");
}

TEST_CASE("a spec past the limits is refused at once") {
  checkRefused({
      {"matrix.p = { permutations = '{{ range(20) }}' }", "combinations"},
      {"matrix = { a.range = 1000, b.range = 1000 }", "combinations"},
      {"a" + repeated(".a", 200'000) + " = 1", "nested"},
      {"a = " + repeated("[", 200'000), "nested"},
      {"description = '{% for i in range(1000000000) %}{% endfor %}'", "range"},
      {"description = '" + repeated("{% for i in range(1000) %}", 3) + repeated("{% endfor %}", 3) + "'",
       "steps"},
      {"description = '" + repeated("{% if true %}", 5000) + repeated("{% endif %}", 5000) + "'", "nested"},
      {"description = '{{ " + repeated("(", 100'000) + " }}'", "nested"},
      {"when = 1979-05-27", "date"},
  });
}

} // namespace graphspec::runner
