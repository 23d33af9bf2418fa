// A token is a random secret. A server keeps only its hash.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace berth {

inline constexpr std::string_view kTokenPrefix = "berth_";

// The prefix and 160 random bits in hexadecimal, which fits in a TensorFlow target too.
absl::StatusOr<std::string> NewToken();

// "sha256:" and 64 hexadecimal digits. A token cannot be guessed, so it needs no slow hash.
std::string HashToken(std::string_view token);

bool IsTokenHash(std::string_view text);

// The token in the value of an Authorization header: "Bearer TOKEN", or "Basic" with the token as
// the password. Empty if there is none.
std::string TokenInAuthorization(std::string_view header);

}  // namespace berth
