#include "core/device/cuda/driver/fault_record.h"

#include <utility>

namespace berth::cuda {

absl::StatusOr<FaultRecord> FaultRecord::Create(const Stream& stream) {
  FaultRecord record(stream);
  BERTH_ASSIGN_OR_RETURN(record.report_, stream.AllocatePinned(sizeof(FaultReport)));
  *record.report() = {};
  BERTH_ASSIGN_OR_RETURN(record.flag_, stream.Allocate(sizeof(int)));
  BERTH_RETURN_IF_ERROR(stream.Zero(record.flag(), sizeof(int)));
  return record;
}

absl::StatusOr<std::optional<Fault>> FaultRecord::Take() {
  may_be_raised_ = false;
  if (report()->raised == 0) return std::nullopt;
  const FaultReport fault = std::exchange(*report(), {});
  BERTH_RETURN_IF_ERROR(stream_->Zero(flag(), sizeof(int)));
  return Fault{.tag = fault.tag, .position = fault.position, .value = fault.value};
}

}  // namespace berth::cuda
