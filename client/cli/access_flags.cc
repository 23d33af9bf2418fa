#include "client/cli/access_flags.h"

#include <utility>

#include "client/files/file.h"
#include "core/base/status.h"
#include "core/base/unicode.h"
#include "core/io/storage.h"

namespace berth {
namespace {

// A pipe or a device could not be read again on SIGHUP, and might never end.
absl::StatusOr<std::string> ReadText(const std::string& path) {
  if (path == "-" || (Exists(path) && !IsFile(path))) {
    return InvalidArgument(path, " is not a regular file");
  }
  BERTH_ASSIGN_OR_RETURN(const std::string bytes, ReadFile(path));
  return DecodeText(bytes);
}

}  // namespace

void AccessFlags::Declare(Flags& flags) {
  flags.Add("--config", "FILE", config_, "The users, whose tokens every call then needs");
  flags.Add("--tls-cert", "FILE", certificate_, "The server's certificate chain, in PEM");
  flags.Add("--tls-key", "FILE", key_, "Its private key, in PEM");
  flags.Add("--storage", "DIR", storage_,
            "Where graphs may read and write files; may be repeated (default on loopback: this "
            "directory, your home and the temporary directory). With --config, each user has a "
            "directory in it");
  flags.AddSwitch(
      "--any-user", any_user_,
      "Without --config, let every account of this machine use the server and its files");
  flags.AddSwitch("--insecure", insecure_,
                  "Allow an address that other machines reach, without TLS or without users");
}

absl::StatusOr<AccessFlags::Files> AccessFlags::ReadFiles() const {
  if (certificate_.empty() != key_.empty()) {
    return InvalidArgument("--tls-cert and --tls-key go together");
  }
  Files files;
  if (!config_.empty()) {
    BERTH_ASSIGN_OR_RETURN(const std::string text, ReadText(config_));
    BERTH_ASSIGN_OR_RETURN(files.config, Config::Parse(text, config_));
  }
  if (!certificate_.empty()) {
    BERTH_ASSIGN_OR_RETURN(std::string chain, ReadText(certificate_));
    BERTH_ASSIGN_OR_RETURN(std::string key, ReadText(key_));
    BERTH_ASSIGN_OR_RETURN(files.certificate, Certificate::Parse(std::move(chain), std::move(key)));
  }
  return files;
}

absl::Status AccessFlags::CheckExposure(const HostAndPort& address) const {
  if (insecure_ || (!config_.empty() && !certificate_.empty()) || IsLoopback(address)) {
    return absl::OkStatus();
  }
  return InvalidArgument(
      "other machines can reach ", address.ToString(), ", so the server needs ",
      certificate_.empty() ? "TLS (--tls-cert and --tls-key)" : "",
      certificate_.empty() && config_.empty() ? " and " : "",
      config_.empty() ? "users with tokens (--config; `berth token add` makes the file)" : "",
      ". Or listen on 127.0.0.1, or pass --insecure if everybody on the network is trusted.");
}

absl::StatusOr<std::shared_ptr<const Storage>> AccessFlags::OpenStorage(
    const HostAndPort& address) const {
  if (storage_.empty() && config_.empty() && IsLoopback(address)) return Storage::CreateDefault();
  BERTH_ASSIGN_OR_RETURN(std::shared_ptr<const Storage> storage, Storage::Create(storage_));
  if (config_.empty()) {
    BERTH_RETURN_IF_ERROR(CheckHoldsNoSecret(*storage, storage_rules().secret_files));
  } else if (storage_.size() > 1) {
    return InvalidArgument(
        "with --config there is one --storage, in which each user has a "
        "directory. Give a user others with `storage` in ",
        config_);
  }
  return storage;
}

StorageRules AccessFlags::storage_rules() const {
  StorageRules rules = {.parent_directory = storage_.empty() ? "" : AbsolutePath(storage_.front())};
  for (const std::string& file : {config_, certificate_, key_}) {
    if (!file.empty()) rules.secret_files.push_back(file);
  }
  return rules;
}

}  // namespace berth
