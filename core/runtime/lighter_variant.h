#pragma once

#include <memory>

#include "absl/functional/function_ref.h"
#include "core/runtime/admission.h"

namespace berth {

// For a program that does not fit at once: one that recomputes, and does. `Compiled` is a front
// end's, and has an `executable`. Only the holder of the device turn looks at it.
template <typename Compiled>
class LighterVariant {
 public:
  using Pointer = std::shared_ptr<const Compiled>;

  // `usual` if that fits, or if no variant does. Takes the turn, and lets go of it to compile.
  absl::StatusOr<Pointer> Choose(
      Pointer usual, StepContext& context, bool before_initialization,
      absl::FunctionRef<absl::StatusOr<Pointer>(int64_t budget_bytes)> compile) {
    const auto admission = [&](const Pointer& compiled) {
      return Admission(*compiled->executable, context.machine().heap(), context.owner(),
                       before_initialization, false);
    };
    const auto fits = [&](const Pointer& compiled) {
      return admission(compiled).fit() == Admission::Fit::kAtOnce;
    };
    BERTH_RETURN_IF_ERROR(context.AcquireTurn());
    if (fits(usual)) return usual;
    if (lighter_ != nullptr && fits(lighter_)) return lighter_;
    const int64_t room = admission(usual).RoomBytes();
    if (room == 0 || room <= hopeless_room_ + hopeless_room_ / 8) return usual;
    // The plan has gaps and workspaces that the budget does not count.
    int64_t budget = room - room / 32;
    for (int tries = 0; tries < kMostTries && budget > 0; ++tries) {
      context.turn().Release(StepTurn::Reach::kDeviceAndVariables);
      const absl::StatusOr<Pointer> compiled = compile(budget);
      BERTH_RETURN_IF_ERROR(context.AcquireTurn());
      if (!compiled.ok()) break;
      const Executable& executable = *(*compiled)->executable;
      if (executable.program().recomputation.extra_work > kMostExtraWork) break;
      if (fits(*compiled)) return lighter_ = *compiled;
      budget -= std::max(executable.footprint().planned_bytes - room, int64_t{0}) + room / 32;
    }
    hopeless_room_ = room;
    return usual;
  }

 private:
  static constexpr int kMostTries = 5;
  static constexpr double kMostExtraWork = 0.6;

  Pointer lighter_;
  int64_t hopeless_room_ = 0;
};

}  // namespace berth
