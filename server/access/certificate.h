#pragma once

#include <chrono>
#include <string>

#include "absl/status/statusor.h"

namespace berth {

// What a server proves its name with.
struct Certificate {
  // Both are PEM, and may be the same text. Refuses a key that is not the first certificate's, and
  // one with a passphrase.
  static absl::StatusOr<Certificate> Parse(std::string chain, std::string key);

  std::string chain;
  std::string key;
  std::chrono::sys_seconds expiry;
};

}  // namespace berth
