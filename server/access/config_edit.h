// Changes to the text of a configuration, which keep its comments and layout.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "server/access/config.h"

namespace berth {

// Adds the user if there is none, with `role`. A role that an existing user lacks is an error.
absl::StatusOr<std::string> WithTokenAdded(std::string text, const std::string& path,
                                           std::string_view user, std::optional<Role> role,
                                           std::string_view hash);

struct Revocation {
  std::string text;
  std::vector<std::string> hashes;
};

// `which` is a token, or the beginning of exactly one hash, or empty for all of the user's.
absl::StatusOr<Revocation> WithTokensRevoked(std::string text, const std::string& path,
                                             std::string_view user, std::string_view which);

}  // namespace berth
