// Checkpoints in TensorFlow's V1 format: tables that hold the tensors themselves.
#pragma once

#include <map>
#include <span>
#include <string>

#include "core/frontends/tensorflow/checkpoint/index.h"
#include "core/frontends/tensorflow/checkpoint/reader.h"

namespace berth {

struct VersionOneCheckpoint {
  // As V2 would have it, with each tensor in slices.
  CheckpointIndex index;

  // The slices of the tensors that were wanted, by their keys in the index.
  std::map<std::string, HostTensor, std::less<>> slices;

  // `paths` are its shards.
  static absl::StatusOr<VersionOneCheckpoint> Read(const FileSystem& storage,
                                                   std::span<const std::string> paths,
                                                   std::span<const WantedTensor> wanted);
};

}  // namespace berth
