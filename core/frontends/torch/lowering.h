#pragma once

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "core/base/cancellation.h"
#include "core/frontends/torch/recording.h"
#include "core/ir/module.h"

namespace berth {

// How a run meets the module of a recording.
struct RecordingPorts {
  // By slot: the variable that holds its storage during a run. Null if the module does not use it.
  std::vector<std::shared_ptr<Variable>> variables;

  // The parameters are the reals, the integers, and a key for each of these (seed, offset) places.
  std::vector<std::pair<int32_t, int32_t>> random_keys;

  // The op that has last refused a value, in lowering or in a run.
  std::shared_ptr<int32_t> failed_op = std::make_shared<int32_t>(-1);
};

// The module for the first `op_count` ops. It writes no variable before its last check has passed.
absl::StatusOr<Module> LowerRecording(const CheckedRecording& recording, int32_t op_count,
                                      const Cancellation& cancellation, RecordingPorts& ports);

}  // namespace berth
