// Each of these is defined in the file of its name.
#pragma once

#include <memory>

#include "client/cli/command.h"

namespace berth {

std::unique_ptr<Command> MakeCheckCommand();
std::unique_ptr<Command> MakeOpsCommand();
std::unique_ptr<Command> MakeRunCommand();
std::unique_ptr<Command> MakeServeCommand();

}  // namespace berth
