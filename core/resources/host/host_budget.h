#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "core/tensor/host_tensor.h"

namespace berth {

// The host memory that queues, tables, shuffle buffers and caches may keep. Any one of them gets at
// most half, so that a runaway leaves room for the rest. Thread-safe.
class HostBudget {
 public:
  explicit HostBudget(int64_t bytes) : bytes_(bytes) {}

  // Half of the host's memory, for all sessions.
  static HostBudget& OfServer();

 private:
  friend class HostCharge;

  const int64_t bytes_;
  std::atomic<int64_t> used_ = 0;
};

// One holder's share of a budget, given back when it is destroyed. Not thread-safe.
class HostCharge {
 public:
  // `holder` names it in a refusal, and `advice` is the way out.
  HostCharge(std::string holder, std::string advice, HostBudget& budget = HostBudget::OfServer())
      : holder_(std::move(holder)), advice_(std::move(advice)), budget_(budget) {}
  HostCharge(HostCharge&& other) noexcept
      : holder_(std::move(other.holder_)),
        advice_(std::move(other.advice_)),
        budget_(other.budget_),
        bytes_(std::exchange(other.bytes_, 0)) {}
  ~HostCharge() { Clear(); }

  // ResourceExhausted, and no change, if the bytes do not fit.
  absl::Status Add(int64_t bytes);
  void Remove(int64_t bytes);
  void Clear() { Remove(bytes_); }

 private:
  std::string holder_;
  std::string advice_;
  HostBudget& budget_;
  int64_t bytes_ = 0;
};

// What it costs to keep tensors, their bookkeeping included.
int64_t KeptBytes(const HostTensor& tensor);
int64_t KeptBytes(absl::Span<const HostTensor> tensors);

}  // namespace berth
