#include "core/device/cuda/driver/fault_record.h"

#include <utility>

namespace berth::cuda {

absl::StatusOr<FaultRecord> FaultRecord::Create(const Stream& stream) {
  FaultRecord record(stream);
  BERTH_ASSIGN_OR_RETURN(record.last_check_, stream.CreateEvent());
  BERTH_ASSIGN_OR_RETURN(record.report_, stream.AllocatePinned(sizeof(FaultReport)));
  *record.report() = {};
  void* flag = nullptr;
  BERTH_RETURN_IF_ERROR(Check(cudaMalloc(&flag, sizeof(int)), "allocate memory"));
  record.flag_.reset(static_cast<int*>(flag));
  BERTH_RETURN_IF_ERROR(stream.Zero(flag, sizeof(int)));
  return record;
}

absl::Status FaultRecord::CheckLaunched() {
  may_be_raised_ = true;
  return stream_->Record(last_check_);
}

absl::StatusOr<bool> FaultRecord::IsRaised() {
  if (!may_be_raised_) return false;
  BERTH_RETURN_IF_ERROR(stream_->Await(last_check_));
  may_be_raised_ = report()->raised != 0;
  return may_be_raised_;
}

absl::StatusOr<std::optional<Fault>> FaultRecord::Take() {
  may_be_raised_ = false;
  if (report()->raised == 0) return std::nullopt;
  const FaultReport fault = std::exchange(*report(), {});
  BERTH_RETURN_IF_ERROR(stream_->Zero(flag(), sizeof(int)));
  return Fault{.tag = fault.tag, .position = fault.position, .value = fault.value};
}

}  // namespace berth::cuda
