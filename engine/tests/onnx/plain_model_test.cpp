#include "engine/onnx/plain_model.hpp"
#include "engine/tensor/dice.hpp"
#include "engine/tensor/narrow.hpp"
#include "engine/tensor/text.hpp"

#include <catch2/catch_test_macros.hpp>

#include <cmath>

namespace graphspec::test {

TEST_CASE("Printed values of every type read back bit for bit") {
  Dice dice(0);
  PlainModel plain;
  plain.opsets = {{"ai.onnx", 21}};
  const auto store = [&](std::string name, const Array& array) {
    plain.values.push_back({std::move(name), array.dtype(), dimsOf(array.shape()), false, array});
  };
  for (const DType dtype : allDTypes()) {
    if (dtype != DType::String) {
      const TensorType type{dtype, {7, 3}};
      std::string bytes(packedBytes(type), '\0');
      // Without its second highest bit a float is no NaN, whose payload would be lost.
      std::ranges::generate(bytes, [&] { return dice.between(0, 255) & (dtype == DType::Bool ? 1 : 0xbf); });
      // The name of a type needs quotes.
      store(std::string(toString(dtype)),
            bitWidth(dtype) < 8 ? unpackBits(type, bytes) : Array::borrow(type, bytes.data()).clone());
    }
  }
  store("a/b:0", Array::of<float>({6}, {-0.0F, 1e-45F, 1e-40F, 3.4028235e38F, -INFINITY, NAN}));
  store("1st", Array::of<double>({}, {5e-324}));
  store("say \"\\", textArray({2}, Strings{"", "a\"\\\n#"}));
  store("none", Array::zeros({DType::Int64, {0}}));

  const Model model = Model::parse(printModel(plain));
  REQUIRE_FALSE(model.contents().defect);
  for (const SourceValue& value : plain.values) {
    CAPTURE(value.name);
    CHECK(model.findValue(value.name)->initializer == value.initializer);
  }
}

TEST_CASE("A model's spelling survives editing and printing") {
  const std::string text = R"(<ir_version: 8, opset_import: ["" : 15, "my.ops" : 2]>
g (float[batch,?,3] x, bool c, optional(seq(int8[])) s, float w) => (y, float[2] z)
<float w = {0.1}>
{
  ["first one"] a, "", b = my.ops.Thing <alpha = 1.0, gains = [0.1, 1e+20], none: ints = [], words = ["x"]> (x, "", w)
  e = Optional <type = float[2]> ()
  z = Constant <value = float[2] {0.33333334, 2.0}> ()
  y = Loop <body = g (int64 i, go, v) => (go, u) {
    u = Add (v, a)
  }> ("", c, b)
})";
  CHECK(printModel(plainFormOf(Model::build(plainFormOf(Model::parse(text))))) == text);
}

} // namespace graphspec::test
