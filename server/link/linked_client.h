#pragma once

#include <memory>

#include "core/ir/client_side.h"
#include "server/link/link.h"

namespace berth {

// The program behind `link`, for a session's steps.
std::shared_ptr<ClientSide> ClientBehind(std::shared_ptr<Link> link, bool runs_code);

}  // namespace berth
