#include "core/frontends/tensorflow/checkpoint/table.h"

#include <snappy.h>

#include <optional>

#include "core/base/host_budget.h"
#include "core/base/status.h"
#include "core/frontends/tensorflow/checkpoint/coding.h"
#include "leveldb/env.h"
#include "leveldb/table_builder.h"

namespace berth {
namespace {

constexpr std::string_view kTableMagic = "\x57\xfb\x80\x8b\x24\x75\x47\xdb";
constexpr int64_t kFooterBytes = 48;
constexpr uint64_t kTrailerBytes = 5;  // After each block: its compression and its checksum.
constexpr char kPlainBlock = 0;
constexpr char kSnappyBlock = 1;

absl::Status DamagedTable() { return absl::DataLossError("it is damaged"); }

// Reads blocks that each begin after the one before, so no byte is decoded twice.
class BlockReader {
 public:
  BlockReader(int64_t table_bytes, TableReader read, int64_t largest_bytes)
      : table_bytes_(table_bytes), read_(read), largest_bytes_(largest_bytes) {}

  // Takes a block's offset and size from `handle`. The contents last until the next call.
  absl::StatusOr<std::string_view> Take(std::string_view& handle) {
    const std::optional<uint64_t> offset = TakeVarint(handle);
    const std::optional<uint64_t> size = TakeVarint(handle);
    if (!offset || !size || *offset < earliest_ || *size > largest_bytes_) return DamagedTable();
    earliest_ = *offset + *size + kTrailerBytes;
    if (earliest_ > table_bytes_) return DamagedTable();
    BERTH_RETURN_IF_ERROR(Resize(stored_, *size + kTrailerBytes));
    BERTH_RETURN_IF_ERROR(
        read_(static_cast<int64_t>(*offset), std::ssize(stored_), stored_.data()));
    const std::string_view stored = stored_;
    if (Checksum().Add(stored.substr(0, *size + 1)).Masked() !=
        ReadFixed32(stored.substr(*size + 1))) {
      return DamagedTable();
    }
    if (stored[*size] == kPlainBlock) return stored.substr(0, *size);
    size_t plain_size = 0;
    if (stored[*size] != kSnappyBlock || !snappy::IsValidCompressedBuffer(stored_.data(), *size) ||
        !snappy::GetUncompressedLength(stored_.data(), *size, &plain_size) ||
        plain_size > largest_bytes_) {
      return DamagedTable();
    }
    BERTH_RETURN_IF_ERROR(Resize(plain_, plain_size));
    snappy::RawUncompress(stored_.data(), *size, plain_.data());
    return plain_;
  }

 private:
  absl::Status Resize(std::string& bytes, size_t size) {
    if (size > bytes.capacity())
      BERTH_RETURN_IF_ERROR(charge_.Add(static_cast<int64_t>(size - bytes.capacity())));
    bytes.resize(size);
    return absl::OkStatus();
  }

  const uint64_t table_bytes_;
  const TableReader read_;
  const uint64_t largest_bytes_;
  uint64_t earliest_ = 0;
  std::string stored_;
  std::string plain_;
  HostCharge charge_{"a block of a checkpoint", "Save it again in the V2 format."};
};

absl::Status ForEachEntry(
    std::string_view block,
    absl::FunctionRef<absl::Status(const std::string&, std::string_view)> visit) {
  if (block.size() < 4) return DamagedTable();
  const uint64_t restart_bytes = 4 * (uint64_t{ReadFixed32(block.substr(block.size() - 4))} + 1);
  if (restart_bytes > block.size()) return DamagedTable();
  std::string key;
  for (std::string_view rest = block.substr(0, block.size() - restart_bytes); !rest.empty();) {
    const std::optional<uint64_t> shared = TakeVarint(rest);
    const std::optional<uint64_t> unshared = TakeVarint(rest);
    const std::optional<uint64_t> value = TakeVarint(rest);
    if (!shared || !unshared || !value || *shared > key.size() ||
        *unshared + *value > rest.size() || *shared + *unshared > kLongestTableKey) {
      return DamagedTable();
    }
    key.replace(*shared, std::string::npos, rest.substr(0, *unshared));
    BERTH_RETURN_IF_ERROR(visit(key, rest.substr(*unshared, *value)));
    rest.remove_prefix(*unshared + *value);
  }
  return absl::OkStatus();
}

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

}  // namespace

std::string EncodeTable(const std::map<std::string, std::string>& entries) {
  leveldb::Options options;
  options.compression = leveldb::kNoCompression;  // TensorFlow 1.1 cannot read Snappy.
  options.block_size = 256 << 10;
  StringFile file;
  leveldb::TableBuilder table(options, &file);
  for (const auto& [key, value] : entries) table.Add(key, value);
  table.Finish();  // A StringFile never fails.
  return std::move(file.contents);
}

absl::Status ForEachTableEntry(int64_t table_bytes, TableReader read, int64_t largest_block_bytes,
                               TableVisitor visit) {
  std::string footer(kFooterBytes, 0);
  if (table_bytes >= kFooterBytes)
    BERTH_RETURN_IF_ERROR(read(table_bytes - kFooterBytes, kFooterBytes, footer.data()));
  if (!footer.ends_with(kTableMagic))
    return absl::DataLossError("it is cut short, or is not a checkpoint's index");
  BlockReader metadata(table_bytes, read, largest_block_bytes);
  BlockReader data(table_bytes, read, largest_block_bytes);
  std::string_view handles = footer;
  BERTH_RETURN_IF_ERROR(metadata.Take(handles).status());
  BERTH_ASSIGN_OR_RETURN(const std::string_view index, metadata.Take(handles));
  return ForEachEntry(
      index, [&](const std::string& /*separator*/, std::string_view handle) -> absl::Status {
        BERTH_ASSIGN_OR_RETURN(const std::string_view block, data.Take(handle));
        return ForEachEntry(block, [&](const std::string& key, std::string_view value) {
          return visit(key, value) ? absl::OkStatus() : DamagedTable();
        });
      });
}

}  // namespace berth
