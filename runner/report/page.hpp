#pragma once

#include <string>
#include <string_view>

namespace graphspec::runner {

/// The whole HTML file, which shows this JSON: a run's `{results, pictures, budget}`, or one model's
/// `{model, pictures}`. The files under page/ are its source.
[[nodiscard]] std::string htmlPage(std::string_view data);

/// The page of one model's pictures.
[[nodiscard]] std::string htmlPageOfModel(std::string_view name, std::string_view pictures);

} // namespace graphspec::runner
