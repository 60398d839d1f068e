#include "engine/onnx/checker.hpp"
#include "engine/onnx/export.hpp"
#include "engine/onnx/interface.hpp"
#include "runner/engines/engine.hpp"
#include "runner/spec/spec.hpp"
#include "runner/tests/workspace.hpp"

#include <catch2/catch_test_macros.hpp>

namespace graphspec::runner {
namespace {

const std::string sourceModelText =
    "g (float[n,2] x, float[?] unused, float[2] bias = {1, 2}) => (float[n,2] y, float[?,2] z) "
    "{ y = Add (x, bias)  z = Neg (x) }";
const std::string copyResultCommand =
    R"(graphspec test --engine 'exec:sh -c "cp result.onnx $1" {input} {output}')";

void writeResultModel(const Workspace& workspace, const std::string& text) {
  workspace.write("result.onnx", exportWithValues(Model::parse(text), {}));
}

void writeSourceSpec(const Workspace& workspace, std::string_view expectation = "ops.'*' = '>= 1'") {
  workspace.write("specs/s.toml",
                  fmt::format("model.text = '{}'\ninputs.unused = [1]\nmodel.dims.n = 3\nexpect.{}",
                              sourceModelText, expectation));
}

} // namespace

TEST_CASE("each change of a model's interface is described") {
  const auto describeChange = [](std::string_view from, std::string_view to,
                                 bool allowsDroppedInputs = false) {
    return findInterfaceChange(Model::parse(sourceModelText),
                               Model::parse(replaced(sourceModelText, from, to)), allowsDroppedInputs)
        .value_or("none");
  };
  CHECK(describeChange("float[n,2] x", "float[3,2] x") == "input 'x' is float[3,2], but must be float[n,2]");
  CHECK(describeChange("float[n,2] x", "float[m,2] x").contains("input 'x' is float[m,2]"));
  CHECK(describeChange("float[n,2] x", "double[n,2] x").contains("input 'x' is double"));
  CHECK(describeChange("float[?] unused", "float[n] unused").contains("input 'unused' is float[n]"));
  CHECK(describeChange("float[?] unused", "float[fresh] unused") == "none");
  CHECK(describeChange("float[n,2] x, float[?] unused", "float[?] unused, float[n,2] x").contains("order"));
  CHECK(describeChange("unused,", "unused, float extra,") == "it has the new input 'extra'");
  CHECK(describeChange("float[?] unused,", "").contains("--allow-dropped-inputs"));
  CHECK(describeChange("float[?] unused,", "", true) == "none");
  CHECK(describeChange(" = {1, 2}", "").contains("lost its initializer"));
  CHECK(describeChange(", float[2] bias = {1, 2}) => (float[n,2] y, float[?,2] z)",
                       ") => (float[n,2] y, float[?,2] z) <float[2] bias = {1, 2}>", true)
            .contains("can no longer be overridden"));
  CHECK(describeChange("float[n,2] y", "float[3,2] y").contains("output 'y' is float[3,2]"));
  CHECK(describeChange("float[n,2] y", "float[n,?] y").contains("output 'y' is float[n,?]"));
  CHECK(describeChange("float[n,2] y", "y").contains("output 'y' is ?[...]"));
  CHECK(describeChange("float[n,2] y, float[?,2] z", "float[?,2] z, float[n,2] y").contains("must be y, z"));
  CHECK(describeChange("float[?,2] z", "float[n,2] z") == "none");
}

TEST_CASE("before IR version 4, initializers are no part of the interface") {
  const std::string header = R"(<ir_version: 3, opset_import: ["" : 8]> )";
  const Model source = Model::parse(header + "g (float x, float a = {1}) => (float y) { y = Mul (x, a) }");
  const Model result = Model::parse(header + "g (float x, float b = {0}) => (float y) { y = Add (x, b) }");
  CHECK_FALSE(findInterfaceChange(source, result, false));
}

TEST_CASE("an engine is responsible only for the checker errors that it adds") {
  const auto parseBody = [](std::string_view body) {
    return Model::parse(fmt::format("g (float[2] x, int32[2] i) => (float[2] y) {{ {} }}", body), 13);
  };
  const Model valid = parseBody("y = Neg (x)");
  const Model unsorted = parseBody("y = Neg (t)  t = Abs (x)");
  const Model mistyped = parseBody("y = Add (x, i)");
  const Model tooNew = parseBody("y = Gelu (x)");
  for (const Model& invalidModel : {unsorted, mistyped, tooNew}) {
    CHECK(findAddedCheckerError(valid, invalidModel));
    CHECK_FALSE(findAddedCheckerError(invalidModel, invalidModel));
  }
  CHECK(findAddedCheckerError(tooNew, mistyped));
  CHECK(findAddedCheckerError(unsorted, tooNew));
  CHECK(findAddedCheckerError(mistyped, unsorted));
  CHECK_FALSE(findAddedCheckerError(valid, parseBody("t = com.example.Fused (x)  y = Neg (t)")));
  CHECK_FALSE(
      findAddedCheckerError(valid, parseBody("t = SimplifiedLayerNormalization (x, x)  y = Neg (t)")));
}

TEST_CASE("an invalid model or a changed interface fails the case, and satisfies no expected error") {
  const Workspace workspace;
  for (const char* expectation : {"ops.'*' = '>= 1'", "error = '.'"}) {
    writeSourceSpec(workspace, expectation);
    writeResultModel(workspace, replaced(sourceModelText, "z = Neg (x)", "z = Neg (t)  t = Identity (x)"));
    workspace.expect(copyResultCommand, 1, "fails ONNX's checker|topologically sorted");
    writeResultModel(workspace, replaced(sourceModelText, "float[?,2] z", "float[5,2] z"));
    workspace.expect(copyResultCommand, 1, "output 'z' is declared as float[5,2], but is float[3,2]");
    writeResultModel(workspace, replaced(sourceModelText, "float[?] unused,", ""));
    workspace.expect(copyResultCommand, 1, "lacks the input 'unused'");
  }
  writeSourceSpec(workspace);
  workspace.expect(copyResultCommand + " --allow-dropped-inputs", 0);
}

TEST_CASE("a model that the reference cannot run gets no verdict") {
  const Workspace workspace;
  writeSourceSpec(workspace);
  writeResultModel(workspace, replaced(sourceModelText, "Neg", "com.example.Fused"));
  workspace.expect(copyResultCommand, 2, "the reference cannot run the engine's model|com.example.Fused");
  workspace.expect(copyResultCommand + " --set run=false", 0);
}

TEST_CASE("another engine's compiled model takes other axis sizes and overridden initializers") {
  const Workspace workspace;
  writeSourceSpec(workspace);
  for (const SpecSettings& settings : {SpecSettings{.tools = {.command = "cp {input} {output}"}},
                                       SpecSettings{.overrides = {Override("engine=onnxruntime")}}}) {
    const Spec spec(workspace.path("specs/s.toml"), settings);
    const Case testCase = spec.readCase(0);
    const std::unique_ptr<Compiled> compiled = engineOf(testCase).compile(testCase, nullptr);
    NamedArrays inputs = testCase.makeInputs();
    inputs["x"] = Array::of<float>({1, 2}, {10, 20});
    CHECK(compiled->run(inputs).at("y").toDoubles() == Reals{11, 22});
    inputs["bias"] = Array::of<float>({2}, {5, 6});
    CHECK(compiled->run(inputs).at("y").toDoubles() == Reals{15, 26});
    inputs.erase("bias");
    inputs["x"] = Array::of<float>({2, 2}, {0, 0, 1, 1});
    CHECK(compiled->run(inputs).at("y").toDoubles() == Reals{1, 2, 2, 3});
  }
}

TEST_CASE("the model that an engine is given has typed outputs and passes ONNX's checker") {
  const Workspace workspace;
  const Model valid = Model::parse("g (float x) => (float y) { y = Neg (x) }");
  const std::vector<std::pair<std::string, std::string>> textsAndTypes{
      {"g (float[n,2] x) => (y) { y = Neg (x) }", "float[n,2]"},
      {"g (float[n,2] x) => (y) { y = Neg (t)  t = Exp (x) }", "float[n,2]"},
      {"g (float[n,2] x) => (x) { }", "float[n,2]"},
      {"g (float[n,2] x) => (y) { y = NonZero (x) }", "int64[2,?]"},
      {"g (float[n,2] x) => (y) { y = ai.graphcore.Scale <scale = 2.0> (x) }", "float[?,?]"},
      {"g (float[n,2] x) => (y) { t = NonZero (x)  y = Squeeze (t) }", "int64[?,?]"},
      {"g (float[n,2] x) => (y) { y = Cast <to = 26> (x) }", "int2[n,2]"}};
  for (const auto& [text, expectedType] : textsAndTypes) {
    workspace.write(
        "specs/s.toml",
        fmt::format("model = {{ text = '{}', opset = 25, dims.n = 3 }}\nexpect.ops.Abs = 0", text));
    workspace.expect(R"(graphspec test --engine 'exec:sh -c "tee given.onnx <$0 >$1" {input} {output}')", 0);
    const Model given = Model::load(workspace.path("given.onnx"));
    CHECK(toString(given.declaredOutputs()[0]) == expectedType);
    CHECK(findAddedCheckerError(valid, given).value_or("valid") == "valid");
  }
}

} // namespace graphspec::runner
