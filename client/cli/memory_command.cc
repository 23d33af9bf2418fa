#include <string>

#include "client/cli/commands.h"
#include "client/cli/server_flags.h"
#include "client/memory_view/report_output.h"
#include "core/base/status.h"

namespace berth {
namespace {

class MemoryCommand : public Command {
 public:
  void Declare(Flags& flags) override {
    server_.Declare(flags, "The server to ask");
    output_.Declare(flags);
  }

  absl::StatusOr<ExitCode> Run(bool json) override {
    BERTH_ASSIGN_OR_RETURN(const Client client, server_.ConnectToOne());
    BERTH_ASSIGN_OR_RETURN(const v1::MemoryReport report, client.GetMemoryReport());
    BERTH_RETURN_IF_ERROR(output_.Show(report, json));
    return ExitCode::kOk;
  }

 private:
  ServerFlags server_ = {.address = kDefaultAddress};
  ReportOutput output_;
};

}  // namespace

std::unique_ptr<Command> MakeMemoryCommand() { return std::make_unique<MemoryCommand>(); }

}  // namespace berth
