// What this process may use of its machine. Control groups of both versions count.
#pragma once

#include <cstdint>
#include <optional>

namespace berth {

// By the process's affinity.
int SchedulableCores();

// By that and its quota.
int AvailableCores();

int64_t HostMemoryBytes();

// How much of that nobody uses, if the system says.
std::optional<int64_t> AvailableHostMemoryBytes();

int64_t MaxOpenFiles();

}  // namespace berth
