#include "core/device/conformance/conformance.h"

#include "core/device/conformance/cases.h"

namespace berth {

std::vector<ConformanceCase> ConformanceCases() {
  using namespace conformance;  // NOLINT(google-build-namespaces)
  std::vector<ConformanceCase> all;
  for (const auto list : {MapCases, ReduceCases, RowCases, MatMulCases, WindowCases, IndexingCases,
                          RandomCases, FaultCases}) {
    for (const ConformanceCase& next : list()) all.push_back(next);
  }
  return all;
}

}  // namespace berth
