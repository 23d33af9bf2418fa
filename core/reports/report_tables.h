#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "proto/berth/v1/memory.pb.h"

namespace berth {

// Stands for the owner of buffers that belong to no session.
inline constexpr char kServerOwnerName[] = "server";

// Lists the chunks in the report, merging small neighbours if they are many, and fills in what
// follows from them: the bins, the largest hole and the padding.
void SetChunks(std::vector<v1::MemoryChunk> chunks, v1::MemoryReport& report);

// "variables", "optimizer state" and so on.
std::string_view KindName(v1::MemoryKind kind);

}  // namespace berth
