// What is on the disk in place of what a restore has not found.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "core/frontends/tensorflow/checkpoint/index.h"
#include "core/frontends/tensorflow/checkpoint/reader.h"

namespace berth {

// Sentences for a prefix at which there is no checkpoint.
std::string SuggestCheckpoints(const FileSystem& storage, std::string_view prefix);

// A line that lists the tensors which nothing in `wanted` asks for, those with names like that of
// `missing` first. Empty if there is none.
std::string ListUnclaimed(const CheckpointIndex& index, std::span<const WantedTensor> wanted,
                          std::string_view missing);

}  // namespace berth
