#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "core/base/host_budget.h"
#include "core/ir/archive.h"
#include "core/runtime/step_context.h"
#include "proto/berth/v1/tensors.pb.h"

namespace berth {

// The bytes behind a session's tensors, by the numbers that its client gives them. Whatever takes a
// StepContext takes the device turn.
class TensorStorages {
 public:
  static constexpr int64_t kMaxStorages = 1 << 20;
  static constexpr size_t kMaxNameBytes = 256;

  // The error is that of the op which should have made it, if it failed. The pointer holds until
  // the next change.
  absl::StatusOr<std::shared_ptr<Buffer>*> Find(int64_t storage);

  // The same, for a storage that has at least these bytes.
  absl::StatusOr<DeviceTensor> Part(int64_t storage, int64_t offset, int64_t bytes);

  // Replaces any of that number. An error is kept in place of the bytes.
  absl::Status Put(int64_t storage, absl::StatusOr<std::shared_ptr<Buffer>> contents);
  void Free(int64_t storage);

  absl::Status Upload(const v1::TensorCommand::Upload& piece, StepContext& context);
  absl::Status Label(const v1::TensorCommand::Label& label, StepContext& context);

  void Keep(Archive& archive, StepContext& context);

 private:
  struct Entry {
    absl::StatusOr<std::shared_ptr<Buffer>> contents;
    int64_t missing_bytes = 0;  // Of an upload.
  };

  absl::Status KeepEntry(Archive& archive, int64_t storage, StepContext& context);

  absl::flat_hash_map<int64_t, Entry> entries_;
  HostCharge charge_{"the list of a session's tensors", "Keep fewer and larger tensors."};
};

// A buffer of the session, or an error with the memory report. REQUIRES: the turn.
absl::StatusOr<std::shared_ptr<Buffer>> AllocateStorage(StepContext& context, int64_t bytes,
                                                        BufferKind kind, std::string name);

}  // namespace berth
