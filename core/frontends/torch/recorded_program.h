#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "core/base/host_budget.h"
#include "core/frontends/torch/lowering.h"
#include "core/frontends/torch/recording.h"
#include "core/frontends/torch/storages.h"
#include "core/runtime/lighter_variant.h"
#include "core/runtime/step_context.h"

namespace berth {

// A recording, compiled when it first runs, that runs on any storages of the right sizes.
class RecordedProgram {
 public:
  static absl::StatusOr<std::unique_ptr<RecordedProgram>> Define(v1::Recording recording);

  const v1::Recording& proto() const { return recording_->proto(); }

  // tensors.proto says what a failure leaves.
  absl::Status Run(const v1::TensorCommand::Run& run, TensorStorages& storages,
                   StepContext& context);

 private:
  class Attempt;

  struct Compiled {
    RecordingPorts ports;
    std::shared_ptr<const Executable> executable;
    mutable LighterVariant<Compiled> lighter;
  };

  std::shared_ptr<const CheckedRecording> recording_;
  std::shared_ptr<const Compiled> whole_;
  HostCharge charge_{"a recorded program", "Read a value now and then, to make steps shorter."};
};

}  // namespace berth
