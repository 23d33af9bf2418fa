#include "server/access/config.h"

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "server/access/config_edit.h"
#include "server/access/tokens.h"

namespace berth {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

std::string Quoted(std::string_view token) { return "\"" + HashToken(token) + "\""; }

TEST(Config, ReadsEverySetting) {
  const auto config = Config::Parse("[users.ann]\ntokens = [" + Quoted("a") +
                                        "]\nrole = 'admin'\nmemory_quota = '1.5 GiB'\nweight = 2\n"
                                        "storage = '/data'\n[users.bob]\n",
                                    "lab.toml");
  ASSERT_TRUE(config.ok()) << config.status();
  const UserConfig& ann = *config->Find("ann");
  EXPECT_THAT(ann.token_hashes, ElementsAre(HashToken("a")));
  EXPECT_EQ(ann.role, Role::kAdmin);
  EXPECT_EQ(ann.memory_quota_bytes, int64_t{3} << 29);
  EXPECT_EQ(ann.weight, 2);
  EXPECT_THAT(*ann.storage, ElementsAre("/data"));
  EXPECT_FALSE(config->Find("bob")->storage.has_value());
}

TEST(Config, NamesTheLineAndCauseOfAMistake) {
  const std::vector<std::pair<std::string, std::string>> mistakes = {
      {"weigth = 2", "\"weigth\" is not a setting"},
      {"weight = 0", "weight must be"},
      {"weight = nan", "weight must be"},
      {"weight = '2'", "weight must be"},
      {"role = 'root'", "a role is"},
      {"memory_quota = '4G'", "4G"},
      {"memory_quota = 1.5", "memory_quota must be"},
      {"storage = ['data']", "absolute"},
      {"tokens = ['berth_secret']", "never the tokens themselves"},
      {"tokens = [berth_secret]", "value"},
      {"tokens = [" + Quoted("a") + "," + Quoted("a") + "]", "too"},
      {"[server]", "\"server\" is not known"},
      {"[users.'']", "a user's name"},
      {"[users.ann]", "redefine"},
      {"[[", "header"},
  };
  for (const auto& [line, cause] : mistakes) {
    const absl::Status error = Config::Parse("# é\n[users.ann]\n" + line, "lab.toml").status();
    EXPECT_THAT(error.message(), StartsWith("lab.toml:3: ")) << line;
    EXPECT_THAT(error.message(), HasSubstr(cause));
    EXPECT_THAT(error.message(), Not(HasSubstr("secret")));
  }
}

TEST(ConfigEdit, AddsAndRevokesAndKeepsTheRest) {
  const std::string original = "# Lab\r\n[users.ann] # é\r\ntokens = [" + Quoted("a") + "] # é\r\n";
  const std::string added = *WithTokenAdded(original, "", "ann", {}, HashToken("b"));
  EXPECT_THAT(Config::Parse(added, "")->Find("ann")->token_hashes,
              ElementsAre(HashToken("b"), HashToken("a")));
  EXPECT_EQ(WithTokensRevoked(added, "", "ann", "b")->text, original);
  EXPECT_EQ(WithTokensRevoked(added, "", "ann", HashToken("b").substr(7, 6))->text, original);
  EXPECT_THAT(WithTokensRevoked(added, "", "ann", "")->text, HasSubstr("tokens = [] # é"));
  EXPECT_FALSE(WithTokensRevoked(added, "", "ann", "sha256").ok());
  EXPECT_FALSE(WithTokensRevoked(added, "", "bob", "").ok());
}

TEST(ConfigEdit, AddsAUserOrTheirFirstToken) {
  const std::string name = "<b>\"x\\.y";
  const std::string text = *WithTokenAdded("[users.ann]", "", name, Role::kMonitor, HashToken("a"));
  const Config config = *Config::Parse(*WithTokenAdded(text, "", "ann", {}, HashToken("b")), "");
  EXPECT_EQ(config.Find(name)->role, Role::kMonitor);
  EXPECT_THAT(config.Find("ann")->token_hashes, ElementsAre(HashToken("b")));
  EXPECT_FALSE(WithTokenAdded(text, "", "ann", Role::kAdmin, HashToken("b")).ok());
  EXPECT_THAT(
      WithTokenAdded("users.ann.weight = 2", "", "ann", {}, HashToken("b")).status().message(),
      HasSubstr("is unchanged"));
}

TEST(Tokens, AreFoundInEitherKindOfHeader) {
  EXPECT_EQ(TokenInAuthorization("bearer  t0"), "t0");
  EXPECT_EQ(TokenInAuthorization("Basic YW5uOnQw"), "t0");
  EXPECT_EQ(TokenInAuthorization("t0"), "");
  EXPECT_NE(*NewToken(), *NewToken());
}

}  // namespace
}  // namespace berth
