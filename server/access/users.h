#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/mutex.h"
#include "core/runtime/account.h"
#include "server/access/config.h"

namespace berth {

// What one token allows. A reload may change the role, or revoke it for good.
struct Grant {
  const std::shared_ptr<Account> account;
  std::atomic<Role> role;
  const std::string token_hash = "";
  std::atomic<bool> revoked = false;

  bool sees_everybody() const { return role != Role::kUser; }
  bool Sees(std::string_view user) const { return sees_everybody() || user == account->name(); }

  // Unauthenticated once it has been revoked.
  absl::Status Check() const;
};

// Who makes a call.
using Caller = std::shared_ptr<const Grant>;

// Where users' files may be.
struct StorageRules {
  // A user without `storage` gets a directory of their name in this one. Empty gives them none.
  std::string parent_directory = "";

  // No user's storage may contain one of these.
  std::vector<std::string> secret_files = {};
};

// Refuses storage through which a graph could read or replace one of `secret_files`.
absl::Status CheckHoldsNoSecret(const Storage& storage,
                                const std::vector<std::string>& secret_files);

// The users of a server. Thread-safe.
class Users {
 public:
  // Until a configuration is applied, no token is needed, and everybody is an administrator who
  // uses `everybody`.
  explicit Users(std::shared_ptr<Account> everybody);

  // Replaces all users, or changes none. A user of the same name keeps their account. Gives the
  // names of those who have gone.
  absl::StatusOr<std::vector<std::string>> Apply(const Config& config, const StorageRules& rules);

  bool need_tokens() const { return need_tokens_; }

  // Unauthenticated for a token that is needed and is empty or unknown.
  absl::StatusOr<Caller> Authenticate(std::string_view token);

  // Null if there is none.
  Caller FindByHash(const std::string& token_hash) const;
  std::shared_ptr<Account> FindAccount(const std::string& name) const;

  int64_t refused_token_count() const { return refused_token_count_; }

  // In the order of their names.
  std::vector<std::shared_ptr<const Account>> Accounts() const;

 private:
  const Caller everybody_;
  std::atomic<bool> need_tokens_ = false;
  std::atomic<int64_t> refused_token_count_ = 0;

  mutable Mutex mutex_;
  std::map<std::string, std::shared_ptr<Account>> accounts_ ABSL_GUARDED_BY(mutex_);  // By name.
  std::map<std::string, std::shared_ptr<Grant>> grants_ ABSL_GUARDED_BY(mutex_);      // By hash.
};

}  // namespace berth
