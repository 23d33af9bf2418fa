#include "core/frontends/tensorflow/checkpoint/index.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"
#include "core/base/status.h"
#include "core/base/units.h"
#include "core/frontends/tensorflow/checkpoint/coding.h"
#include "leveldb/env.h"
#include "leveldb/table_builder.h"

namespace berth {
namespace {

constexpr std::string_view kMagic = "\x57\xfb\x80\x8b\x24\x75\x47\xdb";
constexpr size_t kFooterBytes = 48;
constexpr size_t kTrailerBytes = 5;  // After each block: its compression and its checksum.
constexpr int kFormatVersion = 1;
constexpr int kMostShards = 99999;
constexpr int64_t kLargestIndexBytes = 64 * kMiB;
constexpr size_t kLongestKey = 4096;

class StringFile : public leveldb::WritableFile {
 public:
  leveldb::Status Append(const leveldb::Slice& data) override {
    contents.append(data.data(), data.size());
    return {};
  }
  leveldb::Status Close() override { return {}; }
  leveldb::Status Flush() override { return {}; }
  leveldb::Status Sync() override { return {}; }

  std::string contents;
};

// LevelDB writes the table but does not read it: its reader allocates whatever size a damaged
// footer names.

// Takes a block's offset and size from `handle` and returns its checked contents. It must begin at
// or after `earliest`, which moves past it, so no byte is decoded twice.
std::optional<std::string_view> TakeBlock(std::string_view file, std::string_view& handle,
                                          uint64_t& earliest) {
  const std::optional<uint64_t> offset = TakeVarint(handle);
  const std::optional<uint64_t> size = TakeVarint(handle);
  if (!offset || !size || *offset < earliest) return std::nullopt;
  earliest = *offset + *size + kTrailerBytes;
  if (earliest > file.size() || file[*offset + *size] != 0) return std::nullopt;
  const uint32_t stored = ReadFixed32(file.substr(*offset + *size + 1));
  if (Checksum().Add(file.substr(*offset, *size + 1)).Masked() != stored) return std::nullopt;
  return file.substr(*offset, *size);
}

// Visits each key and value until `visit` returns false. Returns whether all went well.
bool ForEachEntry(std::optional<std::string_view> block,
                  absl::FunctionRef<bool(const std::string&, std::string_view)> visit) {
  if (!block || block->size() < 4) return false;
  const uint64_t restart_bytes = 4 * (uint64_t{ReadFixed32(block->substr(block->size() - 4))} + 1);
  if (restart_bytes > block->size()) return false;
  std::string key;
  for (std::string_view rest = block->substr(0, block->size() - restart_bytes); !rest.empty();) {
    const std::optional<uint64_t> shared = TakeVarint(rest);
    const std::optional<uint64_t> unshared = TakeVarint(rest);
    const std::optional<uint64_t> value = TakeVarint(rest);
    if (!shared || !unshared || !value || *shared > key.size() ||
        *unshared + *value > rest.size() || *shared + *unshared > kLongestKey) {
      return false;
    }
    key.replace(*shared, std::string::npos, rest.substr(0, *unshared));
    if (!visit(key, rest.substr(*unshared, *value))) return false;
    rest.remove_prefix(*unshared + *value);
  }
  return true;
}

bool ForEachTableEntry(std::string_view file,
                       absl::FunctionRef<bool(const std::string&, std::string_view)> visit) {
  std::string_view footer = file.substr(file.size() - kFooterBytes);
  uint64_t after_metadata = 0;
  uint64_t after_data = 0;
  return TakeBlock(file, footer, after_metadata) &&
         ForEachEntry(TakeBlock(file, footer, after_metadata),
                      [&](const std::string& /*separator*/, std::string_view handle) {
                        return ForEachEntry(TakeBlock(file, handle, after_data), visit);
                      });
}

absl::Status Missing(const FileSystem& storage, std::string_view prefix,
                     const absl::Status& cause) {
  std::string hint =
      "The server reaches a client's files only through `berth connect` or berth.exec.";
  if (prefix.ends_with(".index") || prefix.ends_with(".meta") ||
      prefix.find(".data-0") != std::string_view::npos) {
    hint = "Give the checkpoint's prefix, without .index, .meta or .data-*.";
  } else if (storage.Open(prefix).ok()) {
    hint = "A file has that very name: if it is a V1 checkpoint, save it again in the V2 format.";
  }
  return NotFound("Failed to find any matching files for ", prefix, ": ", cause.message(), ". ",
                  hint);
}

}  // namespace

std::string IndexPath(std::string_view prefix) { return absl::StrCat(prefix, ".index"); }

std::string ShardPath(std::string_view prefix, int shard, int shard_count) {
  return absl::StrFormat("%s.data-%05d-of-%05d", prefix, shard, shard_count);
}

absl::StatusOr<CheckpointIndex> CheckpointIndex::Decode(std::string_view bytes) {
  if (bytes.size() < kFooterBytes || !bytes.ends_with(kMagic)) {
    return absl::DataLossError("it is cut short, or is not a checkpoint's index");
  }
  CheckpointIndex index;
  tensorflow::BundleHeaderProto header;
  int64_t key_bytes = 0;
  const bool sound = ForEachTableEntry(bytes, [&](const std::string& key, std::string_view value) {
    if (key.empty()) return index.entries.empty() && header.ParseFromString(value);
    key_bytes += std::ssize(key);
    tensorflow::BundleEntryProto& entry = index.entries[key];
    return key_bytes <= kLargestIndexBytes && entry.ParseFromString(value) &&
           entry.shard_id() >= 0 && entry.shard_id() < header.num_shards();
  });
  index.shard_count = header.num_shards();
  if (!sound || index.shard_count < 0 || index.shard_count > kMostShards) {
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
  if (absl::IsNotFound(file.status())) return Missing(storage, prefix, file.status());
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
  leveldb::Options options;
  options.compression = leveldb::kNoCompression;  // TensorFlow 1.1 cannot read Snappy.
  options.block_size = 256 * kKiB;
  StringFile file;
  leveldb::TableBuilder table(options, &file);
  table.Add("", header.SerializeAsString());
  for (const auto& [key, entry] : entries) table.Add(key, entry.SerializeAsString());
  table.Finish();  // A StringFile never fails.
  return std::move(file.contents);
}

absl::Status CheckpointIndex::Add(const std::string& key, tensorflow::BundleEntryProto entry) {
  if (key.empty() || key.size() > kLongestKey) {
    return InvalidArgument("a tensor's name in a checkpoint needs 1 to ", kLongestKey, " bytes");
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
