#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cli/flags.h"
#include "core/rpc/address.h"
#include "server/access/certificate.h"
#include "server/access/users.h"

namespace berth {

// The flags of `berth serve` that decide who may use it, and which files they reach.
class AccessFlags {
 public:
  // What SIGHUP reads again. Each is absent if its flag is.
  struct Files {
    std::optional<Config> config;
    std::optional<Certificate> certificate;
  };

  void Declare(Flags& flags);

  bool admits_any_unix_user() const { return any_user_ || insecure_; }
  bool has_files() const { return !config_.empty() || !certificate_.empty(); }
  absl::StatusOr<Files> ReadFiles() const;

  // Refuses an address that other machines reach, unless there are TLS and users, or --insecure.
  absl::Status CheckExposure(const HostAndPort& address) const;

  // All that --storage allows. Without it: the defaults for one person on loopback, or nothing.
  absl::StatusOr<std::shared_ptr<const Storage>> OpenStorage(const HostAndPort& address) const;

  StorageRules storage_rules() const;

 private:
  std::string config_;
  std::string certificate_;
  std::string key_;
  std::vector<std::string> storage_;
  bool any_user_ = false;
  bool insecure_ = false;
};

}  // namespace berth
