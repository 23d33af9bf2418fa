// One tensor in a .data file of a checkpoint.
#pragma once

#include "absl/status/statusor.h"
#include "core/io/file_system.h"
#include "core/tensor/host_tensor.h"
#include "proto/tensorflow/bundle.pb.h"

namespace berth {

// Appends the elements, and returns an entry that lacks only their offset and shard.
absl::StatusOr<tensorflow::BundleEntryProto> WriteTensorData(const HostTensor& tensor,
                                                             OutputFile& file);

// DataLoss unless the entry fits the file and the checksum holds. Whatever the entry claims, this
// allocates in proportion to what the file really has.
absl::StatusOr<HostTensor> ReadTensorData(const tensorflow::BundleEntryProto& entry,
                                          const InputFile& file);

}  // namespace berth
