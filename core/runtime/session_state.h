#pragma once

#include <memory>
#include <string>
#include <utility>

#include "core/ir/resource.h"
#include "core/ir/session_notes.h"
#include "core/runtime/account.h"
#include "core/runtime/activity.h"
#include "core/runtime/machine.h"

namespace berth {

// What outlives a step: variables, queues and tables, and the memory that they take. It is one
// session's own, or has a name by which the sessions of one user share it. Thread-safe.
class SessionState {
 public:
  // Reports call its memory `owner_name`.
  SessionState(Machine& machine, std::shared_ptr<Account> account, std::string name,
               std::string owner_name)
      : trim_on_close_{machine},
        account_(std::move(account)),
        name_(std::move(name)),
        owner_(std::make_shared<MemoryOwner>(std::move(owner_name), 0, account_->memory())),
        host_budget_(std::make_shared<HostBudget>(owner_->name(), account_->host_budget())) {}

  Machine& machine() const { return trim_on_close_.machine; }
  Account& account() const { return *account_; }
  const std::string& name() const { return name_; }  // Empty if it is private.
  const std::shared_ptr<MemoryOwner>& owner() const { return owner_; }
  const std::shared_ptr<HostBudget>& host_budget() const { return host_budget_; }

  // Which step has the variables to itself. See StepTurn.
  DeviceTurn& turn() { return turn_; }
  DeviceShare& share() { return share_; }

  ResourceStore& resources() { return resources_; }
  SessionNotes& notes() { return notes_; }
  Activity& activity() { return activity_; }

 private:
  // First, so that it asks for the trim once all the rest has been freed.
  struct TrimRequest {
    Machine& machine;
    ~TrimRequest() { machine.RequestTrim(); }
  } trim_on_close_;

  const std::shared_ptr<Account> account_;
  const std::string name_;
  const std::shared_ptr<MemoryOwner> owner_;
  const std::shared_ptr<HostBudget> host_budget_;
  DeviceTurn turn_;
  DeviceShare share_;
  ResourceStore resources_;
  SessionNotes notes_;
  Activity activity_;
};

}  // namespace berth
