// Memory for tensors on the host. Thread-safe.
//
// Fresh pages cost more to fault in and clear than to fill. So large blocks get huge pages, and the
// last few that were freed wait for a request of their size, as the next step will make. The system
// may take their pages meanwhile, and a request that none of them fits frees them all first.
#pragma once

#include <cstdint>
#include <memory>

namespace berth {

// Uninitialized. Null if the system has no room.
std::shared_ptr<void> AllocateHostBlock(int64_t bytes);

// Frees the blocks that wait.
void FreeSpareHostBlocks();

}  // namespace berth
