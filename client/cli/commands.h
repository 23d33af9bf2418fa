// Each of these is defined in the file of its name.
#pragma once

#include <memory>

#include "client/cli/command.h"

namespace berth {

// Where a server listens, and where commands look for one, unless told otherwise.
inline constexpr char kDefaultAddress[] = "127.0.0.1:2222";

std::unique_ptr<Command> MakeCheckCommand();
std::unique_ptr<Command> MakeCompletionCommand();
std::unique_ptr<Command> MakeConnectCommand();
std::unique_ptr<Command> MakeDoctorCommand();
std::unique_ptr<Command> MakeExplainCommand();
std::unique_ptr<Command> MakeKillCommand();
std::unique_ptr<Command> MakeMemoryCommand();
std::unique_ptr<Command> MakeOpsCommand();
std::unique_ptr<Command> MakeRunCommand();
std::unique_ptr<Command> MakeServeCommand();
std::unique_ptr<Command> MakeSessionsCommand();
std::unique_ptr<Command> MakeTokenCommand();
std::unique_ptr<Command> MakeTopCommand();

}  // namespace berth
