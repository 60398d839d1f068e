#include "engine/ops/elementwise.hpp"
#include "engine/passes/patterns/rewriter.hpp"
#include "extension.hpp"

namespace example {
namespace {

using namespace graphspec;

void fuseSquaredRelu(passes::Rewriter& rewriter, const Op& op) {
  const bool isProduct = op.is("Mul") && op.inputs[0] == op.inputs[1];
  const bool isPower = op.is("Pow") && rewriter.scalar(op.inputs[1]) == 2;
  // Null if anything else needs the Relu's output. `explain` then says what does.
  const Op* relu =
      isProduct || isPower ? rewriter.soleProducer(op.inputs[0], "Relu", isProduct ? 2 : 1) : nullptr;
  if (relu == nullptr) {
    return;
  }
  const TensorType& type = rewriter.typeOf(relu->inputs[0]);
  if (!isFloat(type.dtype) || rewriter.typeOf(op.outputs[0]) != type) {
    rewriter.refuse(op, "{} is no SquaredRelu, which takes floats and keeps their shape", op.name);
    return;
  }
  rewriter.apply(isProduct ? "squared_relu/product" : "squared_relu/power", op,
                 [&] { rewriter.redefine(op, "SquaredRelu", relu->inputs, {}); });
}

} // namespace

void addSquaredRelu(Registry& registry) {
  registry.addOp(ops::unary(
      {.name = "SquaredRelu", .domain = "com.example"}, [](auto x) { return x < 0 ? 0 : x * x; },
      [](const ops::Symbols& s) { return 2 * ops::call("Relu", s.x) * s.dy; }));
  registry.addPattern({.name = "squared_relu",
                       .help = "Fuse a Relu and its square into SquaredRelu.",
                       .rewrite = fuseSquaredRelu,
                       .rules = {{"squared_relu/product", "The square is a Mul."},
                                 {"squared_relu/power", "The square is a Pow."}}});
}

} // namespace example
