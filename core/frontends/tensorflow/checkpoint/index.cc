#include "core/frontends/tensorflow/checkpoint/index.h"

#include <algorithm>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"
#include "core/base/status.h"
#include "core/base/units.h"
#include "core/frontends/tensorflow/checkpoint/slice.h"
#include "core/frontends/tensorflow/checkpoint/table.h"
#include "core/tensor/tensor_proto.h"

namespace berth {
namespace {

constexpr int kFormatVersion = 1;
constexpr int kMostShards = 99999;
constexpr int64_t kLargestIndexBytes = 64 * kMiB;

}  // namespace

tensorflow::BundleEntryProto EntryListing(const TensorSlice& slice, DType dtype) {
  tensorflow::BundleEntryProto entry;
  entry.set_dtype(DTypeToProto(dtype));
  *entry.mutable_shape() = ShapeToProto(slice.whole_shape);
  *entry.add_slices() = slice.ToProto();
  return entry;
}

std::string IndexPath(std::string_view prefix) { return absl::StrCat(prefix, ".index"); }

std::string ShardPath(std::string_view prefix, int shard, int shard_count) {
  return absl::StrFormat("%s.data-%05d-of-%05d", prefix, shard, shard_count);
}

absl::StatusOr<CheckpointIndex> CheckpointIndex::Decode(std::string_view bytes) {
  const auto read = [bytes](int64_t offset, int64_t count, void* destination) {
    bytes.copy(static_cast<char*>(destination), count, offset);
    return absl::OkStatus();
  };
  CheckpointIndex index;
  tensorflow::BundleHeaderProto header;
  int64_t key_bytes = 0;
  const auto visit = [&](const std::string& key, std::string_view value) {
    if (key.empty()) return index.entries.empty() && header.ParseFromString(value);
    key_bytes += std::ssize(key);
    tensorflow::BundleEntryProto& entry = index.entries[key];
    return key_bytes <= kLargestIndexBytes && entry.ParseFromString(value) &&
           entry.shard_id() >= 0 && entry.shard_id() < header.num_shards();
  };
  BERTH_RETURN_IF_ERROR(ForEachTableEntry(std::ssize(bytes), read, kLargestIndexBytes, visit));
  index.shard_count = header.num_shards();
  if (index.shard_count < 0 || index.shard_count > kMostShards) {
    return absl::DataLossError("it is damaged");
  }
  if (header.endianness() != tensorflow::BundleHeaderProto::LITTLE ||
      header.version().min_consumer() > kFormatVersion) {
    return Unimplemented("it is big-endian, or in a later version of the format");
  }
  return index;
}

absl::StatusOr<CheckpointIndex> CheckpointIndex::Read(const FileSystem& storage,
                                                      std::string_view prefix) {
  const absl::StatusOr<InputFile> file = storage.Open(IndexPath(prefix));
  if (absl::IsNotFound(file.status())) {
    return NotFound("Failed to find any matching files for ", prefix, ": ",
                    file.status().message());
  }
  BERTH_RETURN_IF_ERROR(file.status());
  BERTH_ASSIGN_OR_RETURN(const std::string bytes, file->ReadAll(kLargestIndexBytes));
  absl::StatusOr<CheckpointIndex> index = Decode(bytes);
  if (index.ok()) return index;
  return MakeError(index.status().code(), "cannot read ", file->path(), ": ",
                   index.status().message());
}

std::string CheckpointIndex::Encode() const {
  tensorflow::BundleHeaderProto header;
  header.set_num_shards(shard_count);
  header.mutable_version()->set_producer(kFormatVersion);
  std::map<std::string, std::string> table = {{"", header.SerializeAsString()}};
  for (const auto& [key, entry] : entries) table[key] = entry.SerializeAsString();
  return EncodeTable(table);
}

absl::Status CheckpointIndex::Add(const std::string& key, tensorflow::BundleEntryProto entry) {
  if (key.empty() || key.size() > kLongestTableKey) {
    return InvalidArgument("a tensor's name in a checkpoint needs 1 to ", kLongestTableKey,
                           " bytes");
  }
  const auto found = entries.find(key);
  if (found == entries.end()) {
    entries.emplace(key, std::move(entry));
    return absl::OkStatus();
  }
  tensorflow::BundleEntryProto& earlier = found->second;
  if (earlier.slices().empty() || entry.slices().empty()) {
    return InvalidArgument("Adding duplicate key: ", absl::CHexEscape(key));
  }
  const auto size = &tensorflow::TensorShapeProto::Dim::size;
  if (earlier.dtype() != entry.dtype() ||
      !std::ranges::equal(earlier.shape().dim(), entry.shape().dim(), {}, size, size)) {
    return InvalidArgument("the slices of \"", key, "\" disagree on its type or shape");
  }
  earlier.mutable_slices()->MergeFrom(entry.slices());
  return absl::OkStatus();
}

}  // namespace berth
