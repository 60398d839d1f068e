#pragma once

#include "runner/check/check.hpp"
#include "runner/spec/spec.hpp"

#include <memory>

namespace graphspec::runner {

/// Rejects the parts of a spec that cannot affect a verdict in any case of its matrix: unread axes, unread
/// annotations, and expectations that cannot fail.
///
/// It reads other cases only for a part that has no effect in the given case, and reads each at most once.
/// The result depends on the whole matrix, and never on which cases were checked before.
class VacuityChecker {
public:
  explicit VacuityChecker(const Spec& spec);
  VacuityChecker(const VacuityChecker&) = delete;
  VacuityChecker& operator=(const VacuityChecker&) = delete;
  ~VacuityChecker();

  /// Throws a `SpecError` for a vacuous part of `testCase`, which is a case of the spec.
  void checkCase(const Case& testCase, const Expectations& expectations);

private:
  class MatrixScan;

  void loadWrittenSpec();
  void checkAnnotations(const Case& testCase);
  void checkExpectations(const Case& testCase, const Expectations& expectations);

  const Spec& spec_;
  std::unique_ptr<MatrixScan> scan_;
  /// The spec without `--set`, and its scan. Null if there is no `--set`, or if the spec is invalid without
  /// it.
  std::unique_ptr<Spec> writtenSpec_;
  std::unique_ptr<MatrixScan> writtenScan_;
};

} // namespace graphspec::runner
