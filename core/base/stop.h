#pragma once

#include <functional>

namespace berth {

// Polled between the steps of a long computation. Once it is true it stays so, the computation ends
// early, and its results mean nothing.
using Stop = std::function<bool()>;

}  // namespace berth
