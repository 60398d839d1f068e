#include "runner/fuzz/generator.hpp"
#include "runner/fuzz/screen.hpp"
#include "runner/gradients/finite_differences.hpp"
#include "runner/gradients/gradient_check.hpp"
#include "runner/tests/workspace.hpp"

#include <catch2/catch_test_macros.hpp>
#include <fmt/format.h>

#include <cmath>

namespace graphspec::runner {
namespace {

DerivativeCheck::Result checkSlope(const std::function<double(double)>& evaluate, double point,
                                   double derivative) {
  const double value = evaluate(point);
  const ScalarFunction function{
      .evaluate = evaluate, .point = point, .value = value, .roundingError = 4e-16 * std::abs(value)};
  return checkDerivative(function, derivative, 1e-4, 0).result;
}

} // namespace

TEST_CASE("a central difference allows for its own rounding and truncation error, and no more") {
  using enum DerivativeCheck::Result;
  const auto addLargeOffset = [](double x) { return 1e6 + x * x; };
  CHECK(checkSlope(addLargeOffset, 1e-3, 2e-3) == Agrees);
  CHECK(checkSlope(addLargeOffset, 1e-3, 2.02e-3) == Differs);
  const auto takeLogarithm = [](double x) { return std::log(x); };
  CHECK(checkSlope(takeLogarithm, 1e-9, 1e9) == Agrees);
  CHECK(checkSlope(takeLogarithm, 1e-9, 1.001e9) == Differs);
  CHECK(checkSlope(takeLogarithm, -1, -1) == NotFinite);
  const auto applyRelu = [](double x) { return std::max(x, 0.0); };
  CHECK(checkSlope(applyRelu, 1e-9, 1) == Agrees);
  CHECK(checkSlope(applyRelu, 0, 0) == BetweenSlopes);
  CHECK(checkSlope(applyRelu, 0, 1.01) == Differs);
  CHECK(checkSlope(applyRelu, 0, NAN) == Differs);
}

TEST_CASE("the gradient check finds no error in random training cases") {
  const fuzz::Generator generator({});
  int passedCount = 0;
  for (uint64_t index = 0; index < 120; ++index) {
    const Reproducer generated = generator.generate(4, index);
    const Case testCase = generated.toSubject().testCase;
    if (!testCase.config.training || fuzz::screen(generated) != fuzz::Screening::Passed) {
      continue;
    }
    const Strings failures = checkGradients(testCase, testCase.makeInputs(), {});
    passedCount += failures.empty() ? 1 : 0;
    for (const std::string& failure : failures) {
      INFO(index << ": " << failure << "\n" << generated.toSpec(""));
      CHECK(failure.contains("be checked"));
    }
  }
  CHECK(passedCount > 8);
}

TEST_CASE("gradients = true detects a gradient that a late pass corrupts, whatever the optimizer hides") {
  const Workspace workspace;
  workspace.write("s.toml", R"toml(
reference = false
model.text = "g ({{ type }}[4] x, {{ type }}[4] w) => (loss) { a = Mul (x, w)  b = Sin (a)  loss = ReduceSum (b) }"
weights.w = "random"
training = { loss = "loss", optimizer = "{{ row.optimizer }}" }
expect.gradients = true
[matrix]
type = ["float", "float16"]
row = [
  { id = "sgd", optimizer = { learning_rate = 1e-12 } },
  { id = "adam", optimizer = { type = "adam" } },
  { id = "clipped", optimizer = { momentum = 0.9, max_grad_norm = 1e-3 } },
]
)toml");
  workspace.expect("graphspec_faulty test s.toml", 0, "6 passed");
  for (const auto& [pass, expectedOutput] :
       {std::pair("scale_gradients", "in the compiled program, the gradient of 'w' differs"),
        std::pair("negate_gradients", "in the compiled program, the gradient of 'w' differs"),
        std::pair("scale_update_gradients", "'w/Mean' differs|'w/Velocity' differs"),
        std::pair("skew_update_gradients", "'w/Mean' differs|'w/Velocity' differs")}) {
    workspace.expect(fmt::format("graphspec_faulty test s.toml --set options.{}=true", pass), 1,
                     fmt::format("0 passed|6 failed|{}", expectedOutput));
  }
}

} // namespace graphspec::runner
