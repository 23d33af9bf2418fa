#pragma once

#include <vector>

#include "core/compiler/dataflow.h"
#include "core/ir/module.h"

namespace berth {

// An operand that would be copied somewhere, and that may be computed there in the first place:
// into a variable, a region's argument, a part of a larger tensor, or the result of a Choice.
struct Destination {
  int at = -1;  // -1 if there is none.
  int operand = 0;

  bool operator==(const Destination&) const = default;
};

// By value. No effect, failure or path could tell that the copy had been made early, where the
// value is defined. Whether the place is free by then is for the caller to see.
std::vector<Destination> FindDestinations(const Module& module, const Dataflow& dataflow);

}  // namespace berth
