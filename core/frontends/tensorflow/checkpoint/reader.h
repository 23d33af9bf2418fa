// Reads checkpoints in TensorFlow's V1 and V2 formats, trusting nothing in them.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/io/file_system.h"
#include "core/tensor/host_tensor.h"

namespace berth {

struct WantedTensor {
  std::string name;
  std::string slice;  // Empty for all of it: see TensorSlice::Parse().
  DType dtype = DType::kInvalid;
  PartialShape shape;  // What the result must be, as far as is known.
};

// Returns all the tensors or none. The error lists every one at fault, and has the code of the
// first: NotFound for a missing name, InvalidArgument for another type or shape, DataLoss for
// damage. A variable may be asked for in other slices than it was saved in.
absl::StatusOr<std::vector<HostTensor>> ReadCheckpoint(const FileSystem& storage,
                                                       std::string_view prefix,
                                                       std::span<const WantedTensor> wanted);

}  // namespace berth
