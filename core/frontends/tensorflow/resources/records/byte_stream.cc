#include "core/frontends/tensorflow/resources/records/byte_stream.h"

#include <snappy.h>
#include <zlib.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/escaping.h"
#include "core/base/status.h"
#include "core/io/file_system.h"

namespace berth {
namespace {

constexpr int64_t kBlockBytes = int64_t{256} << 10;

}  // namespace

class ByteStream::Decompressor {
 public:
  virtual ~Decompressor() = default;

  // Gives 0 bytes only at the end.
  virtual absl::StatusOr<int64_t> Read(InputFile& file, int64_t bytes, char* destination) = 0;
};

// Each block follows its length, as a big-endian uint32.
class ByteStream::SnappyBlocks : public Decompressor {
 public:
  absl::StatusOr<int64_t> Read(InputFile& file, int64_t bytes, char* destination) override {
    while (given_ == block_.size() && position_ < file.size())
      BERTH_RETURN_IF_ERROR(ReadBlock(file));
    const size_t count = block_.copy(destination, bytes, given_);
    given_ += count;
    return count;
  }

 private:
  absl::Status ReadBlock(const InputFile& file) {
    uint32_t length = 0;
    BERTH_RETURN_IF_ERROR(file.ReadAt(position_, sizeof(length), &length));
    length = __builtin_bswap32(length);
    const absl::Status damaged = MakeError(absl::StatusCode::kDataLoss, "cannot decompress ",
                                           file.path(), ". Is the compression type right?");
    if (length > file.size() - position_) return damaged;
    charge_.Clear();
    BERTH_RETURN_IF_ERROR(charge_.Add(length));
    std::string packed(length, 0);
    BERTH_RETURN_IF_ERROR(file.ReadAt(position_ + 4, length, packed.data()));
    size_t size = 0;
    if (!snappy::IsValidCompressedBuffer(packed.data(), length) ||
        !snappy::GetUncompressedLength(packed.data(), length, &size))
      return damaged;
    BERTH_RETURN_IF_ERROR(charge_.Add(static_cast<int64_t>(size)));
    snappy::Uncompress(packed.data(), length, &block_);
    position_ += int64_t{4} + length;
    given_ = 0;
    return absl::OkStatus();
  }

  int64_t position_ = 0;
  std::string block_;
  size_t given_ = 0;
  HostCharge charge_{"a block of a compressed file", "Write it with smaller blocks."};
};

class ByteStream::Inflater : public Decompressor {
 public:
  explicit Inflater(Compression compression) {
    constexpr int kGzipHeader = 16;
    // Should this fail, so does the first inflate().
    inflateInit2(&stream_, MAX_WBITS + (compression == Compression::kGzip ? kGzipHeader : 0));
  }
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater() override { inflateEnd(&stream_); }

  // A file may hold several streams, one after another.
  absl::StatusOr<int64_t> Read(InputFile& file, int64_t bytes, char* destination) override {
    stream_.next_out = reinterpret_cast<Bytef*>(destination);
    stream_.avail_out = bytes;
    while (stream_.avail_out == bytes) {
      if (stream_.avail_in == 0) {
        BERTH_ASSIGN_OR_RETURN(stream_.avail_in, file.Read(kBlockBytes, input_.data()));
        stream_.next_in = reinterpret_cast<Bytef*>(input_.data());
        if (stream_.avail_in == 0 && stream_.total_in == 0) break;
      }
      const int result = inflate(&stream_, Z_NO_FLUSH);
      if (result == Z_STREAM_END) {
        inflateReset(&stream_);
      } else if (result != Z_OK) {
        return MakeError(absl::StatusCode::kDataLoss, "cannot decompress ", file.path(), ": ",
                         stream_.msg != nullptr ? stream_.msg : "it ends too soon",
                         ". Is the compression type right?");
      }
    }
    return bytes - stream_.avail_out;
  }

 private:
  z_stream stream_ = {};
  std::string input_ = std::string(kBlockBytes, '\0');
};

absl::StatusOr<Compression> CompressionNamed(std::string_view name) {
  if (name.empty()) return Compression::kNone;
  if (name == "ZLIB") return Compression::kZlib;
  if (name == "GZIP") return Compression::kGzip;
  if (name == "SNAPPY") return Compression::kSnappy;
  return InvalidArgument("Unsupported compression_type '", absl::CEscape(name),
                         "': use '', 'ZLIB', 'GZIP' or 'SNAPPY'");
}

ByteStream::ByteStream(InputFile file, Compression compression) : file_(std::move(file)) {
  if (compression == Compression::kSnappy) {
    decompressor_ = std::make_unique<SnappyBlocks>();
  } else if (compression != Compression::kNone) {
    decompressor_ = std::make_unique<Inflater>(compression);
  }
}

ByteStream::ByteStream(ByteStream&&) noexcept = default;
ByteStream::~ByteStream() = default;

absl::StatusOr<ByteStream> ByteStream::Open(StepServices& step, const std::string& path,
                                            Compression compression, int64_t position) {
  std::optional<ByteStream> stream;
  BERTH_RETURN_IF_ERROR(step.Suspend([&]() -> absl::Status {
    BERTH_ASSIGN_OR_RETURN(const FileSystem* storage, step.storage());
    BERTH_ASSIGN_OR_RETURN(InputFile file, storage->Open(path));
    return stream.emplace(ByteStream(std::move(file), compression)).SkipTo(step, position);
  }));
  return *std::move(stream);
}

absl::Status ByteStream::SkipTo(StepServices& step, int64_t position) {
  if (decompressor_ == nullptr) file_.Seek(dropped_ = std::min(position, file_.size()));
  BERTH_RETURN_IF_ERROR(AppendBlock());
  while (position - dropped_ > std::ssize(buffer_)) {
    if (ended_) return absl::DataLossError(path() + " is shorter than when its place was saved");
    BERTH_RETURN_IF_ERROR(step.CheckCancelled());
    dropped_ += std::ssize(buffer_);
    buffer_.clear();
    BERTH_RETURN_IF_ERROR(AppendBlock());
  }
  start_ = position - dropped_;
  return absl::OkStatus();
}

absl::Status ByteStream::AppendBlock() {
  const size_t size = buffer_.size();
  const int64_t wanted =
      decompressor_ != nullptr ? kBlockBytes : std::min(kBlockBytes, file_.size() + 1);
  const int64_t growth = static_cast<int64_t>(size) + wanted - charge_.amount();
  if (growth > 0) BERTH_RETURN_IF_ERROR(charge_.Add(growth));
  buffer_.resize(size + wanted);
  const absl::StatusOr<int64_t> read = decompressor_ != nullptr
                                           ? decompressor_->Read(file_, wanted, &buffer_[size])
                                           : file_.Read(wanted, &buffer_[size]);
  buffer_.resize(size + read.value_or(0));
  ended_ = read.ok() && (decompressor_ != nullptr ? *read == 0 : *read < wanted);
  return read.status();
}

absl::StatusOr<std::string_view> ByteStream::Peek(StepServices& step, size_t count) {
  if (buffer_.size() - start_ < count && !ended_) {
    dropped_ = position();
    buffer_.erase(0, std::exchange(start_, 0));
    BERTH_RETURN_IF_ERROR(step.Suspend([&] {
      while (buffer_.size() < count && !ended_) {
        BERTH_RETURN_IF_ERROR(step.CheckCancelled());
        BERTH_RETURN_IF_ERROR(AppendBlock());
      }
      return absl::OkStatus();
    }));
  }
  return std::string_view(buffer_).substr(start_);
}

}  // namespace berth
