#pragma once

#include <sys/types.h>

#include <optional>

namespace berth {

// Whose process has the other end of a TCP connection within this machine, if the system says.
std::optional<uid_t> UserAtOtherEnd(int socket);

}  // namespace berth
