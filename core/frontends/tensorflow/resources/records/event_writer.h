#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/frontends/tensorflow/resources/host/waiting.h"
#include "core/ir/resource.h"
#include "proto/tensorflow/summary.pb.h"

namespace berth {

// Writes an event file for TensorBoard. Each event is written at once, and no
// descriptor is kept in between, so a client cannot use them up. Thread-safe.
class EventWriter : public Resource {
 public:
  using Resource::Resource;

  // Of this moment, and with no contents.
  static tensorflow::Event NewEvent(int64_t step);

  // Starts a new file in `directory`, unless the writer is open.
  absl::Status Open(StepServices& step, std::string_view directory, std::string_view suffix);

  // These fail unless it is open.
  absl::Status Write(StepServices& step, std::string_view serialized_event);
  absl::Status Flush(StepServices& step);
  absl::Status Close(StepServices& step);

  void Keep(Archive& archive) override;

 private:
  absl::Status WhileOpen(StepServices& step, absl::FunctionRef<absl::Status()> work);

  OneAtATime turn_;
  std::string path_;  // Empty unless it is open.
};

}  // namespace berth
