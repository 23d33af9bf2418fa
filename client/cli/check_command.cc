#include <string>
#include <vector>

#include "client/cli/commands.h"
#include "client/cli/output.h"
#include "client/cli/progress.h"
#include "client/cli/step_flags.h"
#include "client/files/feeds.h"
#include "client/memory_view/report_output.h"
#include "core/base/status.h"
#include "core/base/units.h"

namespace berth {
namespace {

std::string Verdict(const v1::CheckResponse& response) {
  return absl::StrCat(
      response.peak_is_lower_bound()
          ? "The step passes every check that needs no run, but may still not fit. It needs "
          : "The step passes every check. It needs ",
      response.peak_is_lower_bound() ? "at least " : "", FormatExactBytes(response.peak_bytes()),
      " at its peak; the limit is ", FormatExactBytes(response.memory().limit_bytes()), ".",
      response.peak_is_lower_bound() ? " Loops, or shapes that depend on values, may need more."
                                     : "");
}

class CheckCommand : public Command {
 public:
  // The plan is the same on every device. A step that has to spill does not count as fitting.
  CheckCommand() {
    flags_.engine.device = "cpu";
    flags_.engine.options.host_memory_limit_bytes = 0;
  }

  void Declare(Flags& flags) override {
    flags_.Declare(flags);
    flags.Add("--shape", "NAME=D,D", shapes_, "Stands for a feed of this shape");
    flags.AddSwitch("--plan", plan_, "Print the compiled program");
    output_.Declare(flags);
  }

  absl::StatusOr<ExitCode> Run(bool json) override {
    const Progress progress("checking " + flags_.graph);
    BERTH_ASSIGN_OR_RETURN(const Model model, flags_.ReadModel());
    CheckedStep checked = {.step = {}, .assume_initialized = true, .include_program = plan_};
    BERTH_ASSIGN_OR_RETURN(checked.step, flags_.ReadStep(model));
    for (const std::string& shape : shapes_) {
      BERTH_ASSIGN_OR_RETURN(checked.shapes.emplace_back(), ReadShape(shape, model));
    }
    return flags_.WithSession(model, [&](const RemoteSession& session) -> absl::StatusOr<ExitCode> {
      BERTH_ASSIGN_OR_RETURN(const v1::CheckResponse response, session.Check(checked));
      if (response.failure().has_memory()) {
        BERTH_RETURN_IF_ERROR(output_.WritePage(response.failure().memory()));
      } else if (!response.has_failure()) {
        BERTH_RETURN_IF_ERROR(output_.WritePage(response.memory()));
      }
      return Report(response, json);
    });
  }

 private:
  ExitCode Report(const v1::CheckResponse& response, bool json) const {
    if (response.has_failure()) return ReportFailure(response.failure(), json);
    if (json) {
      PrintLine(ToJson(response));
      return ExitCode::kOk;
    }
    if (plan_) PrintLine(Printable(response.program()));
    for (const v1::Diagnosis& warning : response.warnings()) ReportWarning(warning, json);
    PrintLine(Verdict(response));
    return ExitCode::kOk;
  }

  StepFlags flags_;
  std::vector<std::string> shapes_;
  bool plan_ = false;
  ReportOutput output_;
};

}  // namespace

std::unique_ptr<Command> MakeCheckCommand() { return std::make_unique<CheckCommand>(); }

}  // namespace berth
