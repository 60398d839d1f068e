#include "engine/session/session.hpp"
#include "engine/support/file.hpp"
#include "engine/support/scratch_folder.hpp"

#include "engine/onnx/export.hpp"
#include "engine/onnx/plain_model.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <catch2/matchers/catch_matchers_vector.hpp>

#include <filesystem>
#include <fstream>

namespace graphspec::test {
namespace {

using Catch::Matchers::ContainsSubstring;

Reals runFile(const std::string& path) {
  return Session(Model::load(path), {}).run({{"x", Array::of<float>({2}, {10, 20})}}).at("y").toDoubles();
}

TEST_CASE("Every truncation of a model file is refused by name") {
  const ScratchFolder folder;
  const std::string bytes =
      exportWithValues(Model::parse("g (float[2] x) => (y) <float[2] w = {1, 2}> { y = Add (x, w) }"), {});
  writeFile(folder / "whole.onnx", bytes);
  CHECK(runFile(folder / "whole.onnx") == Reals{11, 22});
  for (size_t size = 0; size < bytes.size(); ++size) {
    CAPTURE(size);
    writeFile(folder / "cut.onnx", bytes.substr(0, size));
    CHECK_THROWS_WITH(runFile(folder / "cut.onnx"), ContainsSubstring("cut.onnx"));
  }
}

TEST_CASE("External data is read from the model's folder, and from nowhere else") {
  const ScratchFolder folder;
  const std::array weights{1.0F, 2.0F};
  const std::string bytes = "?" + std::string(reinterpret_cast<const char*>(weights.data()), sizeof weights);
  writeFile(folder / "inner/data", bytes);
  writeFile(folder / "outside", bytes);
  const auto run = [&](const std::string& location, int offset) {
    writeFile(
        folder / "inner/model.onnxtxt",
        fmt::format(
            R"(g (float[2] x) => (y) <float[2] w = ["location": "{}", "offset": "{}"]> {{ y = Add (x, w) }})",
            location, offset));
    return runFile(folder / "inner/model.onnxtxt");
  };
  CHECK(run("data", 1) == Reals{11, 22});
  CHECK_THROWS_WITH(run("data", 2), ContainsSubstring("initializer 'w': needs 8 bytes at offset 2"));
  CHECK_THROWS_WITH(run("absent", 0), ContainsSubstring("No such file"));
  CHECK_THROWS_WITH(run("a/../../outside", 1), ContainsSubstring("inside the model's folder"));
  CHECK_THROWS_WITH(run(folder / "outside", 1), ContainsSubstring("inside the model's folder"));

  std::filesystem::create_symlink("data", folder / "inner/near");
  std::filesystem::create_symlink("../outside", folder / "inner/far");
  std::filesystem::create_directory_symlink("..", folder / "inner/up");
  CHECK(run("near", 1) == Reals{11, 22});
  CHECK_THROWS_WITH(run("far", 1), ContainsSubstring("inside the model's folder"));
  CHECK_THROWS_WITH(run("up/outside", 1), ContainsSubstring("inside the model's folder"));
}

TEST_CASE("External data is mapped, past 2 GiB and through the links of a Hugging Face cache") {
  const ScratchFolder folder;
  constexpr int64_t offset = int64_t{5} << 30;
  const auto store = [&](std::array<float, 2> weights) {
    std::fstream blob(folder / "blobs/weights", std::ios::in | std::ios::out | std::ios::binary);
    blob.seekp(offset).write(reinterpret_cast<const char*>(weights.data()), sizeof weights);
  };
  writeFile(folder / "blobs/weights", "");
  store({1, 2});
  writeFile(folder / "blobs/model", fmt::format(R"(g (float[2] x) => (y)
    <float[2] w = ["location": "data", "offset": "{}"], uint8[{}] large = ["location": "data"]> {{ y = Add (x, w) }})",
                                                offset, offset));
  std::filesystem::create_directories(folder / "snapshots/main");
  std::filesystem::create_symlink("../../blobs/weights", folder / "snapshots/main/data");
  std::filesystem::create_symlink("../../blobs/model", folder / "snapshots/main/model.onnxtxt");
  CHECK(runFile(folder / "snapshots/main/model.onnxtxt") == Reals{11, 22});

  // A copy would not see a later write.
  const Model model = Model::load(folder / "snapshots/main/model.onnxtxt");
  store({3, 4});
  CHECK(model.findValue("w")->initializer.toDoubles() == Reals{3, 4});
  CHECK(model.findValue("large")->initializer.data() + offset == model.findValue("w")->initializer.data());
}

TEST_CASE("An exported model holds the external data of its constants and subgraphs") {
  const ScratchFolder folder;
  const std::array weights{1.0F, 2.0F};
  writeFile(folder / "source/data", {reinterpret_cast<const char*>(weights.data()), sizeof weights});
  writeFile(folder / "source/model.onnxtxt", R"(g (float[2] x) => (y) <bool c = {1}> {
    k = Constant <value = float[2] k = ["location": "data"]> ()
    y = If (c) <then_branch = a () => (t) <float[2] w = ["location": "data"]> { t = Sum (x, k, w) },
                else_branch = b () => (t) { t = Neg (x) }> })");
  writeFile(folder / "saved.onnx", exportWithValues(Model::load(folder / "source/model.onnxtxt"), {}));
  CHECK(runFile(folder / "saved.onnx") == Reals{12, 24});
}

TEST_CASE("Every element type survives a file") {
  const ScratchFolder folder;
  for (const DType dtype : allDTypes()) {
    CAPTURE(toString(dtype));
    const Array value = Array::of<int8_t>({5}, {1, -2, 0, -1, 1}).cast(dtype);
    const Model model =
        Model::parse(fmt::format("g ({0}[5] w) => ({0}[5] y) {{ y = Identity (w) }}", toString(dtype)));
    writeFile(folder / "m.onnx", exportWithValues(model, {{"w", value}}));
    CHECK(Session(Model::load(folder / "m.onnx"), {}).run({}).at("y") == value);
  }
}

TEST_CASE("An op that ONNX defines by a function is exported with its dynamic input") {
  const ScratchFolder folder;
  const Model model = Model::parse(R"(g (float[2] x) => (y) <int64[1] size = {4}> {
    places = NonZero (x)
    y = CenterCropPad <axes = [1]> (places, size)
  })");
  writeFile(folder / "m.onnx", exportGraph(Session(model, {}).graph()));
  CHECK(runFile(folder / "m.onnx") == Reals{0, 0, 1, 0});
}

TEST_CASE("An exported model declares the first opset in which its nodes are valid") {
  const auto [node, expectedOpset] = GENERATE(table<std::string, int>({
      {"Gemm (matrix, matrix)", 21},
      {"Gemm (x, matrix)", 29},
      {"Mod <fmod = 1> (x, x)", 21},
      {"Mod (x, x)", 28},
      {"Expm1 (x)", 29},
      {"Cast <to = 27> (x)", 28},
      {"GatherND (matrix, indices)", 29},
      {R"(BitShift <direction = "LEFT"> (indices, indices))", 28},
      {R"(ScatterElements <reduction = "add"> (x, indices, x))", 21},
      {R"(ScatterElements <reduction = "mean"> (x, indices, x))", 29},
      {"MeanVarianceNormalization <axes = [0]> (x)", 21},
      {"MeanVarianceNormalization <axes = [0], epsilon = 0.5> (x)", 29},
  }));
  CAPTURE(node);
  const Model source = Model::parse(
      fmt::format("g (float[2] x, float[2,2] matrix, int32[2] indices) => (y) {{ y = {} }}", node), 29);
  const ScratchFolder directory;
  writeFile(directory / "m.onnx", exportGraph(compile(source, {})));
  const PlainModel exported = plainFormOf(Model::load(directory / "m.onnx"));
  CHECK(exported.opsets.at("ai.onnx") == expectedOpset);
  CHECK(exported.irVersion == (expectedOpset == 21 ? 10 : 14));
}

TEST_CASE("Export preserves results that depend on an old opset or on a declared shape") {
  const auto [opset, nodes] = GENERATE(table<int, std::string>({
      {1, "image = Reshape <shape = [1, 1, 2]> (x)  y = LpPool <p = 2.5, kernel_shape = [2]> (image)"},
      {1, "image = Reshape <shape = [1, 1, 2]> (x)  y = GlobalLpPool <p = 0.5> (image)"},
      {7, "kept, mask = Dropout (x)  y = Add (kept, mask)"},
      {9, R"(i = Constant <value = int64[2] {-1, 1}> ()
             n = Constant <value = int64 {3}> ()
             y = OneHot (i, n, x))"},
      {11, "i = NonZero (x)  n = Constant <value = int64[2] {2, 1}> ()  y = Tile (i, n)"},
      {21, R"(n = Constant <value_int = 0> ()
              rows = Loop (n, "") <body = step (i, go) => (go, int64[1,2] row) { row = NonZero (x) }>
              y = Shape (rows))"},
  }));
  CAPTURE(nodes);
  const ScratchFolder directory;
  writeFile(directory / "source.onnxtxt",
            fmt::format(R"(<ir_version: 10, opset_import: ["" : {}]> g (float[2] x) => (y) {{ {} }})", opset,
                        nodes));
  writeFile(directory / "exported.onnx", exportGraph(compile(Model::load(directory / "source.onnxtxt"), {})));
  CHECK_THAT(runFile(directory / "exported.onnx"),
             Catch::Matchers::Approx(runFile(directory / "source.onnxtxt")));
}

TEST_CASE("Errors in a text file give its line and column, with or without a BOM and CRLF") {
  const ScratchFolder folder;
  const auto run = [&](const std::string& text) {
    writeFile(folder / "m.onnxtxt", text);
    return runFile(folder / "m.onnxtxt");
  };
  CHECK(run("\xEF\xBB\xBFg (float[2] x) => (y) {\r\n\ty = Neg (x) # = {\r\n}\r\n") == Reals{-10, -20});
  CHECK_THROWS_WITH(run("g (float[2] x) => (y) {\n  a = Elu <alpha = 2.0> (x) # b = c\n  y = Rleu (a)\n}"),
                    ContainsSubstring("m.onnxtxt:3:7: node 'y' (Rleu)") &&
                        ContainsSubstring("did you mean 'Relu'"));
  CHECK_THROWS_WITH(run("g (float[2] x) => (y) {\n  y = Elu <alpha = 1e39> (x)\n}"),
                    ContainsSubstring("m.onnxtxt:2:24") &&
                        ContainsSubstring("this number is malformed or out of range for its type: 1e39"));
  CHECK_THROWS_WITH(run(std::string(5000, '{')), ContainsSubstring("nested past the limit"));
}

} // namespace
} // namespace graphspec::test
