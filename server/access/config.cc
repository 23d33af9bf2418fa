// The one file that includes toml++.
#include "server/access/config.h"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "absl/strings/ascii.h"
#include "core/base/status.h"
#include "core/base/units.h"
#include "core/base/utf8.h"
#include "server/access/tokens.h"

#define TOML_EXCEPTIONS 0
#define TOML_ENABLE_FORMATTERS 0
// Without this, NDEBUG turns the parser's assertions into assumptions, which bad input can break.
#pragma push_macro("NDEBUG")
#undef NDEBUG
#define TOML_ASSERT(condition) static_cast<void>(0)
#include "toml++/toml.h"
#pragma pop_macro("NDEBUG")

namespace berth {
namespace {

constexpr std::array<std::string_view, 3> kRoleNames = {"user", "admin", "monitor"};
constexpr double kLeastWeight = 0.01;
constexpr double kMostWeight = 100;

class ConfigReader {
 public:
  ConfigReader(std::string_view text, Config& config) : text_(text), config_(config) {
    for (size_t i = 0; i < text.size(); ++i) {
      if (text[i] == '\n') line_starts_.push_back(i + 1);
    }
  }

  absl::Status Read() {
    const toml::parse_result parsed = toml::parse(text_);
    if (!parsed) return Mistake(parsed.error().source(), parsed.error().description());
    for (const auto& [key, users] : parsed.table()) {
      if (key.str() != "users" || !users.is_table()) {
        return Mistake(key.source(), "\"", key.str(),
                       "\" is not known here. The file has one [users.NAME] table for each user; "
                       "the server's other settings are flags.");
      }
      for (const auto& [name, user] : *users.as_table()) {
        BERTH_RETURN_IF_ERROR(ReadUser(name, user));
      }
    }
    return absl::OkStatus();
  }

 private:
  template <typename... Pieces>
  absl::Status Mistake(const toml::source_region& place, const Pieces&... cause) const {
    return InvalidArgument(config_.path, ":", place.begin.line, ": ", cause...);
  }

  // Columns count code points.
  size_t OffsetOf(const toml::node& node) const {
    const toml::source_position position = node.source().begin;
    size_t offset = line_starts_[std::clamp<size_t>(position.line, 1, line_starts_.size()) - 1];
    for (size_t column = 1; column < position.column && offset < text_.size(); ++column) {
      do ++offset;
      while (offset < text_.size() && (text_[offset] & 0xc0) == 0x80);
    }
    return offset;
  }

  absl::Status ReadUser(const toml::key& name, const toml::node& settings) {
    if (const absl::Status valid = CheckUserName(name.str()); !valid.ok()) {
      return Mistake(name.source(), valid.message());
    }
    if (!settings.is_table()) {
      return Mistake(name.source(), "each user is a table of its own, such as [users.ann]");
    }
    UserConfig user = {.name = std::string(name.str()), .table_offset = OffsetOf(settings)};
    for (const auto& [key, value] : *settings.as_table()) {
      const absl::Status read = ReadSetting(key.str(), value, user);
      if (!read.ok()) return Mistake(key.source(), read.message());
    }
    config_.users.push_back(std::move(user));
    return absl::OkStatus();
  }

  absl::Status ReadSetting(std::string_view key, const toml::node& value, UserConfig& user) {
    if (key == "tokens") return ReadTokens(value, user);
    if (key == "storage") return ReadStorage(value, user);
    if (key == "memory_quota") return ReadQuota(key, value, user.memory_quota_bytes);
    if (key == "host_memory_quota") return ReadQuota(key, value, user.host_memory_quota_bytes);
    if (key == "role") {
      BERTH_ASSIGN_OR_RETURN(user.role, ParseRole(value.value_or(std::string_view())));
      return absl::OkStatus();
    }
    if (key == "weight") {
      user.weight = value.is_number() ? value.value_or(0.0) : 0.0;
      if (user.weight >= kLeastWeight && user.weight <= kMostWeight) return absl::OkStatus();
      return InvalidArgument("weight must be a number from ", kLeastWeight, " to ", kMostWeight);
    }
    return InvalidArgument("\"", key,
                           "\" is not a setting of a user. They are tokens, role, memory_quota, "
                           "host_memory_quota, weight and storage.");
  }

  absl::Status ReadTokens(const toml::node& value, UserConfig& user) {
    const absl::Status expected = InvalidArgument(
        "tokens must be a list of hashes such as [\"sha256:...\"], with 64 hexadecimal digits "
        "each, and never the tokens themselves. `berth token add` writes one.");
    if (!value.is_array()) return expected;
    user.tokens_offset = OffsetOf(value);
    for (const toml::node& element : *value.as_array()) {
      const std::string hash = absl::AsciiStrToLower(element.value_or(std::string_view()));
      if (!IsTokenHash(hash)) return expected;
      if (const auto [holder, added] = holders_.emplace(hash, user.name); !added) {
        return InvalidArgument("a token of \"", user.name, "\" is listed for \"", holder->second,
                               "\" too");
      }
      user.token_hashes.push_back(hash);
      user.hash_offsets.push_back(OffsetOf(element));
    }
    return absl::OkStatus();
  }

  static absl::Status ReadStorage(const toml::node& value, UserConfig& user) {
    std::vector<std::string>& directories = user.storage.emplace();
    user.storage_line = static_cast<int>(value.source().begin.line);
    if (value.is_array()) {
      for (const toml::node& each : *value.as_array()) directories.emplace_back(each.value_or(""));
    } else {
      directories.emplace_back(value.value_or(""));
    }
    if (std::ranges::all_of(directories, [](const auto& path) { return path.starts_with('/'); })) {
      return absl::OkStatus();
    }
    return InvalidArgument("storage must be a list of absolute paths, such as [\"/data/ann\"]");
  }

  static absl::Status ReadQuota(std::string_view key, const toml::node& value, int64_t& bytes) {
    if (value.is_string()) {
      BERTH_ASSIGN_OR_RETURN(bytes, ParseSize(value.as_string()->get()));
    } else if (value.is_integer()) {
      bytes = value.as_integer()->get();
    }
    if (bytes > 0) return absl::OkStatus();
    return InvalidArgument(
        key, " must be a size above 0, such as \"4GiB\". Leave it out for the default.");
  }

  const std::string_view text_;
  Config& config_;
  std::vector<size_t> line_starts_ = {0};
  std::map<std::string, std::string> holders_;  // Of each hash.
};

}  // namespace

absl::StatusOr<Role> ParseRole(std::string_view name) {
  const auto* found = std::ranges::find(kRoleNames, name);
  if (found != kRoleNames.end()) return static_cast<Role>(found - kRoleNames.begin());
  return InvalidArgument("a role is \"user\", \"admin\" or \"monitor\"");
}

std::string_view RoleName(Role role) { return kRoleNames[static_cast<size_t>(role)]; }

absl::Status CheckUserName(std::string_view name) {
  if (!name.empty() && name.size() <= Config::kMaxNameBytes && name == ToValidUtf8(name) &&
      std::ranges::none_of(name, absl::ascii_iscntrl)) {
    return absl::OkStatus();
  }
  return InvalidArgument("a user's name has 1 to ", Config::kMaxNameBytes,
                         " bytes of UTF-8, and no control characters");
}

absl::StatusOr<Config> Config::Parse(std::string_view text, std::string path) {
  if (text.size() > kMaxBytes) {
    return InvalidArgument(path, ": a configuration may have ", FormatBytes(kMaxBytes));
  }
  Config config = {.path = std::move(path)};
  BERTH_RETURN_IF_ERROR(ConfigReader(text, config).Read());
  return config;
}

const UserConfig* Config::Find(std::string_view name) const {
  const auto found = std::ranges::find(users, name, &UserConfig::name);
  return found == users.end() ? nullptr : &*found;
}

}  // namespace berth
