#include "core/frontends/tensorflow/resources/records/reader.h"

#include <utility>

#include "core/ir/archive.h"

namespace berth {

absl::Status Reader::TakeName(StepServices& step, Queue& names) {
  if (names.spec().types != std::vector{DType::kString}) {
    return InvalidArgument("Expected single string component in queue '", names.name(), "'");
  }
  BERTH_ASSIGN_OR_RETURN(const Queue::Tuple tuple, names.Dequeue(step));
  if (tuple[0].elements() != 1) {
    return InvalidArgument("Expected to dequeue a one-element string tensor from '", names.name(),
                           "', but got ", tuple[0].Describe());
  }
  path_ = tuple[0].values<std::string>()[0];
  return absl::OkStatus();
}

void Reader::CloseFile() {
  path_.reset();
  file_.reset();
  ++files_completed_;
}

absl::Status Reader::ReadFromFile(StepServices& step, int64_t most, Records& records) {
  if (!format_) {
    records = {{*path_}, {*path_}};
    CloseFile();
    return absl::OkStatus();
  }
  if (!file_) {
    BERTH_ASSIGN_OR_RETURN(RecordFile file, RecordFile::Open(step, *path_, *format_));
    file_.emplace(std::move(file));
  }
  const bool whole = format_->kind == RecordFormat::Kind::kWholeFile;
  HostCharge charge(absl::StrCat("reader '", name(), "'"), "Read fewer records at a time.");
  while (file_ && std::ssize(records.keys) < most) {
    BERTH_ASSIGN_OR_RETURN(std::optional<Record> record, file_->Next(step));
    if (record) {
      records.keys.push_back(whole ? *path_ : absl::StrCat(*path_, ":", record->place));
      records.values.push_back(std::move(record->value));
      BERTH_RETURN_IF_ERROR(charge.Add(std::ssize(records.keys.back()) + sizeof(Record) +
                                       std::ssize(records.values.back())));
    }
    if (!record || whole) CloseFile();
  }
  return absl::OkStatus();
}

absl::StatusOr<Reader::Records> Reader::Read(StepServices& step, Queue& names, int64_t most) {
  Records records;
  BERTH_RETURN_IF_ERROR(turn_.Run(step, "a reader", [&] {
    while (records.keys.empty() && most > 0) {
      if (!path_) BERTH_RETURN_IF_ERROR(TakeName(step, names));
      const absl::Status status = ReadFromFile(step, most, records);
      // A file that cannot be read is reported once, and the next read goes on to another.
      if (!status.ok() && !IsInterruption(status)) CloseFile();
      BERTH_RETURN_IF_ERROR(status);
    }
    return absl::OkStatus();
  }));
  records_produced_ += std::ssize(records.keys);
  return records;
}

void Reader::Keep(Archive& archive) {
  int64_t records = records_produced_;
  int64_t files = files_completed_;
  archive(path_, records, files);
  RecordFile::Keep(archive, file_, format_.value_or(RecordFormat()));
  records_produced_ = records;
  files_completed_ = files;
}

absl::Status Reader::KeepInTurn(StepServices& step, Archive& archive) {
  return turn_.Run(step, "a reader", [&] {
    Keep(archive);
    if (!archive.ok()) CloseFile();
    return archive.status();
  });
}

absl::Status Reader::Reset(StepServices& step) {
  return turn_.Run(step, "a reader", [&] {
    CloseFile();
    records_produced_ = 0;
    files_completed_ = 0;
    return absl::OkStatus();
  });
}

}  // namespace berth
