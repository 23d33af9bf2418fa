#include "server/access/config_edit.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "core/base/status.h"
#include "server/access/tokens.h"

namespace berth {
namespace {

std::string TomlKey(std::string_view name) {
  const auto is_bare = [](char c) { return absl::ascii_isalnum(c) || c == '_' || c == '-'; };
  if (std::ranges::all_of(name, is_bare)) return std::string(name);
  return absl::StrCat("\"", absl::StrReplaceAll(name, {{"\\", "\\\\"}, {"\"", "\\\""}}), "\"");
}

// TOML can say one thing in many ways, so each edit is read back.
absl::Status CheckTokens(std::string_view text, const std::string& path, std::string_view user,
                         const std::vector<std::string>& expected) {
  const absl::StatusOr<Config> config = Config::Parse(text, path);
  const UserConfig* found = config.ok() ? config->Find(user) : nullptr;
  if (found != nullptr && std::ranges::is_permutation(found->token_hashes, expected)) {
    return absl::OkStatus();
  }
  return FailedPrecondition(path, " is unchanged, because it does not have \"", user,
                            "\" in the form that this command edits: a line [users.", TomlKey(user),
                            "], and below it a line tokens = [...]");
}

void EraseElement(std::string& text, size_t begin) {
  constexpr char kBlanks[] = " \t";
  size_t end = text.find_first_not_of(kBlanks, text.find(text[begin], begin + 1) + 1);
  if (end != std::string::npos && text[end] == ',') {
    end = text.find_first_not_of(kBlanks, end + 1);
  } else if (const size_t before = text.find_last_not_of(kBlanks, begin - 1); text[before] == ',') {
    begin = before;
  }
  text.erase(begin, end - begin);
}

}  // namespace

absl::StatusOr<std::string> WithTokenAdded(std::string text, const std::string& path,
                                           std::string_view user, std::optional<Role> role,
                                           std::string_view hash) {
  BERTH_RETURN_IF_ERROR(CheckUserName(user));
  BERTH_ASSIGN_OR_RETURN(const Config config, Config::Parse(text, path));
  const UserConfig* known = config.Find(user);
  if (known != nullptr && role && *role != known->role) {
    return InvalidArgument("\"", user, "\" has the role \"", RoleName(known->role),
                           "\". To change it, edit ", path);
  }
  const std::string_view newline = text.find("\r\n") == std::string::npos ? "\n" : "\r\n";
  const std::string quoted = absl::StrCat("\"", hash, "\"");
  const std::string line = absl::StrCat("tokens = [", quoted, "]", newline);
  if (!text.empty() && !text.ends_with('\n')) text += newline;
  if (known == nullptr) {
    absl::StrAppend(&text, text.empty() ? "" : newline, "[users.", TomlKey(user), "]", newline,
                    line);
    if (role) absl::StrAppend(&text, "role = \"", RoleName(*role), "\"", newline);
  } else if (known->tokens_offset) {
    text.insert(*known->tokens_offset + 1, known->token_hashes.empty() ? quoted : quoted + ", ");
  } else {
    text.insert(text.find('\n', known->table_offset) + 1, line);
  }
  std::vector<std::string> hashes = known ? known->token_hashes : std::vector<std::string>();
  hashes.emplace_back(hash);
  BERTH_RETURN_IF_ERROR(CheckTokens(text, path, user, hashes));
  return text;
}

absl::StatusOr<Revocation> WithTokensRevoked(std::string text, const std::string& path,
                                             std::string_view user, std::string_view which) {
  BERTH_ASSIGN_OR_RETURN(const Config config, Config::Parse(text, path));
  const UserConfig* known = config.Find(user);
  if (known == nullptr) return NotFound(path, " has no user \"", user, "\"");
  const std::string beginning = absl::AsciiStrToLower(which);
  Revocation revocation = {.text = std::move(text), .hashes = {}};
  std::vector<std::string> kept;
  for (size_t i = known->token_hashes.size(); i-- > 0;) {
    const std::string& hash = known->token_hashes[i];
    const bool is_meant = hash == HashToken(which) || hash.starts_with(beginning) ||
                          hash.starts_with("sha256:" + beginning);
    (is_meant ? revocation.hashes : kept).push_back(hash);
    if (is_meant) EraseElement(revocation.text, known->hash_offsets[i]);
  }
  if (revocation.hashes.empty()) {
    return NotFound("\"", user, "\" has no ", which.empty() ? "" : "such ", "token in ", path);
  }
  if (revocation.hashes.size() > 1 && !which.empty()) {
    return InvalidArgument(revocation.hashes.size(), " hashes of \"", user,
                           "\" begin like that; give more digits");
  }
  BERTH_RETURN_IF_ERROR(CheckTokens(revocation.text, path, user, kept));
  return revocation;
}

}  // namespace berth
