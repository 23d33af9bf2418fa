// LevelDB's tables, in which checkpoints of both versions keep their keys. LevelDB's own
// reader allocates whatever size a damaged footer names.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace berth {

inline constexpr size_t kLongestTableKey = 4096;

std::string EncodeTable(const std::map<std::string, std::string>& entries);

// Is only asked for bytes within the table.
using TableReader =
    absl::FunctionRef<absl::Status(int64_t offset, int64_t bytes, void* destination)>;

// Returns false if the entry is damaged.
using TableVisitor = absl::FunctionRef<bool(const std::string& key, std::string_view value)>;

// Visits the entries in order, with one block in memory at a time. DataLoss unless every checksum
// holds. The message of that is a clause.
absl::Status ForEachTableEntry(int64_t table_bytes, TableReader read, int64_t largest_block_bytes,
                               TableVisitor visit);

}  // namespace berth
