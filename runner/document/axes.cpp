#include "runner/document/axes.hpp"

#include "runner/diagnostics/text.hpp"
#include "runner/document/keys.hpp"
#include "runner/document/limits.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <unordered_map>

namespace graphspec::runner {
namespace {

void checkCount(const Span& span, size_t count) {
  if (count > limits::combinations) {
    invalid(span, "this gives more than {} combinations", limits::combinations);
  }
}

struct AxisItems {
  List list;
  std::optional<size_t> range;
};

void readRange(const Entry& entry, AxisItems& items) {
  items.range = static_cast<size_t>(entry.value.integerFrom(0));
  checkCount(entry.span(), *items.range);
}

void readPermutations(const Entry& entry, AxisItems& items) {
  const List& things = entry.value.list();
  for (size_t count = 1, factor = 1; factor <= things.size(); ++factor) {
    checkCount(entry.span(), count *= factor);
  }
  std::vector<size_t> order(things.size());
  std::ranges::iota(order, 0);
  for (bool more = true; more; more = std::ranges::next_permutation(order).found) {
    auto permuted =
        order | std::views::transform([&](size_t index) { return things[index]; }) | std::ranges::to<List>();
    items.list.emplace_back(std::move(permuted), entry.value.span);
  }
}

const Keys<AxisItems> axisKeys{
    "axis key",
    {{"range", form::natural, "The integers from 0 up to, but not including, this one.", readRange},
     {"permutations", form::list<form::anything>, "Every order of this list.", readPermutations}}};

AxisItems itemsOf(const Value& axis) {
  if (axis.isList()) {
    return {.list = axis.list()};
  }
  if (!axis.isTable() || axis.table().size() != 1) {
    axis.refuse("an axis: a list, { range = N } or { permutations = [...] }");
  }
  AxisItems items;
  axisKeys.read(axis, items);
  return items;
}

std::string labelOf(const Value& item, size_t position) {
  if (item.isTable()) {
    const Value* id = item.find("id");
    return id == nullptr ? fmt::to_string(position) : labelOf(*id, position);
  }
  if (!item.isList()) {
    return onOneLine(item.text());
  }
  std::string label = item.list().empty() ? "none" : "";
  for (size_t index = 0; index < item.list().size(); ++index) {
    label += (index == 0 ? "" : "-") + labelOf(item.list()[index], index);
  }
  return label;
}

std::vector<std::string> labelsOf(const List& items) {
  std::vector<std::string> labels;
  std::unordered_map<std::string, size_t> uses;
  for (const Value& item : items) {
    const std::string plain = labelOf(item, labels.size());
    std::string label = plain;
    while (uses[label]++ > 0) {
      if (const Value* id = item.isTable() ? item.find("id") : nullptr) {
        invalid(id->span, "two items have the id '{}'", plain);
      }
      label = fmt::format("{}~{}", plain, label == plain ? uses[plain] : ++uses[plain]);
    }
    labels.push_back(std::move(label));
  }
  return labels;
}

} // namespace

Form axesForm() { return form::tableOf(form::list<form::anything>() | axisKeys.form()); }

Combinations::Choices Combinations::choicesOf(const Value& axis) {
  auto [list, range] = itemsOf(axis);
  std::vector<std::string> labels = labelsOf(list);
  return {.count = range.value_or(list.size()),
          .span = range ? axis.table().front().value.span : axis.span,
          .items = std::move(list),
          .labels = std::move(labels)};
}

Combinations::Combinations(const Value& axes, Scope outer, const Renderer& renderer)
    : outer_(std::move(outer)) {
  for (const Entry& entry : axes.table()) {
    Axis axis{.entry = entry};
    size_t extended = 0;
    if (hasTemplates(entry.value)) {
      for (size_t earlier = 0; earlier < size_; ++earlier) {
        Choices& choices =
            axis.choices.emplace_back(choicesOf(renderer.render(entry.value, (*this)[earlier].scope)));
        choices.start = extended;
        checkCount(entry.span(), extended += choices.count);
      }
    } else {
      extended = size_ * axis.choices.emplace_back(choicesOf(entry.value)).count;
      checkCount(entry.span(), extended);
    }
    axes_.push_back(std::move(axis));
    size_ = extended;
    if (size_ > 0) {
      // Refuses a name that is taken.
      std::ignore = (*this)[0];
    }
  }
}

Combination Combinations::over(size_t count, size_t index) const {
  if (count == 0) {
    return {.scope = outer_};
  }
  const auto& [entry, all] = axes_[count - 1];
  const auto choices = std::ranges::upper_bound(all, index, {}, &Choices::start) - 1;
  const size_t choice = (index - choices->start) % choices->count;
  Combination result =
      over(count - 1, all.size() == 1 ? index / choices->count : static_cast<size_t>(choices - all.begin()));
  const bool isRange = choices->items.empty();
  result.scope = result.scope.with(entry, isRange ? Value(static_cast<int64_t>(choice), choices->span)
                                                  : choices->items[choice]);
  result.label.append(count == 1 ? "" : ",").append(entry.key).append("=");
  result.label += isRange ? fmt::to_string(choice) : choices->labels[choice];
  return result;
}

} // namespace graphspec::runner
