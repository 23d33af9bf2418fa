#pragma once

#include "client/doctor/findings.h"
#include "core/device/plugin_file.h"

namespace berth {

// The oldest compute capabilities, as in Driver::Card, that CUDA 12 and CUDA 13 builds run on.
inline constexpr int kPascal = 60;
inline constexpr int kTuring = 75;

// The major version of CUDA that the plug-in was built for, or 0 if it links no CUDA runtime.
int CudaMajorOf(const CudaPlugin& plugin);

// The plug-in and its libraries, for a card of `architecture`, which is 0 if there is none.
Findings LibraryFindings(const CudaPlugin& plugin, int architecture);

}  // namespace berth
