// The .index file of a checkpoint: a LevelDB table from keys to where their tensors are.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/io/file_system.h"
#include "core/tensor/dtype.h"
#include "proto/tensorflow/bundle.pb.h"

namespace berth {

struct TensorSlice;

struct CheckpointIndex {
  int shard_count = 1;
  // By tensor name, or by TensorSlice::Key().
  std::map<std::string, tensorflow::BundleEntryProto, std::less<>> entries;

  // DataLoss unless every checksum holds. Every shard_id of the result is below its shard_count.
  static absl::StatusOr<CheckpointIndex> Decode(std::string_view bytes);
  static absl::StatusOr<CheckpointIndex> Read(const FileSystem& storage, std::string_view prefix);

  std::string Encode() const;

  // Adds an entry. Those that list slices of one tensor are joined; other keys must be new.
  absl::Status Add(const std::string& key, tensorflow::BundleEntryProto entry);
};

// The entry of a variable that has just this slice.
tensorflow::BundleEntryProto EntryListing(const TensorSlice& slice, DType dtype);

// "<prefix>.index" and "<prefix>.data-00000-of-00001".
std::string IndexPath(std::string_view prefix);
std::string ShardPath(std::string_view prefix, int shard, int shard_count);

}  // namespace berth
