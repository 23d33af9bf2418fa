#include <unistd.h>

#include <string>

#include "client/cli/commands.h"
#include "client/cli/output.h"
#include "client/files/file.h"
#include "client/memory_view/report_output.h"
#include "core/base/status.h"
#include "core/base/unicode.h"
#include "core/reports/log/explain.h"

namespace berth {
namespace {

// The log's own words are ASCII, so this makes them readable in UTF-16 that has no byte order mark,
// as when one shell appends to what another wrote.
std::string WithoutNuls(std::string text) {
  std::erase(text, '\0');
  return text;
}

class ExplainCommand : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Add("FILE", "", path_, "Text that holds the log, or - for the standard input");
    output_.Declare(flags);
  }

  absl::StatusOr<ExitCode> Run(bool json) override {
    if (path_ == "-" && isatty(STDIN_FILENO) != 0) PrintNote("Paste the log, then press Ctrl-D.");
    BERTH_ASSIGN_OR_RETURN(const std::string bytes, ReadFile(path_));
    const absl::StatusOr<v1::MemoryReport> report =
        ExplainAllocatorLog(WithoutNuls(DecodeText(bytes)));
    if (!report.ok()) return About(path_ == "-" ? "the standard input" : path_, report.status());
    BERTH_RETURN_IF_ERROR(output_.Show(*report, json));
    return ExitCode::kOk;
  }

 private:
  std::string path_ = "-";
  ReportOutput output_;
};

}  // namespace

std::unique_ptr<Command> MakeExplainCommand() { return std::make_unique<ExplainCommand>(); }

}  // namespace berth
