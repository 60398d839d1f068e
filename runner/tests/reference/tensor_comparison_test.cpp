#include "runner/reference/tensor_comparison.hpp"

#include <catch2/catch_test_macros.hpp>

#include <cmath>

namespace graphspec::runner {
namespace {

template <typename T = float> Array makePair(T first, T second) { return Array::of<T>({2}, {first, second}); }

} // namespace

TEST_CASE("a large element does not hide an error in a small one") {
  CHECK(TensorComparison(makePair(1e9F + 64, 1e-3F), makePair(1e9F, 1e-3F), {}).passes());
  const TensorComparison comparison(makePair(1e9F, 1.0001e-3F), makePair(1e9F, 1e-3F), {});
  REQUIRE_FALSE(comparison.passes());
  CHECK(comparison.describeFailure() == "1 of 2 elements differ; the worst is at [1]: expected 0.001, found "
                                        "0.0010001 (error 1e-07, allowed 4.77e-10)");
}

TEST_CASE("an element passes within four times its own largest deviation") {
  const Array expected = makePair(0.F, 0.F);
  TensorComparison comparison(makePair(1.F, 1.F), expected, {});
  comparison.addPerturbedRun(expected, makePair(100.F, 0.24F));
  CHECK_FALSE(comparison.passes());
  comparison.addPerturbedRun(expected, makePair(0.F, -0.25F));
  CHECK(comparison.passes());
}

TEST_CASE("a few elements may jump as others did in single perturbed runs") {
  const auto makeSteps = [](int64_t first, int64_t count, float step) {
    std::vector<float> values(100);
    std::fill_n(values.begin() + first, count, step);
    return Array::of({100}, values);
  };
  const auto passesWith = [&](int64_t count, float step) {
    const Array expected = makeSteps(0, 0, 0);
    TensorComparison comparison(makeSteps(50, count, step), expected, {});
    for (int64_t run = 0; run < 8; ++run) {
      comparison.addPerturbedRun(expected, makeSteps(2 * run, 2, 1));
    }
    return comparison.passes();
  };
  CHECK(passesWith(8, 1));
  CHECK_FALSE(passesWith(9, 1));
  CHECK_FALSE(passesWith(1, 5));
}

TEST_CASE("integers that doubles cannot tell apart differ") {
  constexpr int64_t large = int64_t{1} << 60;
  CHECK_FALSE(TensorComparison(makePair(large, large + 1), makePair(large, large), {}).passes());
}

TEST_CASE("an expected NaN must be matched, unless the rules ignore it") {
  const Array expected = makePair(std::nanf(""), 1.F);
  CHECK_FALSE(TensorComparison(makePair(0.F, 1.F), expected, {}).passes());
  CHECK(TensorComparison(makePair(0.F, 1.F), expected, {.ignoresNonFinite = true}).passes());
  CHECK_FALSE(TensorComparison(expected, makePair(0.F, 1.F), {.ignoresNonFinite = true}).passes());
}

TEST_CASE("a trained weight's error is measured against its change") {
  const Array initial = makePair(0.5F, 0.5F).cast(DType::Float16);
  const Array trained = makePair(0.5F, 0.499F).cast(DType::Float16);
  CHECK(TensorComparison(initial, trained, {}).passes());
  CHECK_FALSE(TensorComparison(initial, trained, {.initialValue = initial, .updateCount = 1}).passes());
}

} // namespace graphspec::runner
