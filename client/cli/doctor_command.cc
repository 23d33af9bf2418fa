#include <algorithm>
#include <string>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "client/cli/commands.h"
#include "client/cli/output.h"
#include "client/doctor/findings.h"
#include "core/base/status.h"
#include "core/base/utf8.h"
#include "core/base/version.h"
#include "server/open_device.h"

namespace berth {
namespace {

using enum Finding::Level;

const char* NameOf(Finding::Level level) {
  return level == kOk ? "ok" : level == kWarning ? "warning" : "error";
}

bool HasError(const Findings& findings) {
  return std::ranges::count(findings, kError, &Finding::level) > 0;
}

void AppendText(std::string* text, const Finding& finding) {
  absl::StrAppendFormat(text, "%-9s%-15s%s", NameOf(finding.level), finding.subject, finding.text);
  if (!finding.fix.empty()) absl::StrAppendFormat(text, "\n%-9s%-15s%s", "", "fix", finding.fix);
}

void AppendJson(std::string* json, const Finding& finding) {
  absl::StrAppendFormat(json, R"({"level":"%s","subject":%s,"text":%s,"fix":%s})",
                        NameOf(finding.level), JsonString(finding.subject),
                        JsonString(finding.text), JsonString(finding.fix));
}

class DoctorCommand : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Add("--device", "auto|cpu|cuda[:N]", device_,
              "What a server should use. Exits with 1 if that would not work; auto asks for the "
              "GPU on a machine that has one");
  }

  absl::StatusOr<ExitCode> Run(bool json) override {
    BERTH_ASSIGN_OR_RETURN(const Findings findings, Examine());
    const bool ready = !HasError(findings);
    PrintLine(json ? absl::StrFormat(R"({"ready":%v,"findings":[%s]})", ready,
                                     absl::StrJoin(findings, ",", AppendJson))
                   : Printable(absl::StrJoin(findings, "\n", AppendText)));
    return ready ? ExitCode::kOk : ExitCode::kFailed;
  }

 private:
  absl::StatusOr<Findings> Examine() const {
    BERTH_ASSIGN_OR_RETURN(const std::optional<int> ordinal, CardOf(device_));
    Findings findings = HostFindings();
    findings.insert(findings.begin(), {kOk, "version", absl::StrCat("berth ", kVersion)});
    std::string device = "cpu";
    if (ordinal) {
      const GpuReport gpu = GpuFindings(*ordinal);
      const bool wanted = gpu.has_card || device_ != "auto";
      if (wanted) device = absl::StrCat("cuda:", *ordinal);
      for (Finding finding : gpu.findings) {
        if (!wanted) finding.level = std::min(finding.level, kWarning);
        findings.push_back(std::move(finding));
      }
    }
    if (!HasError(findings)) {
      std::ranges::move(
          TrialStep(OpenDevice(device, {.self_test = CudaOptions::SelfTest::kAlways})),
          std::back_inserter(findings));
    }
    return findings;
  }

  std::string device_ = "auto";
};

}  // namespace

std::unique_ptr<Command> MakeDoctorCommand() { return std::make_unique<DoctorCommand>(); }

}  // namespace berth
