// Writes checkpoints in TensorFlow's formats. All but the last function are for V2.
//
// A checkpoint appears all at once and is on the disk when the call returns. If the disk fills or
// the process is killed at any point, the prefix still names a whole checkpoint: the previous one,
// or the new one.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/io/file_system.h"
#include "core/tensor/host_tensor.h"

namespace berth {

struct CheckpointIndex;

// Takes tensors one at a time and keeps none. Without Finish() it leaves nothing behind.
class CheckpointWriter {
 public:
  // `storage` must outlive the writer.
  static absl::StatusOr<CheckpointWriter> Create(const FileSystem& storage, std::string prefix);

  CheckpointWriter(CheckpointWriter&&) noexcept;
  ~CheckpointWriter();

  // `slice` is empty, or says which part of the variable `name` this is: see TensorSlice::Parse().
  absl::Status Add(const std::string& name, std::string_view slice, const HostTensor& tensor);

  // REQUIRES: every Add() succeeded.
  absl::Status Finish();

 private:
  CheckpointWriter(const FileSystem& storage, std::string prefix, std::unique_ptr<OutputFile> data);

  const FileSystem& storage_;
  std::string prefix_;
  std::unique_ptr<OutputFile> data_;
  int64_t data_bytes_ = 0;
  std::unique_ptr<CheckpointIndex> index_;
};

struct MergeOptions {
  bool delete_old_directories = true;  // Those of the parts, once they are empty.
  bool allow_missing_parts = false;
};

// Makes one checkpoint at `prefix` out of several, whose files it takes over.
absl::Status MergeCheckpoints(const FileSystem& storage, std::span<const std::string> parts,
                              const std::string& prefix, MergeOptions options);

// Writes one file in the V1 format. There is a name and a slice, as for Add(), for each tensor.
absl::Status WriteVersionOne(const FileSystem& storage, const std::string& path,
                             std::span<const std::string> names,
                             std::span<const std::string> slices,
                             std::span<const HostTensor> tensors);

}  // namespace berth
