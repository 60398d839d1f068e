#include "runner/suite/batch_server.hpp"

#include "runner/suite/job.hpp"
#include "runner/workers/activity.hpp"
#include "runner/workers/bytes.hpp"

namespace graphspec::runner {
namespace {

class BatchServer {
public:
  explicit BatchServer(const SuiteSettings& settings) : settings_(settings) {}

  BatchResult serve(const std::vector<Errand>& errands) {
    const auto start = std::chrono::steady_clock::now();
    BatchResult batch;
    for (const Errand& errand : errands) {
      beginStep(batch.results.size());
      batch.results.push_back(carryOut(errand));
      batch.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
      if (batch.seconds > 2 * batchTime.count() || changesThePlan(batch.results.back())) {
        break;
      }
    }
    return batch;
  }

private:
  /// There is work for other workers now, or the errands that follow may not be wanted.
  [[nodiscard]] bool changesThePlan(const ErrandResult& result) const {
    if (result.outline) {
      return result.outline->cases + result.outline->switches > 1;
    }
    return result.invalid || (settings_.failFast && result.verdict->verdict == Verdict::Failed);
  }

  ErrandResult carryOut(const Errand& errand) {
    try {
      if (!job_ || job_->target() != errand.target) {
        job_.emplace(errand.target, settings_);
      }
      return job_->carryOut(errand);
    } catch (const SpecError& error) {
      return {.invalid = error.diagnostic};
    } catch (const std::bad_alloc&) {
      throw;
    } catch (const std::exception& error) {
      return {.invalid = Diagnostic(Span(), fmt::format("{}: {}", errand.target.path, error.what()))};
    }
  }

  const SuiteSettings& settings_;
  std::optional<Job> job_;
};

} // namespace

Serve batchServer(const SuiteSettings& settings) {
  return [server = std::make_shared<BatchServer>(settings)](std::string_view task) {
    return encode(server->serve(decode<std::vector<Errand>>(task)));
  };
}

} // namespace graphspec::runner
