// Scripts that teach a shell to complete the berth command.
#pragma once

#include <string>
#include <vector>

#include "client/cli/flags.h"

namespace berth {

std::string BashCompletion(const std::vector<CommandHelp>& commands);
std::string ZshCompletion(const std::vector<CommandHelp>& commands);
std::string FishCompletion(const std::vector<CommandHelp>& commands);

}  // namespace berth
