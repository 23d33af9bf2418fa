#include "core/resources/host/host_budget.h"

#include <unistd.h>

#include "core/base/status.h"
#include "core/base/units.h"

namespace berth {

HostBudget& HostBudget::OfServer() {
  static HostBudget budget(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 2);
  return budget;
}

absl::Status HostCharge::Add(int64_t bytes) {
  const bool within_share = bytes <= budget_.bytes_ / 2 - bytes_;
  if (within_share) {
    if ((budget_.used_ += bytes) <= budget_.bytes_) {
      bytes_ += bytes;
      return absl::OkStatus();
    }
    budget_.used_ -= bytes;
  }
  return ResourceExhausted(
      holder_, " holds ", FormatBytes(bytes_), " of host memory and cannot take ",
      FormatBytes(bytes), " more: the limit is ",
      FormatBytes(budget_.bytes_ / (within_share ? 1 : 2)),
      within_share ? " for all of the server's queues, tables, buffers and caches together. "
                   : " for one queue, table, buffer or cache. ",
      advice_);
}

void HostCharge::Remove(int64_t bytes) {
  bytes_ -= bytes;
  budget_.used_ -= bytes;
}

int64_t KeptBytes(const HostTensor& tensor) {
  constexpr int64_t kBookkeeping = sizeof(HostTensor) + 64;
  if (tensor.dtype() != DType::kString) return kBookkeeping + tensor.bytes();
  int64_t bytes = kBookkeeping;
  for (const std::string& text : tensor.values<std::string>()) {
    bytes += static_cast<int64_t>(sizeof(std::string) + text.size());
  }
  return bytes;
}

int64_t KeptBytes(absl::Span<const HostTensor> tensors) {
  int64_t bytes = 0;
  for (const HostTensor& tensor : tensors) bytes += KeptBytes(tensor);
  return bytes;
}

}  // namespace berth
