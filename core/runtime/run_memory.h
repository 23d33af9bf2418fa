#pragma once

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "core/ir/variable.h"
#include "core/runtime/executable.h"
#include "core/runtime/step_context.h"

namespace berth {

// The memory of one run of an executable: registers, slots, and the buffers behind its bases.
//
// The heap may move or evict any of them whenever something is allocated, so addresses are good
// only from Prepare() until then. All of it needs the device turn.
class RunMemory {
 public:
  using Operand = Wiring::Operand;

  RunMemory(const Executable& executable, const Wiring& wiring, StepContext& context, bool spills);

  // Takes the variables' storage. False if one no longer has the shape that the program assumes.
  bool BindVariables();

  // Allocates the block and uploads the constants that are missing.
  absl::Status Open();

  Datum& slot(int32_t place) { return slots_[place]; }

  void* AddressOf(const Operand& operand) const {
    return reinterpret_cast<void*>(addresses_[operand.place] +
                                   operand.offset);  // NOLINT(performance-no-int-to-ptr)
  }

  // For a kernel or a transfer: gives its outputs buffers that nothing else shares, and its
  // operands addresses.
  absl::Status Prepare(const Wiring::Action& action) {
    return action.writes_shared || IsStale() ? PrepareSlowly(action) : absl::OkStatus();
  }

  // REQUIRED after Prepare(), before anything else than another launch may write to the device.
  void DropSpares() {
    if (std::exchange(has_spares_, false)) heap_.DropSpares();
  }

  // The device tensor that `view` is, at `operand`. It shares the buffer.
  DeviceTensor Share(const View& view, const Operand& operand);

  // Makes the tensor in `datum` the contents of a kUnboxed buffer, or of a variable.
  absl::Status Unbox(const Datum& datum, BufferId buffer);
  absl::Status BindVariable(const Datum& datum, BufferId buffer);
  absl::Status FillVariable(const Datum& datum, BufferId buffer);

  // Frees the step's strings whose ids no tensor holds.
  absl::Status SweepStrings();

  void Release(BufferId buffer);

 private:
  struct Base {
    std::shared_ptr<Buffer> own;
    std::shared_ptr<VariableStorage> storage;
    int64_t offset = 0;

    std::shared_ptr<Buffer>& buffer() { return storage != nullptr ? storage->buffer : own; }
  };

  bool IsStale() const {
    return under_pressure_ || has_orphan_ || generation_ != heap_.generation() ||
           turns_ != context_.turn().count();
  }

  absl::Status PrepareSlowly(const Wiring::Action& action);
  absl::Status MakeWritable(int32_t place);
  absl::Status MakeResident(absl::Span<const Operand> operands, size_t inputs);
  // Fails if another step has given the variable there a new shape since this one began.
  absl::Status CheckCurrent(int32_t place) const;
  bool IsOrphan(const Base& base) const;

  void Locate(int32_t place);

  // A buffer for `buffer`, holding the tensor in `datum` if there is one.
  absl::StatusOr<std::shared_ptr<Buffer>> Allocate(BufferId buffer, const Datum& datum = {});
  absl::Status OutOfMemory(absl::Status status, BufferId buffer) const;

  const Executable& executable_;
  const Wiring& wiring_;
  StepContext& context_;
  Heap& heap_;

  std::vector<uint64_t> registers_;
  std::vector<Datum> slots_;
  std::vector<Base> bases_;
  std::vector<uintptr_t> addresses_;
  uint64_t generation_ = 0;
  int64_t turns_ = -1;
  bool has_orphan_ = false;
  bool has_spares_ = false;  // See Heap::MakeReadable.

  // Once something is evicted, each action fetches just what it needs.
  bool under_pressure_;
  absl::Span<const Operand> last_operands_;
};

}  // namespace berth
