#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "core/frontends/tensorflow/resources/records/byte_stream.h"

namespace berth {

// The longest record or line, and the largest file that is read whole.
inline constexpr int64_t kMaxRecordBytes = int64_t{1} << 30;

struct RecordFormat {
  enum class Kind : uint8_t { kTfRecord, kLines, kCsv, kFixedLength, kWholeFile };

  Kind kind = Kind::kTfRecord;
  Compression compression = Compression::kNone;
  int64_t header = 0;  // Lines or bytes to skip.

  // Of CSV, whose records end with CR, LF or both, outside quoted fields.
  bool has_quotes = false;
  char delimiter = ',';

  // Of fixed-length records. The hop is from the start of one to that of the next; 0 for its
  // length.
  int64_t record_bytes = 0;
  int64_t footer_bytes = 0;
  int64_t hop_bytes = 0;
  bool refuses_partial_record = false;

  absl::Status Validate() const;
};

class Archive;

struct Record {
  std::string value;
  int64_t place = 0;  // A TFRecord's offset, a line's number from 1, or else the index.
};

// The records of one file. A call that is cancelled can be repeated, and loses none.
class RecordFile {
 public:
  // REQUIRES: the format is valid.
  static absl::StatusOr<RecordFile> Open(StepServices& step, const std::string& path,
                                         const RecordFormat& format);

  // Keeps the place in a file. One that is read back opens at its next record.
  static void Keep(Archive& archive, std::optional<RecordFile>& file, const RecordFormat& format);

  // Nothing at the end. DataLoss if the file is damaged.
  absl::StatusOr<std::optional<Record>> Next(StepServices& step);

 private:
  RecordFile(std::string path, const RecordFormat& format)
      : path_(std::move(path)), format_(format) {}

  absl::Status EnsureOpen(StepServices& step);
  absl::StatusOr<std::optional<Record>> NextOfKind(StepServices& step);
  absl::StatusOr<std::optional<Record>> NextTfRecord(StepServices& step);
  absl::StatusOr<std::optional<Record>> NextLine(StepServices& step);
  absl::StatusOr<std::optional<Record>> NextCsvRecord(StepServices& step);
  absl::StatusOr<std::optional<Record>> NextFixedLength(StepServices& step);
  absl::StatusOr<std::optional<Record>> NextWholeFile(StepServices& step);
  absl::Status Damage(std::string_view kind) const;
  absl::Status TooLong() const;

  std::string path_;
  int64_t start_ = 0;  // Where it opens.
  std::unique_ptr<ByteStream> bytes_;
  RecordFormat format_;
  int64_t count_ = 0;
};

// `record` as a TFRecord file has it.
std::string AsTfRecord(std::string_view record);

// Whether an error came from the step rather than from the data, so that the work can be repeated.
inline bool IsInterruption(const absl::Status& status) {
  return absl::IsCancelled(status) || absl::IsDeadlineExceeded(status) ||
         absl::IsUnavailable(status);
}

}  // namespace berth
