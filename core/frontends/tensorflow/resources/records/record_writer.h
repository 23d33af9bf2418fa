#pragma once

#include <optional>
#include <string>

#include "absl/functional/function_ref.h"
#include "core/frontends/tensorflow/resources/records/byte_stream.h"

namespace berth {

// Writes what `next` gives, until that is nothing, as a TFRecord file. It appears whole or not at
// all.
absl::Status WriteRecords(const FileSystem& storage, const std::string& path,
                          Compression compression,
                          absl::FunctionRef<absl::StatusOr<std::optional<std::string>>()> next);

}  // namespace berth
