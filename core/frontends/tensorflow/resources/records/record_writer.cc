#include "core/frontends/tensorflow/resources/records/record_writer.h"

#include <zlib.h>

#include "absl/cleanup/cleanup.h"
#include "core/base/status.h"
#include "core/frontends/tensorflow/resources/records/record_file.h"

namespace berth {
namespace {

constexpr size_t kWrittenAtOnce = size_t{256} << 10;

absl::Status AppendDeflated(OutputFile& file, z_stream& stream, std::string& plain, bool is_last) {
  std::string packed(kWrittenAtOnce, 0);
  stream.next_in = reinterpret_cast<Bytef*>(plain.data());
  stream.avail_in = plain.size();
  do {
    stream.next_out = reinterpret_cast<Bytef*>(packed.data());
    stream.avail_out = packed.size();
    deflate(&stream, is_last ? Z_FINISH : Z_NO_FLUSH);
    BERTH_RETURN_IF_ERROR(file.Append({packed.data(), packed.size() - stream.avail_out}));
  } while (stream.avail_out == 0);
  return absl::OkStatus();
}

}  // namespace

absl::Status WriteRecords(const FileSystem& storage, const std::string& path,
                          Compression compression,
                          absl::FunctionRef<absl::StatusOr<std::optional<std::string>>()> next) {
  constexpr int kGzipHeader = 16;
  constexpr int kMemoryLevel = 8;
  if (compression == Compression::kSnappy)
    return Unimplemented("records are written with ZLIB, GZIP or no compression");
  z_stream stream = {};
  if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED,
                   MAX_WBITS + (compression == Compression::kGzip ? kGzipHeader : 0), kMemoryLevel,
                   Z_DEFAULT_STRATEGY) != Z_OK) {
    return ResourceExhausted("the host has no memory to compress ", path);
  }
  const absl::Cleanup end = [&] { deflateEnd(&stream); };
  BERTH_ASSIGN_OR_RETURN(const std::unique_ptr<OutputFile> file, storage.CreateFile(path));
  std::string plain;
  for (bool is_last = false; !is_last;) {
    BERTH_ASSIGN_OR_RETURN(const std::optional<std::string> record, next());
    is_last = !record;
    if (record) {
      if (std::ssize(*record) > kMaxRecordBytes)
        return ResourceExhausted("a record is limited to 1 GiB");
      plain += AsTfRecord(*record);
    }
    if (!is_last && plain.size() < kWrittenAtOnce) continue;
    BERTH_RETURN_IF_ERROR(compression == Compression::kNone
                              ? file->Append(plain)
                              : AppendDeflated(*file, stream, plain, is_last));
    plain.clear();
  }
  return file->Commit();
}

}  // namespace berth
