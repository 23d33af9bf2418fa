// Everything behind the services, from many threads at once. ThreadSanitizer cannot see the locks
// of the prebuilt gRPC, so this stays below it.
#include "server/backend.h"

#include <atomic>
#include <functional>
#include <thread>
#include <vector>

#include "core/device/cpu/cpu_device.h"
#include "core/frontends/tensorflow/ops/standard_ops.h"
#include "gmock/gmock.h"
#include "google/protobuf/text_format.h"
#include "proto/berth/v1/api.pb.h"
#include "server/access/tokens.h"
#include "server/web/pages.h"

namespace berth {
namespace {

constexpr int kRounds = 40;

constexpr char kGraph[] = R"(
    node { name: "v" op: "VariableV2" attr { key: "dtype" value { type: DT_FLOAT } }
           attr { key: "shape" value { shape { dim { size: 65536 } } } } }
    node { name: "double" op: "AssignAdd" input: ["v", "v"] })";

// Bob comes and goes, and Ann's terms change.
Config ConfigOfRound(int round) {
  Config config = {.path = "test"};
  config.users.push_back(
      {.name = "root", .token_hashes = {HashToken("root")}, .role = Role::kAdmin});
  config.users.push_back({.name = "ann",
                          .token_hashes = {HashToken("ann")},
                          .memory_quota_bytes = (1 + round % 4) << 20,
                          .weight = 1.0 + round % 3});
  if (round % 8 != 7) config.users.push_back({.name = "bob", .token_hashes = {HashToken("bob")}});
  return config;
}

class BusyBackend : public testing::Test {
 protected:
  BusyBackend() {
    // Through the wire's format, as in a request. A map that was parsed from text is built on its
    // first read, under a lock inside protobuf that ThreadSanitizer cannot see.
    tensorflow::GraphDef parsed;
    EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(kGraph, &parsed));
    EXPECT_TRUE(graph_.ParseFromString(parsed.SerializeAsString()));
    EXPECT_EQ(backend_.Configure(ConfigOfRound(0), {}), absl::OkStatus());
  }

  absl::Status Train(const std::string& token, const std::string& state_name) {
    const absl::StatusOr<Caller> caller = backend_.users().Authenticate(token);
    if (!caller.ok()) return caller.status();
    const auto opened = backend_.Open(*caller, {.state_name = state_name}, graph_, "peer");
    if (!opened.ok()) return opened.status();
    const std::string& handle = opened->session->handle();
    backend_.tf_sessions().Add(opened->session, "peer", 0, *caller)->NoteContainers(graph_);
    absl::Status status = opened->session->WriteVariable("v", ones_);
    for (int step = 1; step <= 3 && status.ok(); ++step) {
      const absl::StatusOr<Visit> visit =
          backend_.Enter(*caller, handle, [] { return CallSource(); });
      if (!visit.ok()) return visit.status();
      status = backend_.tf_sessions().Of(visit->session)->requests().Claim(step);
      status.Update(
          visit->session->Run({.signature = {.targets = {"double"}}, .feeds = {}}).status());
      steps_ += status.ok();
    }
    backend_.Close(**caller, handle, "peer").IgnoreError();
    return status;
  }

  void KillSome(size_t most) {
    const Caller root = *backend_.users().Authenticate("root");
    const v1::ListSessionsResponse list = backend_.ListSessions(*root);
    for (int i = 0; i < list.sessions_size() && most-- > 0; ++i) {
      backend_.Kill(*root, list.sessions(i).name(), "test").IgnoreError();
    }
  }

  // Four variables fit on the device, and the rest are evicted.
  Backend backend_{
      Engine::Create(CreateCpuDevice(2).value(), {.memory_limit_bytes = 1 << 20,
                                                  .host_memory_limit_bytes = 16 << 20,
                                                  .evict_idle_after = std::chrono::milliseconds(1)})
          .value(),
      StandardOps(), [](std::string_view) {}};
  tensorflow::GraphDef graph_;
  const HostTensor ones_ = HostTensor::Of<float>({65536}, std::vector<float>(65536, 1));
  std::atomic<int> steps_ = 0;
};

TEST_F(BusyBackend, TrainsReloadsKillsAndReportsAtOnce) {
  using enum absl::StatusCode;
  const auto train = [this](const std::string& token, const std::string& state_name) {
    return [=, this](int) {
      const absl::Status status = Train(token, state_name);
      EXPECT_THAT(status.code(),
                  testing::AnyOf(kOk, kCancelled, kUnauthenticated, kResourceExhausted))
          << status;
    };
  };
  const Pages pages(backend_, /*is_on_loopback=*/true);
  const auto read_pages = [&](int round) {
    for (const char* path : {"/", "/metrics", "/status.json"}) {
      const PageRequest request = {path, "localhost", round % 2 ? "Bearer root" : "Bearer ann"};
      EXPECT_EQ(pages.Answer(request, {}).status, 200);
    }
  };
  const std::vector<std::function<void(int)>> jobs = {
      train("ann", ""),
      train("ann", "shared"),
      train("ann", "shared"),
      train("bob", ""),
      train("bob", "shared"),
      train("root", ""),
      read_pages,
      [this](int) { KillSome(1); },
      [this](int round) { EXPECT_TRUE(backend_.Configure(ConfigOfRound(round), {}).ok()); }};
  {
    std::vector<std::jthread> threads;
    threads.reserve(jobs.size());
    for (const auto& job : jobs) {
      threads.emplace_back([&job] {
        for (int round = 0; round < kRounds; ++round) {
          job(round);
          std::this_thread::sleep_for(std::chrono::milliseconds(5));
        }
      });
    }
  }
  EXPECT_GT(steps_, 0);
  KillSome(Engine::kMaxSessions);
  KillSome(Engine::kMaxSessions);  // The states that the first left without a session.
  EXPECT_THAT(backend_.engine().Summarize(), testing::IsEmpty());
  for (const auto& account : backend_.users().Accounts()) {
    // The housekeeper may hold a state for a moment longer.
    while (account->memory()->live_bytes() > 0) std::this_thread::yield();
  }
}

}  // namespace
}  // namespace berth
