#pragma once

#include <utility>
#include <vector>

#include "core/base/status.h"
#include "core/device/conformance/operands.h"
#include "core/device/device.h"

namespace berth::conformance {

// A float may differ from the reference's by epsilons * epsilon * (|reference| + magnitude), where
// epsilon is the spacing of its type at 1. Half types get at most one epsilon. Any NaN matches any
// other, and a value that would be subnormal in float32 or float64 may be zero.
struct Tolerance {
  double epsilons = 0;
  double magnitude = 0;
  bool signed_zeros = false;  // Whether -0 differs from 0.
};

// One launch of one kernel.
struct Trial {
  KernelSpec spec;

  // The contents of each input, then of as many outputs as have contents before the launch.
  std::vector<Fill> fills;

  Tolerance tolerance = {};

  // Pairs of an output and the input whose address it takes.
  std::vector<std::pair<int, int>> in_place = {};
};

// Runs the trial with aligned operands, and again with each aligned to its element size only.
// Outputs must match the reference and be the same in both runs. No other byte may change: not in
// the inputs, in the gaps of strided outputs, or around the outputs and the workspace.
absl::Status Check(Device& device, const Trial& trial);

}  // namespace berth::conformance
