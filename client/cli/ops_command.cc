#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/cli/commands.h"
#include "client/cli/output.h"
#include "core/frontends/tensorflow/ops/standard_ops.h"

namespace berth {
namespace {

class OpsCommand : public Command {
 public:
  void Declare(Flags&) override {}

  absl::StatusOr<ExitCode> Run(bool json) override {
    const std::vector<std::string> names = StandardOps().Names();
    PrintLine(json ? absl::StrCat(R"({"ops":[")", absl::StrJoin(names, R"(",")"), R"("]})")
                   : absl::StrJoin(names, "\n"));
    return ExitCode::kOk;
  }
};

}  // namespace

std::unique_ptr<Command> MakeOpsCommand() { return std::make_unique<OpsCommand>(); }

}  // namespace berth
