#include "core/base/host_budget.h"

#include "core/base/host_limits.h"
#include "core/base/status.h"
#include "core/base/units.h"

namespace berth {
namespace {

thread_local const std::shared_ptr<HostBudget>* current_budget = nullptr;

std::string FormatAmount(HostGood good, int64_t amount) {
  return good == HostGood::kBytes ? FormatBytes(amount) : FormatCount(amount);
}

// Never destroyed, because threads may give back to it while the program exits.
const std::shared_ptr<HostBudget>& MakeLasting(std::string whose,
                                               std::shared_ptr<HostBudget> parent, int64_t bytes,
                                               int64_t files) {
  const auto* budget = new auto(std::make_shared<HostBudget>(std::move(whose), std::move(parent)));
  (*budget)->set_limit(HostGood::kBytes, bytes);
  (*budget)->set_limit(HostGood::kFiles, files);
  return *budget;
}

}  // namespace

HostBudget::Scope::Scope(std::shared_ptr<HostBudget> budget)
    : budget_(std::move(budget)), outer_(std::exchange(current_budget, &budget_)) {}

HostBudget::Scope::~Scope() { current_budget = outer_; }

const std::shared_ptr<HostBudget>& HostBudget::OfProcess() {
  static const auto& budget =
      MakeLasting("the whole server", nullptr, HostMemoryBytes() / 8 * 7, MaxOpenFiles());
  return budget;
}

const std::shared_ptr<HostBudget>& HostBudget::OfClients() {
  static const auto& budget =
      MakeLasting("all sessions together", OfProcess(), HostMemoryBytes() / 2, MaxOpenFiles() / 2);
  return budget;
}

std::shared_ptr<HostBudget> HostBudget::Current() {
  return current_budget == nullptr ? nullptr : *current_budget;
}

absl::Status HostBudget::Take(HostGood good, int64_t amount) {
  Stock& stock = goods_[static_cast<size_t>(good)];
  const int64_t before = stock.used.fetch_add(amount);
  absl::Status status;
  if (amount > 0 && amount > stock.limit - before) {
    status =
        ResourceExhausted("the limit on ", good == HostGood::kBytes ? "host memory" : "open files",
                          " is ", FormatAmount(good, stock.limit), " for ", whose_, ", with ",
                          FormatAmount(good, before), " in use");
  } else if (parent_ != nullptr) {
    status = parent_->Take(good, amount);
  }
  if (!status.ok()) stock.used -= amount;
  return status;
}

void HostBudget::Adjust(HostGood good, int64_t amount) {
  for (HostBudget* budget = this; budget != nullptr; budget = budget->parent_.get()) {
    budget->goods_[static_cast<size_t>(good)].used += amount;
  }
}

HostCharge::HostCharge(std::string holder, std::string advice, HostGood good)
    : holder_(std::move(holder)),
      advice_(std::move(advice)),
      good_(good),
      budget_(HostBudget::Current()) {
  if (budget_ == nullptr) budget_ = HostBudget::OfClients();
}

absl::Status HostCharge::Add(int64_t amount) {
  if (const absl::Status taken = budget_->Take(good_, amount); !taken.ok()) {
    return ResourceExhausted(holder_, " cannot take ", FormatAmount(good_, amount),
                             " more: ", taken.message(), ". ", advice_);
  }
  amount_ += amount;
  return absl::OkStatus();
}

void HostCharge::Remove(int64_t amount) {
  if (amount == 0) return;
  amount_ -= amount;
  budget_->Adjust(good_, -amount);
}

}  // namespace berth
