#include "core/frontends/tensorflow/checkpoint/writer.h"

#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "core/base/status.h"
#include "core/frontends/tensorflow/checkpoint/index.h"
#include "core/frontends/tensorflow/checkpoint/slice.h"
#include "core/frontends/tensorflow/checkpoint/tensor_data.h"
#include "core/tensor/tensor_proto.h"

namespace berth {
namespace {

using Paths = std::vector<std::string>;

// An index file that is on the disk, and takes effect when it is committed.
absl::StatusOr<std::unique_ptr<OutputFile>> StageIndex(const FileSystem& storage,
                                                       const std::string& prefix,
                                                       const CheckpointIndex& index) {
  BERTH_ASSIGN_OR_RETURN(std::unique_ptr<OutputFile> file, storage.CreateFile(IndexPath(prefix)));
  BERTH_RETURN_IF_ERROR(file->Append(index.Encode()));
  BERTH_RETURN_IF_ERROR(file->Sync());
  return file;
}

void RemoveShards(const FileSystem& storage, const std::string& prefix, int shard_count) {
  for (int shard = 0; shard < shard_count; ++shard) {
    storage.Remove(ShardPath(prefix, shard, shard_count)).IgnoreError();
  }
}

// Puts the new checkpoint in place under the names of one that has one more shard, which nothing
// refers to. Returns false, with nothing changed, on a file system without hard links.
absl::StatusOr<bool> PublishUnderOtherNames(const FileSystem& storage, const std::string& prefix,
                                            CheckpointIndex index, const Paths& shards) {
  ++index.shard_count;
  BERTH_ASSIGN_OR_RETURN(std::unique_ptr<OutputFile> staged, StageIndex(storage, prefix, index));
  for (int shard = 0; shard < std::ssize(shards); ++shard) {
    const absl::Status linked =
        storage.HardLink(shards[shard], ShardPath(prefix, shard, index.shard_count));
    if (linked.ok()) continue;
    RemoveShards(storage, prefix, index.shard_count);
    if (absl::IsPermissionDenied(linked) || absl::IsUnimplemented(linked)) return false;
    return linked;
  }
  BERTH_RETURN_IF_ERROR(staged->Commit());
  return true;
}

// Moves synced data files into place, and then their index. Where that would replace the files of
// the checkpoint in force one by one, the new one first takes over under other names.
absl::Status Publish(const FileSystem& storage, const std::string& prefix,
                     const CheckpointIndex& index, const Paths& shards) {
  BERTH_ASSIGN_OR_RETURN(std::unique_ptr<OutputFile> staged, StageIndex(storage, prefix, index));
  const std::lock_guard lock(storage.MutexFor(prefix));
  const absl::StatusOr<CheckpointIndex> previous = CheckpointIndex::Read(storage, prefix);
  // If it merely cannot be read just now, there may be a checkpoint to protect.
  if (!absl::IsNotFound(previous.status()) && !absl::IsDataLoss(previous.status()) &&
      !absl::IsUnimplemented(previous.status())) {
    BERTH_RETURN_IF_ERROR(previous.status());
  }
  int replaced_count = previous.ok() ? previous->shard_count : 0;
  if (replaced_count == index.shard_count) {
    BERTH_ASSIGN_OR_RETURN(const bool moved,
                           PublishUnderOtherNames(storage, prefix, index, shards));
    replaced_count = moved ? index.shard_count + 1 : 0;
  }
  for (int shard = 0; shard < index.shard_count; ++shard) {
    BERTH_RETURN_IF_ERROR(
        storage.Rename(shards[shard], ShardPath(prefix, shard, index.shard_count)));
  }
  BERTH_RETURN_IF_ERROR(staged->Commit());
  RemoveShards(storage, prefix, replaced_count);
  return absl::OkStatus();
}

std::string_view DirectoryOf(std::string_view path) { return path.substr(0, path.rfind('/') + 1); }

}  // namespace

absl::StatusOr<CheckpointWriter> CheckpointWriter::Create(const FileSystem& storage,
                                                          std::string prefix) {
  storage.RemoveLeftoversBeside(prefix);
  BERTH_ASSIGN_OR_RETURN(std::unique_ptr<OutputFile> data,
                         storage.CreateFile(ShardPath(prefix, 0, 1)));
  return CheckpointWriter(storage, std::move(prefix), std::move(data));
}

CheckpointWriter::CheckpointWriter(const FileSystem& storage, std::string prefix,
                                   std::unique_ptr<OutputFile> data)
    : storage_(storage),
      prefix_(std::move(prefix)),
      data_(std::move(data)),
      index_(std::make_unique<CheckpointIndex>()) {}

CheckpointWriter::CheckpointWriter(CheckpointWriter&&) noexcept = default;
CheckpointWriter::~CheckpointWriter() = default;

absl::Status CheckpointWriter::Add(const std::string& name, std::string_view slice_text,
                                   const HostTensor& tensor) {
  BERTH_ASSIGN_OR_RETURN(const TensorSlice slice, TensorSlice::ToSave(name, slice_text, tensor));
  const bool partial = slice.whole_shape != tensor.shape();
  if (partial) BERTH_RETURN_IF_ERROR(index_->Add(name, EntryListing(slice, tensor.dtype())));
  BERTH_ASSIGN_OR_RETURN(tensorflow::BundleEntryProto entry, WriteTensorData(tensor, *data_));
  entry.set_offset(data_bytes_);
  data_bytes_ += entry.size();
  return index_->Add(partial ? slice.Key(name) : name, std::move(entry));
}

absl::Status CheckpointWriter::Finish() {
  BERTH_RETURN_IF_ERROR(data_->Sync());
  return Publish(storage_, prefix_, *index_, {data_->temporary_path()});
}

absl::Status MergeCheckpoints(const FileSystem& storage, std::span<const std::string> parts,
                              const std::string& prefix, MergeOptions options) {
  CheckpointIndex merged;
  Paths shards;
  Paths found;
  for (const std::string& part : parts) {
    absl::StatusOr<CheckpointIndex> index = CheckpointIndex::Read(storage, part);
    if (options.allow_missing_parts && absl::IsNotFound(index.status())) continue;
    BERTH_RETURN_IF_ERROR(index.status());
    for (auto& [key, entry] : index->entries) {
      if (entry.slices().empty())
        entry.set_shard_id(entry.shard_id() + static_cast<int>(shards.size()));
      BERTH_RETURN_IF_ERROR(merged.Add(key, std::move(entry)));
    }
    for (int shard = 0; shard < index->shard_count; ++shard) {
      shards.push_back(ShardPath(part, shard, index->shard_count));
      BERTH_RETURN_IF_ERROR(storage.Open(shards.back()).status());
    }
    found.push_back(part);
  }
  if (found.empty()) return InvalidArgument("there is no checkpoint to merge into ", prefix);
  merged.shard_count = static_cast<int>(shards.size());
  BERTH_RETURN_IF_ERROR(Publish(storage, prefix, merged, shards));

  // The checkpoint is whole by now, so what cannot be tidied away is no error.
  storage.RemoveLeftoversBeside(prefix);
  for (const std::string& part : found) {
    if (part != prefix) storage.Remove(IndexPath(part)).IgnoreError();
    if (options.delete_old_directories) {
      storage.RemoveEmptyDirectory(DirectoryOf(part)).IgnoreError();
    }
  }
  return absl::OkStatus();
}

}  // namespace berth
