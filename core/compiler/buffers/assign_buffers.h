#pragma once

#include "core/ir/module.h"
#include "core/program/program.h"

namespace berth {

// Gives each value a place in a buffer, and turns operations into instructions over those. This
// alone decides what aliases, works in place or is copied. Unless `shares`, every value that is
// computed or read has a buffer of its own. REQUIRES: the module passes Verify.
Program AssignBuffers(Module module, bool shares);

}  // namespace berth
