#include "client/memory_view/report_output.h"

#include "absl/strings/strip.h"
#include "client/cli/output.h"
#include "client/files/file.h"
#include "client/memory_view/report_text.h"
#include "core/base/status.h"
#include "core/reports/page/page.h"

namespace berth {

void ReportOutput::Declare(Flags& flags) {
  flags.Add("--html", "FILE", html_path_, "Also draw the memory as one self-contained web page");
}

absl::Status ReportOutput::WritePage(const v1::MemoryReport& report) const {
  if (html_path_.empty()) return absl::OkStatus();
  return WriteFile(html_path_, absl::Cord(MemoryPage(report)));
}

absl::Status ReportOutput::Show(const v1::MemoryReport& report, bool json) const {
  BERTH_RETURN_IF_ERROR(WritePage(report));
  const std::string text = json ? ToJson(report) : FormatReport(report, UsesColour(stdout));
  PrintLine(absl::StripSuffix(text, "\n"));
  return absl::OkStatus();
}

}  // namespace berth
