#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/frontends/tensorflow/resources/host/waiting.h"
#include "core/frontends/tensorflow/resources/queues/queue.h"
#include "core/frontends/tensorflow/resources/records/record_file.h"

namespace berth {

// Reads the records of the files whose names it takes from a queue. Thread-safe.
class Reader : public Resource {
 public:
  struct Records {
    std::vector<std::string> keys;
    std::vector<std::string> values;
  };

  // With no format, each name is itself the one record. REQUIRES: a format is valid.
  Reader(std::string name, std::optional<RecordFormat> format)
      : Resource(std::move(name)), format_(format) {}

  // At least one record and up to `most`, all from one file.
  absl::StatusOr<Records> Read(StepServices& step, Queue& names, int64_t most);

  absl::Status Reset(StepServices& step);

  void Keep(Archive& archive) override;

  // The same for a checkpoint, while steps may run.
  absl::Status KeepInTurn(StepServices& step, Archive& archive);

  int64_t records_produced() const { return records_produced_; }
  int64_t files_completed() const { return files_completed_; }

 private:
  absl::Status TakeName(StepServices& step, Queue& names);
  absl::Status ReadFromFile(StepServices& step, int64_t most, Records& records);
  void CloseFile();

  const std::optional<RecordFormat> format_;

  OneAtATime turn_;
  std::optional<std::string> path_;
  std::optional<RecordFile> file_;
  std::atomic<int64_t> records_produced_ = 0;
  std::atomic<int64_t> files_completed_ = 0;
};

}  // namespace berth
