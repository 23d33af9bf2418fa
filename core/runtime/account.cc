#include "core/runtime/account.h"

#include <algorithm>
#include <utility>

namespace berth {

void DurationCounts::Add(std::chrono::nanoseconds duration) {
  const double seconds = std::chrono::duration<double>(duration).count();
  ++counts[std::ranges::lower_bound(kUpperBoundSeconds, seconds) - kUpperBoundSeconds.begin()];
  total_seconds += seconds;
}

Account::Account(std::string name, Terms terms)
    : memory_(std::make_shared<MemoryOwner>(std::move(name))),
      host_budget_(std::make_shared<HostBudget>(memory_->name(), HostBudget::OfClients())) {
  SetTerms(std::move(terms));
}

std::shared_ptr<const Storage> Account::storage() const {
  const MutexLock lock(mutex_);
  return storage_;
}

void Account::SetTerms(Terms terms) {
  memory_->set_cap_bytes(terms.memory_quota_bytes);
  share_.set_weight(terms.weight);
  if (!name().empty()) {
    for (const HostGood good : {HostGood::kBytes, HostGood::kFiles}) {
      const bool is_given = good == HostGood::kBytes && terms.host_memory_quota_bytes > 0;
      host_budget_->set_limit(good, is_given ? terms.host_memory_quota_bytes
                                             : HostBudget::OfClients()->limit(good) / 2);
    }
  }
  const MutexLock lock(mutex_);
  storage_ = std::move(terms.storage);
}

void Account::RecordStep(bool succeeded, std::chrono::nanoseconds time,
                         std::chrono::nanoseconds wait) {
  const MutexLock lock(mutex_);
  ++(succeeded ? usage_.succeeded_steps : usage_.failed_steps);
  usage_.step_times.Add(time);
  usage_.waits.Add(wait);
}

Account::Usage Account::usage() const {
  const MutexLock lock(mutex_);
  return usage_;
}

}  // namespace berth
