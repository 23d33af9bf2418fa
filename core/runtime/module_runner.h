#pragma once

#include "core/compiler/compiler.h"
#include "core/device/cpu/cpu_device.h"
#include "core/runtime/admission.h"
#include "core/runtime/executor.h"
#include "core/runtime/step_context.h"

namespace berth {

// The least of a front end, for tests: compiles modules, and runs them on the CPU.
class ModuleRunner {
 public:
  // Gives the results, which must be on the host. `spills` is that of Execute.
  absl::StatusOr<std::vector<Datum>> Run(Module module, std::vector<Datum> values = {},
                                         const CompilerOptions& options = {}, bool spills = false) {
    BERTH_ASSIGN_OR_RETURN(Program program, Compile(std::move(module), options));
    BERTH_ASSIGN_OR_RETURN(const auto executable,
                           Executable::Link(std::move(program), std::make_shared<Lines>(), values,
                                            *machine_, state_.owner()));
    const Cancellation never;
    const SessionOptions defaults;
    StringPool strings;
    StepContext::Shared shared{state_, defaults, never, &strings, {state_, nullptr}};
    StepContext context(shared, strings, nullptr);
    BERTH_RETURN_IF_ERROR(context.AcquireTurn());
    const Admission admission(*executable, machine_->heap(), context.owner(),
                              /*before_initialization=*/false, /*is_partial=*/false);
    if (admission.fit() == Admission::Fit::kNot) return admission.Refuse({});
    BERTH_ASSIGN_OR_RETURN(const bool has_run,
                           Execute(*executable, context, spills, values, nullptr));
    if (!has_run) return FailedPrecondition("a variable does not have its shape");
    return values;
  }

 private:
  class Lines : public Origins {
    Diagnosis::Node NodeOf(int32_t origin) const override {
      return {absl::StrCat("line ", origin)};
    }
    std::vector<std::string> InputsOf(int32_t) const override { return {}; }
    bool IsBackward(int32_t) const override { return false; }
  };

  const std::unique_ptr<Machine> machine_ =
      Machine::Create(CreateCpuDevice(1).value(), {.memory_limit_bytes = 64 << 20}).value();
  SessionState state_{*machine_, std::make_shared<Account>("", Account::Terms{}), "", "a test"};
};

}  // namespace berth
