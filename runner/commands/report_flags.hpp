#pragma once

#include "runner/commands/command.hpp"
#include "runner/report/reports.hpp"

namespace graphspec::runner {

/// The flags that ask `test` for reports. Sets the defaults that the environment gives, too.
[[nodiscard]] std::vector<Flag> reportFlags(ReportSettings& settings);

/// With each path as `prepareOutputFile` gives it. Refuses two reports in one file.
[[nodiscard]] ReportSettings withPreparedFiles(ReportSettings settings);

} // namespace graphspec::runner
