#include "server/access/tokens.h"

#include <openssl/rand.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "core/base/status.h"

namespace berth {
namespace {

constexpr std::string_view kHashPrefix = "sha256:";

template <size_t kSize>
std::string Hex(const std::array<unsigned char, kSize>& bytes) {
  return absl::BytesToHexString({reinterpret_cast<const char*>(bytes.data()), kSize});
}

}  // namespace

absl::StatusOr<std::string> NewToken() {
  std::array<unsigned char, 20> bytes{};
  if (RAND_bytes(bytes.data(), bytes.size()) != 1) {
    return Internal("the system gave no random bytes for a token");
  }
  return absl::StrCat(kTokenPrefix, Hex(bytes));
}

std::string HashToken(std::string_view token) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(token.data()), token.size(), digest.data());
  return absl::StrCat(kHashPrefix, Hex(digest));
}

bool IsTokenHash(std::string_view text) {
  return absl::ConsumePrefix(&text, kHashPrefix) && text.size() == 2 * SHA256_DIGEST_LENGTH &&
         std::ranges::all_of(text, absl::ascii_isxdigit);
}

std::string TokenInAuthorization(std::string_view header) {
  const size_t space = header.find(' ');
  if (space == std::string_view::npos) return "";
  const std::string_view scheme = header.substr(0, space);
  const std::string_view value = absl::StripAsciiWhitespace(header.substr(space));
  if (absl::EqualsIgnoreCase(scheme, "Bearer")) return std::string(value);
  std::string pair;
  if (!absl::EqualsIgnoreCase(scheme, "Basic") || !absl::Base64Unescape(value, &pair)) return "";
  return std::string(absl::StripAsciiWhitespace(pair.substr(pair.find(':') + 1)));
}

}  // namespace berth
