// Who holds the host's memory and file descriptors, and how much of them each may have.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "absl/status/status.h"

namespace berth {

enum class HostGood : uint8_t { kBytes, kFiles };

// A node of a tree: the process, all its clients, a user, a session. What is taken from one is
// taken from all above it. Thread-safe.
class HostBudget {
 public:
  // While it lives, what this thread takes is charged to `budget`.
  class Scope {
   public:
    explicit Scope(std::shared_ptr<HostBudget> budget);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    const std::shared_ptr<HostBudget> budget_;
    const std::shared_ptr<HostBudget>* const outer_;
  };

  // `whose` ends the clause "the limit is 2 GiB for ...". At first there is no limit.
  HostBudget(std::string whose, std::shared_ptr<HostBudget> parent)
      : whose_(std::move(whose)), parent_(std::move(parent)) {}

  // Most of the host's memory. Beside the next one's, it has evicted buffers and a CPU's heap.
  static const std::shared_ptr<HostBudget>& OfProcess();

  // Half of the host's memory, and half of the descriptors.
  static const std::shared_ptr<HostBudget>& OfClients();

  // That of the innermost Scope, or null.
  static std::shared_ptr<HostBudget> Current();

  // ResourceExhausted, and no change, if a limit is in the way. The message is a clause.
  absl::Status Take(HostGood good, int64_t amount);

  // Whatever the limits. A negative amount gives back.
  void Adjust(HostGood good, int64_t amount);

  // What Take() would still give.
  int64_t Room(HostGood good) const {
    return std::min(limit(good) - used(good), parent_ == nullptr ? INT64_MAX : parent_->Room(good));
  }

  int64_t used(HostGood good) const { return goods_[static_cast<size_t>(good)].used; }
  int64_t limit(HostGood good) const { return goods_[static_cast<size_t>(good)].limit; }
  void set_limit(HostGood good, int64_t limit) { goods_[static_cast<size_t>(good)].limit = limit; }

 private:
  struct Stock {
    std::atomic<int64_t> used = 0;
    std::atomic<int64_t> limit = INT64_MAX;
  };

  const std::string whose_;
  const std::shared_ptr<HostBudget> parent_;
  std::array<Stock, 2> goods_;
};

// What one holder has taken from the budget that was current when it was made, or else from that
// of all clients. It is given back when the charge is destroyed. Not thread-safe.
class HostCharge {
 public:
  // `holder` names it in a refusal, and `advice` is the way out.
  HostCharge(std::string holder, std::string advice, HostGood good = HostGood::kBytes);
  HostCharge(HostCharge&& other) noexcept
      : holder_(std::move(other.holder_)),
        advice_(std::move(other.advice_)),
        good_(other.good_),
        budget_(other.budget_),  // NOLINT(performance-move-constructor-init): it stays usable.
        amount_(std::exchange(other.amount_, 0)) {}
  ~HostCharge() { Clear(); }

  // ResourceExhausted, and no change, if it does not fit.
  absl::Status Add(int64_t amount);
  void Remove(int64_t amount);
  void Clear() { Remove(amount_); }

  int64_t amount() const { return amount_; }

 private:
  std::string holder_;
  std::string advice_;
  HostGood good_;
  std::shared_ptr<HostBudget> budget_;
  int64_t amount_ = 0;
};

}  // namespace berth
