#include "runner/reference/rounding_noise.hpp"

#include "engine/session/session.hpp"
#include "engine/tensor/compare.hpp"

#include <catch2/catch_test_macros.hpp>

#include <limits>

namespace graphspec::runner {
namespace {

/// Returns the largest deviation of each element of y over 32 perturbed runs.
std::vector<double> measureDeviations(std::string_view body, const std::vector<float>& x) {
  const Model model = Model::parse(fmt::format("g (float[{}] x) => (y) {{ {} }}", x.size(), body));
  const NamedArrays inputs{{"x", Array::of({std::ssize(x)}, x)}};
  const std::vector<double> expected = Session::reference(model, {}).run(inputs).at("y").toDoubles();
  std::vector<double> deviations(expected.size());
  for (uint64_t runIndex = 0; runIndex < 32; ++runIndex) {
    RoundingNoise noise(runIndex, false, std::numeric_limits<int64_t>::max());
    const std::vector<double> perturbed =
        Session::reference(model, {}, &noise).run(inputs).at("y").toDoubles();
    for (size_t index = 0; index < expected.size(); ++index) {
      deviations[index] = std::max(deviations[index], computeDistance(perturbed[index], expected[index]));
    }
  }
  return deviations;
}

} // namespace

TEST_CASE("exact ops get no rounding noise, so a tie in the input stays a tie") {
  CHECK(measureDeviations("n = Neg (x)  y = Round (n)", {0.5, 1.5}) == std::vector<double>{0, 0});
  CHECK(measureDeviations("r = Relu (x)  y = ArgMax (r)", {2, 2}) == std::vector<double>{0});
}

TEST_CASE("a tie that arithmetic produced can go either way") {
  CHECK(measureDeviations("s = Sqrt (x)  y = ArgMax (s)", {2, 2}) == std::vector<double>{1});
}

TEST_CASE("each element's noise follows its own magnitude and conditioning") {
  const std::vector<double> squares = measureDeviations("y = Mul (x, x)", {1e6, 1e-6});
  CHECK((squares[0] > 1e5 && squares[0] < 1e7));
  CHECK((squares[1] > 1e-19 && squares[1] < 1e-17));
  CHECK(measureDeviations("y = ReduceSum (x)", {1e6, 1, -1e6})[0] > 0.1);
}

TEST_CASE("an op that is commonly decomposed has an absolute error") {
  CHECK(measureDeviations("y = Elu (x)", {-1e-6})[0] > 1e-7);
  CHECK(measureDeviations("y = Gelu (x)", {-1e-6})[0] < 1e-11);
}

TEST_CASE("only the elements that depend on an overflow are free") {
  const std::vector<double> deviations = measureDeviations("e = Exp (x)  y = Reciprocal (e)", {100, 1});
  CHECK(deviations[0] == std::numeric_limits<double>::infinity());
  CHECK(deviations[1] < 1e-6);
}

} // namespace graphspec::runner
