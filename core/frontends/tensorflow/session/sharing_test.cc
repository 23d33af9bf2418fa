// Several users and sessions on one engine.
#include <array>
#include <atomic>
#include <thread>

#include "core/frontends/tensorflow/ops/standard_ops.h"
#include "core/frontends/tensorflow/session/test_session.h"
#include "core/memory/heap.h"
#include "core/reports/report.h"
#include "core/runtime/account.h"
#include "gmock/gmock.h"
#include "proto/berth/v1/memory.pb.h"

namespace berth {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using namespace std::chrono_literals;

std::atomic<int64_t> fake_milliseconds = 0;

DeviceTurn::Clock::time_point FakeNow() {
  return DeviceTurn::Clock::time_point(std::chrono::milliseconds(fake_milliseconds));
}

// Endless work in ticks of a millisecond, by one thread for each entry of `shares`. Gives the first
// share's part of the ticks that follow the start.
double PartOfFirst(const std::vector<DeviceShare*>& shares) {
  constexpr int kStart = 1000;
  constexpr int kCounted = 4000;
  DeviceTurn turn(FakeNow);
  std::atomic<size_t> arrived = 0;
  int ticks = 0;
  int ticks_of_first = 0;
  const auto work = [&](DeviceShare* share) {
    ++arrived;
    ASSERT_TRUE(turn.Acquire(*share).ok());
    while (ticks < kStart + kCounted) {
      // Time stands still until the others have had a moment to queue.
      do std::this_thread::sleep_for(20us);
      while (arrived < shares.size());
      ++fake_milliseconds;
      ticks_of_first += ++ticks > kStart && share == shares.front();
      if (!turn.ShouldYield()) continue;
      turn.Release();
      ASSERT_TRUE(turn.Acquire(*share).ok());
    }
    turn.Release();
  };
  std::vector<std::thread> threads;
  threads.reserve(shares.size());
  for (DeviceShare* share : shares) threads.emplace_back(work, share);
  for (std::thread& thread : threads) thread.join();
  return static_cast<double>(ticks_of_first) / kCounted;
}

TEST(DeviceTurn, GoesByWeight) {
  std::array<DeviceShare, 2> shares;
  shares[0].set_weight(3);
  EXPECT_NEAR(PartOfFirst({&shares[0], &shares[1]}), 0.75, 0.03);
}

TEST(DeviceTurn, PassesOnOnlyALoanThatHasEnded) {
  std::array<DeviceShare, 2> shares;
  DeviceTurn turn(FakeNow);
  ASSERT_TRUE(turn.Acquire(shares[0]).ok());
  std::thread waiter([&] {
    ASSERT_TRUE(turn.Acquire(shares[1]).ok());
    turn.Release();
  });
  const DeviceTurn::Loan short_loan = turn.Lend();
  std::this_thread::sleep_for(5ms);
  EXPECT_TRUE(turn.Reclaim(short_loan));
  const DeviceTurn::Loan long_loan = turn.Lend();
  fake_milliseconds += 5000;
  waiter.join();
  EXPECT_FALSE(turn.Reclaim(long_loan));
  EXPECT_LT(shares[0].used_seconds(), 0.01);
}

TEST(DeviceTurn, GivesNoMoreToAUserWithMoreThreads) {
  std::array<DeviceShare, 2> shares;
  EXPECT_NEAR(PartOfFirst({&shares[0], &shares[1], &shares[1], &shares[1]}), 0.5, 0.03);
}

class SharingTest : public SessionTest {
 protected:
  // Makes a session with the variable "v" the current one.
  std::shared_ptr<GraphSession> Open(const std::shared_ptr<Account>& account,
                                     const std::string& state_name = "") {
    session_ = *GraphSession::Open(*engine_, StandardOps(),
                                   {.account = account, .state_name = state_name});
    Variable("v", Constant("initial", Floats({2}, {1, 2})));
    return session_;
  }

  void Initialize() { Values({}, {}, {"v/Assign"}); }

  const std::shared_ptr<Account> ann_ = std::make_shared<Account>("ann", Account::Terms());
  const std::shared_ptr<Account> bob_ = std::make_shared<Account>("bob", Account::Terms());
};

TEST_F(SharingTest, AnotherUsersSessionLooksUnknownEvenAfterItsEnd) {
  const std::string handle = Open(ann_)->handle();
  EXPECT_TRUE(engine_->FindSession(handle, ann_.get()).ok());
  EXPECT_EQ(engine_->FindSession(handle, bob_.get()).status(), Engine::UnknownSession());
  const auto of_ann = [](const SessionSummary& summary) { return summary.user == "ann"; };
  EXPECT_EQ(engine_->EndSessions(of_ann, absl::CancelledError("it was killed")).size(), 1);
  EXPECT_THAT(engine_->FindSession(handle, ann_.get()).status().message(), HasSubstr("killed"));
  EXPECT_EQ(engine_->FindSession(handle, bob_.get()).status(), Engine::UnknownSession());
}

TEST_F(SharingTest, ANamedStateOutlastsItsSessionsAndIsOneUsersOwn) {
  const std::string first = Open(ann_, "model")->handle();
  Initialize();
  ASSERT_TRUE(engine_->CloseSession(first).ok());
  EXPECT_TRUE(engine_->Summarize().back().detached);
  Open(bob_, "model");
  EXPECT_TRUE(absl::IsFailedPrecondition(Run({"v"}).status()));
  Open(ann_, "model");
  EXPECT_THAT(Values({"v"}), ElementsAre(1, 2));
  engine_->EndSessions([](const SessionSummary&) { return true; }, absl::AbortedError("all"));
  EXPECT_TRUE(engine_->Summarize().empty());
  EXPECT_EQ(engine_->heap().stats().in_use_bytes, 0);
}

TEST_F(SharingTest, AQuotaCoversAllOfAUsersSessions) {
  const HostTensor large = Floats({1024}, std::vector<float>(1024));
  const auto fill = [&](const std::shared_ptr<Account>& account) {
    Open(account);
    Variable("w", Placeholder("x"));
    return Run({}, {{"x", large}}, {"w/Assign"}).status();
  };
  ann_->SetTerms({.memory_quota_bytes = 3 * large.bytes()});
  absl::Status status;
  int filled = 0;
  while (filled < 5 && (status = fill(ann_)).ok()) ++filled;
  EXPECT_THAT(filled, testing::AllOf(testing::Ge(1), testing::Le(3)));
  EXPECT_THAT(status.message(), HasSubstr("Your quota is"));
  EXPECT_EQ(fill(bob_), absl::OkStatus());
  EXPECT_EQ(ann_->usage().failed_steps, 1);
}

TEST_F(SharingTest, AReportShowsOtherUsersAsOneTotal) {
  const std::shared_ptr<GraphSession> held = Open(ann_);
  Initialize();
  const v1::MemoryReport report = ReportOn(engine_->heap(), bob_->memory().get());
  const std::string bytes = report.SerializeAsString();
  EXPECT_THAT(bytes, HasSubstr("other users"));
  EXPECT_THAT(bytes, Not(HasSubstr(held->Summarize().name)));
  EXPECT_THAT(bytes, Not(HasSubstr("ann")));
  for (const v1::MemoryChunk& chunk : report.chunks()) EXPECT_EQ(chunk.name(), "");
}

TEST_F(SharingTest, AnIdleSessionsMemoryGoesToTheHostAndComesBack) {
  Start(
      {.memory_limit_bytes = 1 << 20, .host_memory_limit_bytes = 1 << 20, .evict_idle_after = 1ms});
  Open(ann_);
  Initialize();
  while (engine_->heap().stats().total_evicted_bytes == 0) std::this_thread::sleep_for(10ms);
  EXPECT_THAT(Values({"v"}), ElementsAre(1, 2));
}

TEST_F(SharingTest, SessionsComeRunAndAreKilledAtOnce) {
  Open(ann_);
  const tensorflow::GraphDef graph = pending_;
  const auto visit = [&](const std::shared_ptr<Account>& account, const std::string& state_name) {
    for (int i = 0; i < 30; ++i) {
      const auto session = *GraphSession::Open(*engine_, StandardOps(),
                                               {.account = account, .state_name = state_name});
      absl::Status status = session->Extend(graph, std::nullopt).status();
      status.Update(session->Run({.signature = {.fetches = {"v/Assign"}}, .feeds = {}}).status());
      EXPECT_TRUE(status.ok() || absl::IsCancelled(status)) << status;
      ReportOn(engine_->heap(), account->memory().get());
      engine_->CloseSession(session->handle()).IgnoreError();
    }
  };
  const auto kill_all = [&] {
    engine_->EndSessions([](const SessionSummary&) { return true; }, absl::CancelledError("all"));
  };
  {
    const std::array<std::jthread, 4> users = {
        std::jthread(visit, ann_, ""), std::jthread(visit, ann_, "shared"),
        std::jthread(visit, ann_, "shared"), std::jthread(visit, bob_, "shared")};
    for (int i = 0; i < 20; ++i) {
      std::this_thread::sleep_for(1ms);
      kill_all();
    }
  }
  kill_all();
  EXPECT_TRUE(engine_->Summarize().empty());
  EXPECT_EQ(ann_->memory()->live_bytes() + bob_->memory()->live_bytes(), 0);
}

}  // namespace
}  // namespace berth
