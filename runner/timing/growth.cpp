#include "runner/timing/growth.hpp"

#include <array>
#include <charconv>
#include <cmath>
#include <ranges>

namespace graphspec::runner {
namespace {

/// Empty unless each case has a positive integer on this axis.
std::vector<SizedCase> sizesAlong(const std::string& axis, const Spec& spec, std::span<const size_t> cases) {
  const std::string key = fmt::format(",{}=", axis);
  std::vector<SizedCase> sized;
  for (const size_t index : cases) {
    std::string label = fmt::format(",{},", spec.label(index));
    const size_t start = label.find(key) + key.size();
    const size_t end = label.find(',', start);
    int64_t size = 0;
    if (std::from_chars(&label[start], &label[end], size).ptr != &label[end] || size < 1) {
      return {};
    }
    label.replace(start, end - start, "*");
    sized.push_back({Spec::labelled(spec.name(), label.substr(1, label.size() - 2)), size});
  }
  return sized;
}

struct Curve {
  benchmark::BigO order;
  double (*at)(double size);
};

constexpr auto curves = std::to_array<Curve>({
    {benchmark::o1, [](double) { return 1.0; }},
    {benchmark::oLogN, [](double size) { return std::log2(size); }},
    {benchmark::oN, [](double size) { return size; }},
    {benchmark::oNLogN, [](double size) { return size * std::log2(size); }},
    {benchmark::oNSquared, [](double size) { return size * size; }},
    {benchmark::oNCubed, [](double size) { return size * size * size; }},
});

Growth fitCurve(const Curve& curve, const std::map<int64_t, double>& seconds) {
  constexpr double shortestTime = 1e-9;
  double sum = 0;
  double squares = 0;
  for (const auto& [size, time] : seconds) {
    const double ratio = curve.at(static_cast<double>(size)) / std::max(time, shortestTime);
    sum += ratio;
    squares += ratio * ratio;
  }
  // This is the least mean of (coefficient * ratio - 1)^2.
  const double meanSquare = 1 - sum * sum / squares / static_cast<double>(seconds.size());
  return {.order = curve.order, .coefficient = sum / squares, .error = std::sqrt(std::max(meanSquare, 0.0))};
}

} // namespace

std::vector<SizedCase> findSizes(const Spec& spec, std::span<const size_t> cases) {
  const Value* matrix = spec.document().find("matrix");
  if (matrix == nullptr) {
    return {};
  }
  std::vector<SizedCase> best;
  std::pair<bool, int64_t> bestClaim;
  for (const Entry& axis : matrix->table()) {
    std::vector<SizedCase> sized = sizesAlong(axis.key, spec, cases);
    if (sized.empty()) {
      continue;
    }
    const auto [least, most] = std::ranges::minmax(sized, {}, &SizedCase::size);
    if (const std::pair claim(axis.key == "size", most.size); least.size < most.size && claim > bestClaim) {
      bestClaim = claim;
      best = std::move(sized);
    }
  }
  return best;
}

Growth fitGrowth(const std::map<int64_t, double>& seconds) {
  auto fits = curves | std::views::transform([&](const Curve& curve) { return fitCurve(curve, seconds); }) |
              std::ranges::to<std::vector>();
  return std::ranges::min(fits, {}, &Growth::error);
}

} // namespace graphspec::runner
