#include "engine/support/file.hpp"
#include "engine/tensor/npy.hpp"
#include "runner/diagnostics/text.hpp"
#include "runner/tests/workspace.hpp"

#include <catch2/catch_test_macros.hpp>

#include <filesystem>

namespace graphspec::runner {
namespace {

const std::string sizedSpec = R"(
tags = ["n{{ n }}"]
[matrix]
n = [1, 10, 2]
[model]
text = "g (float[{{ n }}] x) => (y) { y = Relu (x) }"
[inputs]
x = 0.5
[expect]
)";

/// A TensorProto of rank 1 in Protobuf's wire format. It has fewer than 128 bytes of data.
template <typename T> std::string tensorProto(std::string_view name, const std::vector<T>& values) {
  const auto field = [](char tag, std::string_view bytes) {
    return std::string{tag, static_cast<char>(bytes.size())} + std::string(bytes);
  };
  return std::string{'\x08', static_cast<char>(values.size()), '\x10', static_cast<char>(dtypeOf<T>)} +
         field('\x42', name) +
         field('\x4a', {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)});
}

std::string floats(const Shape& shape, const std::vector<float>& values) {
  return encodeNpy(Array::of(shape, values));
}

} // namespace

TEST_CASE("golden files are written by --update alone, and compared after that") {
  const Workspace workspace;
  workspace.expectSpec(sizedSpec + "golden = ['ir', 'schedule', 'memory', 'outputs']", 1,
                       "golden/s.ir is missing");
  CHECK_FALSE(workspace.has("golden"));
  workspace.expect("graphspec test --update --filter n=2", 0, "UPDATED golden/s.ir");
  workspace.expect("graphspec test", 1, "has no section 's[n=1]'|1 passed, 2 failed");
  workspace.expect("graphspec test --update --filter 'n=1*'", 0);
  workspace.expect("cd specs && graphspec test s.toml", 0, "3 passed");
  CHECK(workspace.read("golden/s.schedule") == "# graphspec golden, format 1\n\n=== s[n=1]\nReluInplace@y\n\n"
                                               "=== s[n=2]\nReluInplace@y\n\n=== s[n=10]\nReluInplace@y\n");

  const std::string ir = workspace.read("golden/s.ir");
  workspace.expect("graphspec test --set options.inplace=false", 1,
                   "@@ -4,3 +4,3 @@|  -y = ReluInplace(x) : float[1]\n  +y = Relu(x) : float[1]\n");
  CHECK(workspace.read("golden/s.ir") == ir);
  workspace.expect(R"(sed -i 's/$/\r/' golden/* && graphspec test)", 0);

  workspace.expect("graphspec test --set inputs.x=0.500001", 0);
  workspace.expect("graphspec test --set inputs.x=0.51", 1, "expected 0.5, found 0.51");
  workspace.write("golden/s.ir", replaced(ir, "format 1", "format 2"));
  workspace.expect("graphspec test --update", 1, "has format 2");
  workspace.expect("cp specs/s.toml t.toml && graphspec test t.toml --update", 0, "UPDATED t.ir");
}

TEST_CASE("test selects, lists, and goes on after an invalid spec") {
  const Workspace workspace;
  workspace.write("specs/a/bad.toml", "[model");
  workspace.write("specs/b/good.toml", "fails_without = ['inplace']" + sizedSpec + "ops.ReluInplace = 1");
  workspace.expect("graphspec test", 2, "specs/a/bad.toml:1:7: invalid TOML|4 passed, 1 failed\n");
  workspace.expect("graphspec test specs/b specs/b/good.toml", 0, "4 passed");
  workspace.expect("graphspec test specs/b --filter '*[n=1]' --filter '*n=2*'", 0, "2 passed");
  CHECK(workspace.shell("graphspec test specs/b --list --tag n10").output ==
        "specs/b/good[n=10]\nspecs/b/good[fails_without=inplace]\n");
  const std::string failing =
      "graphspec test specs/b specs/a --set matrix.n='{range=40}' --set expect.ops.Relu=9 -j ";
  CHECK(workspace.shell(failing + "1").output == workspace.shell(failing + "8").output);
  workspace.expect("graphspec test nowhere", 2, "nowhere");
  workspace.expect("graphspec test --filtre x", 2, "did you mean '--filter'?");
  workspace.expect("graphspec test specs/b --set options.inplce=false", 2, "--set:1:9:|'inplace'?");
  workspace.expect("graphspec test specs/b --set options.recompute=auto --engine graphspec --threads 2", 0);
}

TEST_CASE("the rerun command reruns exactly the case that failed") {
  const Workspace workspace;
  workspace.write(
      "it's here/s.toml",
      "fails_without = ['const_fold']\nmatrix.v = ['a', 'ab', 'a*', '?', \"o'k\", '[1]', '$x \\']" +
          chainSpec + "[device]\ntiles_per_ipu = '{{ length(v) }}'\n[expect]\nops.ReluInplace = 1");
  const Reply all =
      workspace.shell("graphspec test . --set 'options.patterns = []' --set options.inplace=false");
  std::string_view heading;
  size_t reruns = 0;
  for (const std::string_view line : splitLines(all.output)) {
    heading = line.starts_with("FAIL") ? line : heading;
    if (constexpr std::string_view label = "  rerun  "; line.starts_with(label)) {
      workspace.expect(line.substr(label.size()), 1, std::string(heading) + "\n|0 passed, 1 failed");
      ++reruns;
    }
  }
  CHECK(reruns == 7);
}

TEST_CASE("a backend-test folder is checked on every data set") {
  const Workspace workspace;
  workspace.write("m.onnxtxt", "g (float[2] x, float[2] z) => (y) { y = Sub (x, z) }");
  workspace.expect("graphspec compile m.onnxtxt --emit onnx -o suite/sub/model.onnx", 0);
  workspace.write("suite/sub/test_data_set_0/input_0.pb", tensorProto<float>("", {5, 7}));
  workspace.write("suite/sub/test_data_set_0/input_1.pb", tensorProto<float>("", {1, 2}));
  workspace.write("suite/sub/test_data_set_0/output_0.pb", tensorProto<float>("", {4, 5}));
  workspace.write("suite/sub/test_data_set_1/input_0.pb", tensorProto<float>("z", {5, 7}));
  workspace.write("suite/sub/test_data_set_1/input_1.pb", tensorProto<float>("x", {1, 2}));
  workspace.write("suite/sub/test_data_set_1/output_0.pb", tensorProto<float>("y", {-4, -5.001}));
  workspace.expect("graphspec test suite", 0, "1 passed");
  workspace.expect("graphspec run suite/sub", 0, "y : float[2] = [4, 5]");
  workspace.write("suite/sub/data.json", R"({"rtol": 1e-5})");
  workspace.expect("graphspec test suite/sub/", 1, "test_data_set_1: output 'y': 1 of 2 elements differ");
  workspace.expect("rm suite/sub/*_1/output_0.pb && graphspec test suite", 1, "no data for the output 'y'");
  workspace.expect("rm suite/sub/*_0/input_1.pb && graphspec test suite", 1, "no data for the input 'z'");
  workspace.expect("truncate -s 20 suite/sub/model.onnx && graphspec test suite", 1, "suite/sub/model.onnx");
}

TEST_CASE("compile prints each form") {
  const Workspace workspace;
  workspace.write("s.toml", chainSpec);
  CHECK(workspace.shell("graphspec compile s.toml --emit schedule").output ==
        "NegInplace@a\nReluInplace@y\n");
  workspace.expect("graphspec compile s.toml --emit ir --after import", 0, "y = Relu(a) : float[4]");
  workspace.expect("graphspec compile s.toml --emit memory --set options.inplace=false", 0, "peak_bytes 32");
  workspace.expect("graphspec compile s.toml --emit dot", 0, "digraph|op0 -> op1");
  workspace.expect("graphspec compile s.toml --emit json", 0,
                   R"("schedule": [|"type": "NegInplace"|"peak_bytes": 0)");
  workspace.expect("graphspec compile s.toml --emit onnx -o m.onnx && graphspec compile m.onnx", 0,
                   "ReluInplace");
  workspace.expect("graphspec compile s.toml --emit jsn", 2, "'json'?");
  workspace.expect("graphspec compile s.toml --after inplce", 2, "'inplace'?");
  workspace.write("many.toml", sizedSpec);
  workspace.expect("graphspec compile many.toml", 2, "pick one with --case");
  workspace.expect("graphspec compile many.toml --case '*n=10*'", 0, "float[10]");
  workspace.write("bad.onnxtxt", "g (float[4] x) => (y) { y = Rleu (x) }");
  workspace.expect("graphspec compile bad.onnxtxt", 1, "bad.onnxtxt:1:29|Rleu");
}

TEST_CASE("run reads and writes .npy files") {
  const Workspace workspace;
  workspace.write("m.onnxtxt", R"(g (float[n] x) => ("../y") { "../y" = Neg (x) })");
  workspace.write("x.npy", floats({3}, {1, 2, 3}));
  workspace.expect("graphspec run m.onnxtxt --input x=x.npy --output-dir out", 0, "[-1, -2, -3]");
  CHECK(workspace.read("out/.._y.npy") == floats({3}, {-1, -2, -3}));
  workspace.expect("graphspec run m.onnxtxt --input z=x.npy", 2, "unknown input 'z'");
  workspace.expect("graphspec run m.onnxtxt", 1, "dims");
  workspace.write("x.npy", encodeNpy(Array::of<double>({1}, {1})));
  workspace.expect("graphspec run m.onnxtxt --input x=x.npy", 2, "double[1]");
}

TEST_CASE("run trains on consecutive steps of its data, and resumes where it stopped") {
  const Workspace workspace;
  // The gradient of w is the sum of the batch's rows.
  workspace.write("t.toml", R"(
model.text = "g (float[2,1] x) => (loss) <float[1] w = {0}> { p = Mul (x, w) loss = ReduceSum <keepdims = 0> (p) }"
training = { loss = "loss", optimizer = { type = "sgd", learning_rate = 1, momentum = 0.5 } }
)");
  workspace.write("x.npy", floats({6, 1}, {1, 1, 2, 2, 4, 4}));
  const std::string train = "graphspec run t.toml --input x=x.npy ";
  // The gradients are 2, 4, 8, 2, so the momenta are 2, 5, 10.5, 7.25.
  workspace.expect(train + "--set training.steps=4 --output-dir whole", 0, "step 4/4  loss -35\n");
  workspace.expect("graphspec run whole/trained.onnx --set inputs.x=[1,0]", 0, "loss : float[] = [-24.75]");
  workspace.expect(train + "--set training.steps=2 --checkpoint state", 0);
  workspace.expect(train + "--set training.steps=2 --resume state --output-dir parts", 0);
  CHECK(workspace.read("parts/trained.onnx") == workspace.read("whole/trained.onnx"));

  workspace.expect(train + "--set dataflow.batches_per_step=3 --set 'dataflow.anchors=[]'", 0,
                   "[0, -8, -56]");
  workspace.expect(train + "--set dataflow.batches_per_step=2", 2, "6 rows, which do not fill whole steps");
  workspace.expect(train + R"(--resume state --set 'training.optimizer={type="adam"}')", 1, "saved state");
  workspace.expect("truncate -s -1 state && " + train + "--resume state", 2, "cut short");
}

TEST_CASE("an extension in upper case marks a spec too") {
  const Workspace workspace;
  workspace.write("specs/S.TOML", chainSpec + "[expect]\ngolden = ['ir']");
  workspace.expect("graphspec compile specs/S.TOML", 0, "ReluInplace");
  workspace.expect("graphspec test --update --prune && graphspec test --prune", 0, "1 passed");
}

TEST_CASE("no command writes another kind of file over a spec or a model") {
  const Workspace workspace;
  workspace.write("s.toml", chainSpec);
  workspace.expect("graphspec compile s.toml --emit onnx -o m.onnx", 0);
  const std::string model = workspace.read("m.onnx");
  for (const std::string command :
       {"compile s.toml -o s.toml", "compile m.onnx -o m.onnx", "compile --trace m.onnx s.toml",
        "run m.onnx --set training.loss=y --checkpoint m.onnx", "new m.onnx --force -o m.onnx",
        "bench m.onnx --benchmark_min_time=1x --benchmark_out=s.toml"}) {
    workspace.expect("graphspec " + command, 2);
    REQUIRE(workspace.read("s.toml") == chainSpec);
    REQUIRE(workspace.read("m.onnx") == model);
  }
  workspace.expect("touch ir; ln -s ir link; graphspec compile m.onnx -o link && cat ir", 0, "ReluInplace");
  workspace.expect(
      "echo earlier >log; ln -s /proc/self/fd/1 out; graphspec compile m.onnx -o out >>log && cat log", 0,
      "earlier|ReluInplace");
}

TEST_CASE("run refuses to train if it could not save or resume") {
  const Workspace workspace;
  workspace.write("m.onnxtxt", "g (float x) => (y) <float[1] w = {1}> { y = Mul (x, w) }");
  for (const std::string flags : {"--checkpoint m.onnxtxt/state", "--output-dir m.onnxtxt", "--checkpoint ''",
                                  "--output-dir ''", "--resume ''"}) {
    const Reply reply = workspace.shell("graphspec run m.onnxtxt --set training.loss=y " + flags);
    CAPTURE(flags, reply.output);
    CHECK(reply.status == 2);
    CHECK_FALSE(reply.says("step 1/1"));
  }
}

TEST_CASE("bench keeps its earlier results if it cannot write the new ones") {
  const Workspace workspace;
  workspace.write("s.toml", chainSpec);
  workspace.write("out", "old");
  const std::string bench = "graphspec bench s.toml --benchmark_min_time=1x --benchmark_out=out";
  workspace.expect("trap '' XFSZ; ulimit -f 1; " + bench, 1, "cannot write out: File too large");
  CHECK(workspace.read("out") == "old");
  workspace.expect(bench + " --benchmark_out_format=csv --benchmark_filter=inplace", 0);
  CHECK(workspace.read("out").contains("\"s/pass/inplace\",1,"));
}

TEST_CASE("bench, list, help and version answer") {
  const Workspace workspace;
  workspace.write("s.toml", chainSpec);
  workspace.expect("graphspec bench s.toml --benchmark_min_time=1x --benchmark_format=json "
                   "--benchmark_filter='compile|inplace|run' --benchmark_out=out.json",
                   0, R"("s/compile"|"s/pass/inplace"|"s/run")");
  CHECK(workspace.read("out.json").contains(R"("s/pass/inplace")"));
  workspace.expect("graphspec bench s.toml --benchmark_filtre=x", 2, "--benchmark_filtre");
  workspace.expect("graphspec bench s.toml --benchmark_filter=none", 2);
  workspace.expect("graphspec list ops", 0, "ReluInplace");
  workspace.expect("graphspec list passes", 0, "const_fold");
  workspace.expect("graphspec list patterns", 0, "merge_views");
  workspace.expect("graphspec list options", 0, "accumulation");
  workspace.expect("graphspec list opts", 2, "'ops'?");
  workspace.expect("graphspec run --help", 0, "Examples:|--input");
  workspace.expect("graphspec --help run", 0, "--resume FILE");
  workspace.expect("graphspec --version", 0, "graphspec 0.");
  workspace.expect("graphspec", 2, "Examples:");
}

TEST_CASE("every whole spec in the documentation passes") {
  std::vector<std::string> pages;
  for (const char* folder : {".", "docs"}) {
    for (const auto& entry : std::filesystem::directory_iterator(folder)) {
      if (entry.path().extension() == ".md") {
        pages.push_back(entry.path());
      }
    }
  }
  size_t specs = 0;
  for (const std::string& page : pages) {
    const std::string text = readFile(page);
    constexpr std::string_view fence = "```toml\n";
    for (size_t at = 0; (at = text.find(fence, at)) != std::string::npos; ++specs) {
      at += fence.size();
      const Reply reply = Workspace().test(text.substr(at, text.find("```", at) - at), "--update");
      CAPTURE(page, reply.output);
      CHECK(reply.status == 0);
    }
  }
  CHECK(specs > 0);
}

} // namespace graphspec::runner
