#pragma once

#include <vector>

#include "core/device/conformance/conformance.h"

namespace berth::conformance {

std::vector<ConformanceCase> MapCases();
std::vector<ConformanceCase> ReduceCases();
std::vector<ConformanceCase> RowCases();
std::vector<ConformanceCase> MatMulCases();
std::vector<ConformanceCase> WindowCases();
std::vector<ConformanceCase> IndexingCases();
std::vector<ConformanceCase> RandomCases();
std::vector<ConformanceCase> FaultCases();

}  // namespace berth::conformance
