#include "core/frontends/tensorflow/check/check_step.h"

#include <algorithm>
#include <iterator>

#include "core/frontends/tensorflow/check/checks.h"

namespace berth {

std::vector<Diagnosis> CheckStep(const StepToCheck& step) {
  std::vector<Diagnosis> faults;
  for (const auto check : {CheckOps, CheckFeeds, CheckInitialization, CheckTablesAndIterators}) {
    std::ranges::move(check(step), std::back_inserter(faults));
  }
  return faults;
}

std::vector<Diagnosis> WithFurtherFaults(std::vector<Diagnosis> faults,
                                         const absl::Status& failure) {
  using enum Diagnosis::Kind;
  const auto has = [&](Diagnosis::Kind kind) {
    return std::ranges::count(faults, kind, &Diagnosis::kind) > 0;
  };
  // After a bad feed, what the compiler finds is mostly its echo.
  if (has(kBadFeed)) return faults;
  const bool has_uninitialized = has(kUninitialized);
  const bool has_unsupported = has(kUnsupportedOp);
  for (Diagnosis& further : AttachedDiagnoses(failure)) {
    const bool repeats =
        further.kind == kMissingFeed || (further.kind == kUnsupportedOp && has_unsupported) ||
        (further.code == absl::StatusCode::kFailedPrecondition && has_uninitialized);
    if (!repeats) faults.push_back(std::move(further));
  }
  return faults;
}

}  // namespace berth
