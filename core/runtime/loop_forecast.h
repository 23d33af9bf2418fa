#pragma once

#include <cstdint>

#include "core/runtime/executable.h"

namespace berth {

// The least that a program holds while one of its loops ends, with all that its iterations have put
// into lists. It follows the counters that the host computes from constants, and counts nothing
// that depends on other values. 0 if no such loop keeps anything.
int64_t BytesAtEndOfLoops(const Executable& executable);

}  // namespace berth
