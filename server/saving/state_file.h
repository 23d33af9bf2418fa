// A file of the state directory: an Archive, in blocks. Each block is its length and the CRC-32C of
// its number and its bytes, as little-endian uint32, and then those bytes. An empty one ends the
// file.
#pragma once

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "core/io/file_system.h"
#include "core/ir/archive.h"

namespace berth {

// Gives the file's size, and does not commit it. Fails with `too_large` past `most_bytes`.
absl::StatusOr<int64_t> WriteStateFile(OutputFile& file, int64_t most_bytes,
                                       const absl::Status& too_large,
                                       absl::FunctionRef<void(Archive&)> write);

// `read` sees only bytes whose block is intact. With `is_whole`, it must take all of them.
absl::Status ReadStateFile(const InputFile& file, bool is_whole,
                           absl::FunctionRef<void(Archive&)> read);

}  // namespace berth
