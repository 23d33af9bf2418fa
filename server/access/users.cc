#include "server/access/users.h"

#include <sys/stat.h>

#include <cerrno>
#include <filesystem>
#include <system_error>
#include <utility>

#include "absl/strings/str_replace.h"
#include "core/base/status.h"
#include "core/io/storage.h"
#include "server/access/tokens.h"

namespace berth {
namespace {

namespace fs = std::filesystem;

// One name in a path, and a different one for each user.
std::string DirectoryNameOf(std::string_view user) {
  const std::string name = absl::StrReplaceAll(user, {{"%", "%25"}, {"/", "%2F"}});
  return name.starts_with('.') ? "%2E" + name.substr(1) : name;
}

absl::StatusOr<std::shared_ptr<const Storage>> StorageOf(const UserConfig& user,
                                                         const StorageRules& rules) {
  std::vector<std::string> directories = user.storage.value_or(std::vector<std::string>());
  if (!user.storage && !rules.parent_directory.empty() && user.role != Role::kMonitor) {
    const std::string& own = directories.emplace_back(
        absl::StrCat(rules.parent_directory, "/", DirectoryNameOf(user.name)));
    if (mkdir(own.c_str(), S_IRWXU | S_IRWXG) != 0 && errno != EEXIST) {
      return FailedPrecondition("cannot make ", own, ": ", std::generic_category().message(errno));
    }
  }
  BERTH_ASSIGN_OR_RETURN(std::shared_ptr<const Storage> storage, Storage::Create(directories));
  BERTH_RETURN_IF_ERROR(CheckHoldsNoSecret(*storage, rules.secret_files));
  return storage;
}

}  // namespace

absl::Status Grant::Check() const {
  return revoked ? absl::UnauthenticatedError("the token has been revoked") : absl::OkStatus();
}

absl::Status CheckHoldsNoSecret(const Storage& storage,
                                const std::vector<std::string>& secret_files) {
  for (const std::string& file : secret_files) {
    // A link can be replaced, and its target read.
    std::error_code absent;
    const fs::path link = fs::canonical(fs::absolute(file, absent).parent_path(), absent) / "";
    const fs::path target = fs::canonical(file, absent);
    for (const std::string& directory : storage.directories()) {
      const std::string inside = fs::path(directory) / "";
      if (link.native().starts_with(inside) || target.native().starts_with(inside)) {
        return InvalidArgument("the storage directory ", directory, " contains ", file,
                               ", which a graph could then read or replace");
      }
    }
  }
  return absl::OkStatus();
}

Users::Users(std::shared_ptr<Account> everybody)
    : everybody_(std::make_shared<Grant>(std::move(everybody), Role::kAdmin)) {}

absl::StatusOr<std::vector<std::string>> Users::Apply(const Config& config,
                                                      const StorageRules& rules) {
  std::map<std::string, Account::Terms> terms;
  for (const UserConfig& user : config.users) {
    const absl::StatusOr<std::shared_ptr<const Storage>> storage = StorageOf(user, rules);
    if (!storage.ok()) {
      return InvalidArgument(config.path, user.storage ? absl::StrCat(":", user.storage_line) : "",
                             ": for \"", user.name, "\", ", storage.status().message());
    }
    terms[user.name] = {user.memory_quota_bytes, user.weight, *storage,
                        user.host_memory_quota_bytes};
  }

  const MutexLock lock(mutex_);
  auto old_accounts = std::exchange(accounts_, {});
  auto old_grants = std::exchange(grants_, {});
  for (const UserConfig& user : config.users) {
    const auto kept = old_accounts.extract(user.name);
    const std::shared_ptr<Account> account = accounts_[user.name] =
        kept ? kept.mapped() : std::make_shared<Account>(user.name, Account::Terms());
    account->SetTerms(terms[user.name]);
    for (const std::string& hash : user.token_hashes) {
      const auto old = old_grants.find(hash);
      if (old != old_grants.end() && old->second->account == account) {
        old->second->role = user.role;
        grants_.insert(old_grants.extract(old));
      } else {
        grants_[hash] = std::make_shared<Grant>(account, user.role, hash);
      }
    }
  }
  for (const auto& [hash, grant] : old_grants) grant->revoked = true;
  need_tokens_ = true;
  std::vector<std::string> gone;
  gone.reserve(old_accounts.size());
  for (const auto& [name, account] : old_accounts) gone.push_back(name);
  return gone;
}

absl::StatusOr<Caller> Users::Authenticate(std::string_view token) {
  if (!need_tokens_) return everybody_;
  if (token.empty()) {
    return absl::UnauthenticatedError(
        "this server needs a token. Set BERTH_TOKEN; a TensorFlow program goes through `berth "
        "connect`. An administrator makes tokens with `berth token add`.");
  }
  const std::string hash = HashToken(token);
  const MutexLock lock(mutex_);
  if (const auto found = grants_.find(hash); found != grants_.end()) return found->second;
  ++refused_token_count_;
  return absl::UnauthenticatedError(
      "this server does not know the token. It may have been revoked, or the server has not "
      "reloaded its configuration since it was added.");
}

Caller Users::FindByHash(const std::string& token_hash) const {
  const MutexLock lock(mutex_);
  const auto found = grants_.find(token_hash);
  return found == grants_.end() ? nullptr : found->second;
}

std::shared_ptr<Account> Users::FindAccount(const std::string& name) const {
  if (!need_tokens_) return everybody_->account;
  const MutexLock lock(mutex_);
  const auto found = accounts_.find(name);
  return found == accounts_.end() ? nullptr : found->second;
}

std::vector<std::shared_ptr<const Account>> Users::Accounts() const {
  if (!need_tokens_) return {everybody_->account};
  const MutexLock lock(mutex_);
  std::vector<std::shared_ptr<const Account>> accounts;
  accounts.reserve(accounts_.size());
  for (const auto& [name, account] : accounts_) accounts.push_back(account);
  return accounts;
}

}  // namespace berth
