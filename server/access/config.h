// The configuration file, which is TOML. docs/operations.md describes it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace berth {

enum class Role {
  kUser,     // Runs sessions, and sees their own.
  kAdmin,    // Also sees and kills everybody's.
  kMonitor,  // Sees everybody's sessions and figures, without tensor names, and runs nothing.
};

absl::StatusOr<Role> ParseRole(std::string_view name);
std::string_view RoleName(Role role);

struct UserConfig {
  std::string name;
  std::vector<std::string> token_hashes = {};  // In lower case.
  Role role = Role::kUser;
  int64_t memory_quota_bytes = 0;       // 0 is none.
  int64_t host_memory_quota_bytes = 0;  // 0 is the default share.
  double weight = 1;
  std::optional<std::vector<std::string>> storage = std::nullopt;

  // Where things are in the text, to name a mistake that shows later and to edit the file.
  int storage_line = 0;
  size_t table_offset = 0;                   // Of the "[" of its heading.
  std::optional<size_t> tokens_offset = {};  // Of the "[" of its tokens.
  std::vector<size_t> hash_offsets = {};     // Of each one's opening quote.
};

struct Config {
  static constexpr size_t kMaxBytes = 1 << 20;
  static constexpr size_t kMaxNameBytes = 64;

  // `text` is UTF-8. An error starts with "PATH:LINE: ", and never quotes a token.
  static absl::StatusOr<Config> Parse(std::string_view text, std::string path);

  // Null if there is none.
  const UserConfig* Find(std::string_view name) const;

  std::string path;
  std::vector<UserConfig> users = {};
};

absl::Status CheckUserName(std::string_view name);

}  // namespace berth
