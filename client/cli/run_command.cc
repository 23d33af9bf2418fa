#include <algorithm>
#include <string>
#include <vector>

#include "client/cli/commands.h"
#include "client/cli/fetch_output.h"
#include "client/cli/output.h"
#include "client/cli/progress.h"
#include "client/cli/step_flags.h"
#include "core/base/status.h"

namespace berth {
namespace {

constexpr int kReportsByDefault = 10;

class RunCommand : public Command {
 public:
  void Declare(Flags& flags) override {
    flags_.Declare(flags);
    flags_.engine.DeclareDevice(flags);
    flags.AddSwitch("--init", initialize_, "Initialize the variables first");
    flags.Add("--restore", "CKPT", checkpoint_,
              "Restore the variables first, from a checkpoint's prefix or directory");
    flags.AddCount("--steps", steps_, "Run the step this many times");
    flags.AddCount("--every", every_, "Print every Nth step (default: a tenth of --steps)");
    flags.Add("--out", "DIR", out_, "Write the last step's fetches there, as NAME.npy");
  }

  absl::StatusOr<ExitCode> Run(bool json) override {
    json_ = json;
    Progress progress("reading " + flags_.graph);
    BERTH_ASSIGN_OR_RETURN(Model model, flags_.ReadModel());
    BERTH_ASSIGN_OR_RETURN(const Step step, flags_.ReadStep(model));
    BERTH_ASSIGN_OR_RETURN(const auto set_up, model.SetUpSteps(initialize_, checkpoint_));
    return flags_.WithSession(model, [&](const RemoteSession& session) -> absl::StatusOr<ExitCode> {
      progress.Set("setting up the variables");
      for (const Step& each : set_up) {
        if (const auto done = session.Run(each); !done.ok()) return Fail(done.status());
      }
      progress.Set("running");
      const auto fetches = session.Run(step, Options(progress));
      if (!fetches.ok()) return Fail(fetches.status());
      if (!out_.empty()) BERTH_RETURN_IF_ERROR(SaveFetches(flags_.fetches, *fetches, out_));
      return ExitCode::kOk;
    });
  }

 private:
  RunOptions Options(Progress& progress) const {
    const auto print = [this, &progress](const StepOutput& step) {
      PrintLine(json_ ? StepAsJson(flags_.fetches, step)
                      : Printable(StepAsText(flags_.fetches, step, steps_ > 1)));
      progress.Set(absl::StrCat("past step ", step.report.number(), " of ", steps_));
      return true;
    };
    return {.step_count = steps_,
            .report_every = every_ > 0 ? every_ : std::max<int64_t>(steps_ / kReportsByDefault, 1),
            .on_step = print,
            .on_warning = [this](const v1::Diagnosis& warning) { ReportWarning(warning, json_); }};
  }

  absl::StatusOr<ExitCode> Fail(const absl::Status& error) const {
    std::optional<v1::Failure> failure = FailureOf(error);
    if (!failure) return error;
    const bool uninitialized = std::ranges::count(
        failure->diagnoses(), v1::Diagnosis::UNINITIALIZED, &v1::Diagnosis::kind);
    if (uninitialized && !initialize_) {
      *failure->mutable_message() += "\nWith berth run, pass --init or --restore CKPT.";
    }
    return ReportFailure(*failure, json_);
  }

  StepFlags flags_;
  bool initialize_ = false;
  std::string checkpoint_;
  int64_t steps_ = 1;
  int64_t every_ = 0;
  std::string out_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeRunCommand() { return std::make_unique<RunCommand>(); }

}  // namespace berth
