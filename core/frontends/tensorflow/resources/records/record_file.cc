#include "core/frontends/tensorflow/resources/records/record_file.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/base/status.h"
#include "core/base/units.h"
#include "core/frontends/tensorflow/checkpoint/coding.h"
#include "core/ir/archive.h"
#include "core/ir/session_notes.h"

namespace berth {
namespace {

// A TFRecord is a 64-bit length, its checksum, the data, and the data's checksum.
constexpr size_t kLengthBytes = 8;
constexpr size_t kChecksumBytes = 4;
constexpr size_t kFrameHeadBytes = kLengthBytes + kChecksumBytes;

template <typename T>
T Load(std::string_view bytes) {
  T value{};
  bytes.copy(reinterpret_cast<char*>(&value), sizeof(value));
  return value;
}

// Whether the first `size` bytes are followed by their checksum.
bool IsIntact(std::string_view bytes, size_t size) {
  return Checksum().Add(bytes.substr(0, size)).Masked() == Load<uint32_t>(bytes.substr(size));
}

}  // namespace

std::string AsTfRecord(std::string_view record) {
  const std::string length = Fixed32(static_cast<uint32_t>(record.size())) +
                             Fixed32(static_cast<uint32_t>(record.size() >> 32));
  return absl::StrCat(length, Fixed32(Checksum().Add(length).Masked()), record,
                      Fixed32(Checksum().Add(record).Masked()));
}

absl::Status RecordFormat::Validate() const {
  for (const int64_t size : {header, record_bytes, footer_bytes, hop_bytes}) {
    if (size < 0 || size > kMaxRecordBytes) {
      return InvalidArgument(
          "the sizes of a header, a record, a footer and a hop must be from 0 to ", kMaxRecordBytes,
          ", but one is ", size);
    }
  }
  if (kind == Kind::kFixedLength && record_bytes == 0) {
    return InvalidArgument("`record_bytes` must be > 0");
  }
  return absl::OkStatus();
}

absl::StatusOr<RecordFile> RecordFile::Open(StepServices& step, const std::string& path,
                                            const RecordFormat& format) {
  RecordFile file(path, format);
  BERTH_RETURN_IF_ERROR(file.EnsureOpen(step));
  return file;
}

absl::Status RecordFile::EnsureOpen(StepServices& step) {
  if (bytes_ != nullptr) return absl::OkStatus();
  BERTH_ASSIGN_OR_RETURN(ByteStream bytes,
                         ByteStream::Open(step, path_, format_.compression, start_));
  bytes_ = std::make_unique<ByteStream>(std::move(bytes));
  return absl::OkStatus();
}

void RecordFile::Keep(Archive& archive, std::optional<RecordFile>& file,
                      const RecordFormat& format) {
  bool is_open = file.has_value();
  archive(is_open);
  if (archive.is_reading()) file = is_open ? std::optional(RecordFile("", format)) : std::nullopt;
  if (!file) return;
  if (file->bytes_ != nullptr) file->start_ = file->bytes_->position();
  archive(file->path_, file->start_, file->count_);
  archive.Require(file->start_ >= 0);
}

absl::StatusOr<std::optional<Record>> RecordFile::Next(StepServices& step) {
  // By RecordFormat::Kind.
  constexpr std::string_view kUnits[] = {"the record at byte", "line", "row", "record", ""};
  BERTH_ASSIGN_OR_RETURN(std::optional<Record> record, NextOfKind(step));
  if (record)
    step.notes().NoteRead(record->value, path_, kUnits[static_cast<int>(format_.kind)],
                          record->place);
  return record;
}

absl::StatusOr<std::optional<Record>> RecordFile::NextOfKind(StepServices& step) {
  BERTH_RETURN_IF_ERROR(EnsureOpen(step));
  switch (format_.kind) {
    case RecordFormat::Kind::kTfRecord:
      return NextTfRecord(step);
    case RecordFormat::Kind::kFixedLength:
      return NextFixedLength(step);
    case RecordFormat::Kind::kWholeFile:
      return NextWholeFile(step);
    case RecordFormat::Kind::kLines:
    case RecordFormat::Kind::kCsv:
      break;
  }
  const bool is_csv = format_.kind == RecordFormat::Kind::kCsv;
  while (true) {
    BERTH_ASSIGN_OR_RETURN(std::optional<Record> line,
                           is_csv ? NextCsvRecord(step) : NextLine(step));
    if (!line && is_csv && count_ < format_.header) {
      return InvalidArgument("Can't read header of file ", bytes_->path(), ": it is empty");
    }
    if (!line || line->place > format_.header) return line;
  }
}

absl::Status RecordFile::Damage(std::string_view kind) const {
  const bool may_be_compressed = count_ == 0 && format_.compression == Compression::kNone;
  return MakeError(absl::StatusCode::kDataLoss, kind, " record at ", bytes_->position(), " of ",
                   bytes_->path(),
                   may_be_compressed ? ". Is it a TFRecord file, and is it compressed?" : "");
}

absl::Status RecordFile::TooLong() const {
  return ResourceExhausted("the record at ", bytes_->position(), " of ", bytes_->path(),
                           " is longer than the limit of ", FormatBytes(kMaxRecordBytes));
}

absl::StatusOr<std::optional<Record>> RecordFile::NextTfRecord(StepServices& step) {
  BERTH_ASSIGN_OR_RETURN(std::string_view ahead, bytes_->Peek(step, kFrameHeadBytes));
  if (ahead.empty()) return std::nullopt;
  if (ahead.size() < kFrameHeadBytes) return Damage("truncated");
  if (!IsIntact(ahead, kLengthBytes)) return Damage("corrupted");
  const auto length = Load<uint64_t>(ahead);
  if (length > kMaxRecordBytes) return TooLong();
  const size_t frame = kFrameHeadBytes + length + kChecksumBytes;
  BERTH_ASSIGN_OR_RETURN(ahead, bytes_->Peek(step, frame));
  if (ahead.size() < frame) return Damage("truncated");
  if (!IsIntact(ahead.substr(kFrameHeadBytes), length)) return Damage("corrupted");
  Record record = {std::string(ahead.substr(kFrameHeadBytes, length)), bytes_->position()};
  bytes_->Consume(frame);
  ++count_;
  return record;
}

absl::StatusOr<std::optional<Record>> RecordFile::NextLine(StepServices& step) {
  std::string_view ahead;
  size_t end = 0;
  for (;; ++end) {
    if (end == ahead.size()) {
      if (end > kMaxRecordBytes) return TooLong();
      BERTH_ASSIGN_OR_RETURN(ahead, bytes_->Peek(step, end + 1));
    }
    if (end == ahead.size() || ahead[end] == '\n') break;
  }
  if (ahead.empty()) return std::nullopt;
  Record line = {std::string(ahead.substr(0, end)), ++count_};
  std::erase(line.value, '\r');
  bytes_->Consume(std::min(end + 1, ahead.size()));
  return line;
}

absl::StatusOr<std::optional<Record>> RecordFile::NextCsvRecord(StepServices& step) {
  std::string_view ahead;
  size_t end = 0;
  // A quote opens at the start of a field, or where it doubles one that has just closed.
  for (bool quoted = false, may_open = true;; ++end) {
    if (end + 2 > ahead.size()) {
      if (end > kMaxRecordBytes) return TooLong();
      BERTH_ASSIGN_OR_RETURN(ahead, bytes_->Peek(step, end + 2));
    }
    if (end == ahead.size() || (!quoted && (ahead[end] == '\n' || ahead[end] == '\r'))) break;
    const bool toggles = format_.has_quotes && ahead[end] == '"' && (quoted || may_open);
    quoted ^= toggles;
    may_open = toggles || ahead[end] == format_.delimiter;
  }
  if (ahead.empty()) return std::nullopt;
  Record record = {std::string(ahead.substr(0, end)), ++count_};
  bytes_->Consume(std::min(end + (ahead.substr(end).starts_with("\r\n") ? 2 : 1), ahead.size()));
  return record;
}

absl::StatusOr<std::optional<Record>> RecordFile::NextFixedLength(StepServices& step) {
  const int64_t hop = format_.hop_bytes > 0 ? format_.hop_bytes : format_.record_bytes;
  const size_t gap = count_ == 0 ? format_.header : hop;
  const size_t needed = gap + format_.record_bytes + format_.footer_bytes;
  BERTH_ASSIGN_OR_RETURN(const std::string_view ahead, bytes_->Peek(step, needed));
  const bool is_cut_short = ahead.size() < needed;
  if (is_cut_short &&
      (!format_.refuses_partial_record || ahead.size() + format_.record_bytes == needed)) {
    return std::nullopt;
  }
  // With a wrong length every record would be wrong, so none is given if that can be told at once.
  const std::optional<int64_t> size =
      format_.refuses_partial_record ? bytes_->size() : std::nullopt;
  if (is_cut_short ||
      (size && (*size - format_.header - format_.footer_bytes) % format_.record_bytes != 0)) {
    return InvalidArgument("Excluding the header and footer, the length of ", bytes_->path(),
                           " is not an exact multiple of the record length (", format_.record_bytes,
                           " bytes).");
  }
  bytes_->Consume(gap);
  return Record{std::string(ahead.substr(gap, format_.record_bytes)), count_++};
}

absl::StatusOr<std::optional<Record>> RecordFile::NextWholeFile(StepServices& step) {
  if (count_ > 0) return std::nullopt;
  BERTH_ASSIGN_OR_RETURN(const std::string_view all, bytes_->Peek(step, kMaxRecordBytes + 1));
  if (all.size() > kMaxRecordBytes) return TooLong();
  return Record{std::string(all), count_++};
}

}  // namespace berth
