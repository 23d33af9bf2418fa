// The small parts of the server. tests/server has the whole, with real clients.
#include <vector>

#include "core/base/log.h"
#include "core/rpc/address.h"
#include "gtest/gtest.h"
#include "server/gate.h"
#include "server/recent_requests.h"

namespace berth {
namespace {

TEST(HostAndPort, ParsesWhatPeopleType) {
  EXPECT_EQ(HostAndPort::Parse("grpc://localhost:22/")->ToString(), "localhost:22");
  EXPECT_EQ(HostAndPort::Parse("[::1]:0")->host, "[::1]");
  for (const char* text : {"", "2222", ":2222", "host:", "host:65536", "host:-1", "::1:22"}) {
    EXPECT_FALSE(HostAndPort::Parse(text).ok()) << text;
  }
}

TEST(RecentRequests, RefuseARepeatWithinTheirWindow) {
  RecentRequests recent;
  EXPECT_TRUE(recent.Claim(-7).ok());
  EXPECT_TRUE(recent.Claim(0).ok() && recent.Claim(0).ok());
  for (size_t id = 1; id < RecentRequests::kRemembered; ++id) ASSERT_TRUE(recent.Claim(id).ok());
  EXPECT_TRUE(absl::IsAborted(recent.Claim(-7)));
  EXPECT_TRUE(recent.Claim(-8).ok());
  EXPECT_TRUE(recent.Claim(-7).ok());
}

TEST(RecentRequests, KeepTheLastRepliesWithinABound) {
  RecentRequests recent;
  recent.NoteReply(1, "one");
  EXPECT_EQ(recent.ReplyTo(1), "one");
  recent.NoteReply(2, std::string(RecentRequests::kMostReplyBytes, 'x'));
  EXPECT_EQ(recent.ReplyTo(1), std::nullopt);
  EXPECT_TRUE(recent.ReplyTo(2).has_value());
}

TEST(Gate, LimitsCallsAndClosesForGood) {
  Gate gate;
  std::vector<Gate::Pass> passes(Gate::kMaxCalls);
  for (Gate::Pass& pass : passes) pass = *gate.Enter("");
  EXPECT_TRUE(absl::IsResourceExhausted(gate.Enter("").status()));
  passes.pop_back();
  EXPECT_TRUE(gate.Enter("").ok());
  gate.Drain({});
  passes.clear();
  EXPECT_TRUE(absl::IsUnavailable(gate.Enter("").status()));
}

TEST(Gate, LeavesRoomBesideOneUsersCalls) {
  Gate gate;
  std::vector<Gate::Pass> passes(Gate::kMaxCallsOfUser);
  for (Gate::Pass& pass : passes) pass = *gate.Enter("ann");
  EXPECT_TRUE(absl::IsResourceExhausted(gate.Enter("ann").status()));
  EXPECT_TRUE(gate.Enter("bob").ok());
  passes.pop_back();
  EXPECT_TRUE(gate.Enter("ann").ok());
}

TEST(FormatLogLine, KeepsAnEventOnOneLine) {
  EXPECT_EQ(FormatLogLine({}, "a \"b\"\n\33[2J", false),
            "1970-01-01T00:00:00.000Z a \"b\"\\n\\x1b[2J\n");
  EXPECT_EQ(FormatLogLine({}, "a \"b\"\n", true),
            R"({"time":"1970-01-01T00:00:00.000Z","event":"a \"b\"\n"})"
            "\n");
}

}  // namespace
}  // namespace berth
