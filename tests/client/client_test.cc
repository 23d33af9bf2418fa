// The client against a real server, over loopback.
#include "client/client.h"

#include <openssl/crypto.h>

#include <array>
#include <memory>
#include <numeric>
#include <thread>
#include <vector>

#include "absl/strings/str_join.h"
#include "client/connection.h"
#include "client/files/graph_file.h"
#include "core/device/cpu/cpu_device.h"
#include "core/tensor/tensor_proto.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "server/gate.h"
#include "server/server.h"

namespace berth {
namespace {

using ::testing::ElementsAre;

constexpr char kGraph[] = R"pb(
  node {
    name: "x"
    op: "Placeholder"
    attr {
      key: "dtype"
      value { type: DT_INT32 }
    }
    attr {
      key: "shape"
      value { shape { unknown_rank: true } }
    }
  }
  node { name: "minus" op: "Neg" input: "x" }
  node {
    name: "total"
    op: "VariableV2"
    attr {
      key: "dtype"
      value { type: DT_INT32 }
    }
    attr {
      key: "shape"
      value { shape {} }
    }
  }
  node {
    name: "add"
    op: "AssignAdd"
    input: [ "total", "x" ]
  }
  node {
    name: "table"
    op: "VariableV2"
    attr {
      key: "dtype"
      value { type: DT_INT32 }
    }
    attr {
      key: "shape"
      value { shape { unknown_rank: true } }
    }
  }
)pb";

// Throws, which fails the test with the status as its message.
template <typename T>
T Ok(absl::StatusOr<T> result) {
  return std::move(result).value();
}

std::unique_ptr<Server> MakeServer(int64_t limit_bytes = int64_t{4} << 30) {
  return std::make_unique<Server>(
      Ok(Engine::Create(Ok(CreateCpuDevice()), {.memory_limit_bytes = limit_bytes})),
      [](std::string_view) {});
}

std::string Listen(Server& server) {
  return "grpc://127.0.0.1:" + std::to_string(Ok(server.Listen({"127.0.0.1", 0})));
}

HostTensor Counting(int64_t count) {
  const HostTensor tensor = Ok(HostTensor::Allocate(DType::kInt32, {count}));
  std::iota(tensor.values<int32_t>().begin(), tensor.values<int32_t>().end(), 0);
  return tensor;
}

class ClientTest : public testing::Test {
 protected:
  const std::unique_ptr<Server> server_ = MakeServer();
  const Client client_ = Ok(Client::Connect(Listen(*server_), {}));
  const tensorflow::GraphDef graph_ = Ok(DecodeGraphFile(kGraph, "")).meta.graph_def();
  const RemoteSession session_ = Ok(client_.CreateSession(graph_));
  const Step add_one_ = {.feeds = {{"x", HostTensor::Scalar(1)}}, .fetches = {"add"}};

  void Initialize() { ASSERT_TRUE(session_.WriteVariable("total", HostTensor::Scalar(0)).ok()); }
};

TEST(SeveralServers, ASessionOpensOnTheRoomiestThatLivesAndStaysThere) {
  const std::array servers = {MakeServer(1 << 20), MakeServer(3 << 20), MakeServer(2 << 20)};
  const std::array addresses = {Listen(*servers[0]), Listen(*servers[1]), Listen(*servers[2])};
  const Client client = Ok(Client::Connect(absl::StrJoin(addresses, ", "), {}));
  const tensorflow::GraphDef graph = Ok(DecodeGraphFile(kGraph, "")).meta.graph_def();
  const RemoteSession first = Ok(client.CreateSession(graph));
  EXPECT_EQ(first.server(), addresses[1]);
  ASSERT_TRUE(first.WriteVariable("table", Counting(3 << 17)).ok());
  const RemoteSession second = Ok(client.CreateSession(graph));
  EXPECT_EQ(second.server(), addresses[2]);
  servers[2]->Drain({});
  EXPECT_TRUE(absl::IsUnavailable(second.ListVariables().status()));
  EXPECT_TRUE(first.ReadVariable("table").ok());
  EXPECT_EQ(Ok(client.CreateSession(graph)).server(), addresses[1]);
}

TEST_F(ClientTest, FeedsAndFetchesInChunks) {
  const HostTensor x = Counting(3'000'001);
  const auto fetched = Ok(session_.Run({.feeds = {{"x", x}}, .fetches = {"minus", "x"}}));
  EXPECT_EQ(fetched[0].IntegerAt(3'000'000), -3'000'000);
  EXPECT_TRUE(fetched[1] == x);
}

TEST_F(ClientTest, RepeatsAStepAndReportsSome) {
  Initialize();
  std::vector<int64_t> totals;
  int64_t limit = 0;
  const auto note = [&](const StepOutput& step) {
    EXPECT_EQ(step.report.number(), step.fetches[0].IntegerAt(0));
    totals.push_back(step.report.number());
    return true;
  };
  Ok(session_.Run(
      add_one_,
      {.step_count = 10, .report_every = 4, .on_step = note, .on_memory = [&](const auto& memory) {
         limit = memory.limit_bytes();
       }}));
  EXPECT_THAT(totals, ElementsAre(1, 4, 8, 10));
  EXPECT_EQ(limit, Ok(client_.GetServerInfo()).memory_limit_bytes());
  EXPECT_EQ(Ok(session_.ReadVariable("total")).IntegerAt(0), 10);
}

TEST_F(ClientTest, CancellingOrClosingEndsAnEndlessCall) {
  Initialize();
  RunOptions endless = {.step_count = INT64_MAX, .report_every = INT64_MAX};
  endless.on_step = [](const StepOutput&) { return false; };
  EXPECT_TRUE(absl::IsCancelled(session_.Run(add_one_, endless).status()));
  endless.on_step = [&](const StepOutput&) { return session_.Close().ok(); };
  EXPECT_FALSE(session_.Run(add_one_, endless).ok());
  EXPECT_TRUE(absl::IsAborted(session_.Run(add_one_).status()));
}

TEST_F(ClientTest, EachStepRunsOnceWhenTheServerKeepsNoMoreCallsOpen) {
  std::vector<RemoteSession> sessions;
  for (int i = 0; i < Gate::kMaxIdleCalls + 8; ++i) {
    const RemoteSession& session = sessions.emplace_back(Ok(client_.CreateSession(graph_)));
    ASSERT_TRUE(session.WriteVariable("total", HostTensor::Scalar(0)).ok());
    for (int total = 1; total <= 3; ++total) {
      ASSERT_EQ(Ok(session.Run(add_one_))[0].IntegerAt(0), total);
    }
  }
}

TEST_F(ClientTest, StepsGoOnAfterAFailureAndFromSeveralThreads) {
  EXPECT_TRUE(absl::IsFailedPrecondition(session_.Run(add_one_).status()));
  Initialize();
  {
    std::array<std::jthread, 4> threads;
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (int i = 0; i < 50; ++i) EXPECT_TRUE(session_.Run(add_one_).ok());
      });
    }
  }
  EXPECT_EQ(Ok(session_.Run(add_one_))[0].IntegerAt(0), 201);
}

TEST_F(ClientTest, ARunThatBreaksOffIsNotApplied) {
  Connection connection(Ok(server_->OpenChannel()));
  v1::CreateSessionRequest create;
  *create.mutable_graph() = graph_;
  create.set_state_name("shared");
  const RemoteSession twin = Ok(client_.CreateSession(graph_, create));
  ASSERT_TRUE(twin.WriteVariable("total", HostTensor::Scalar(0)).ok());
  v1::RunRequest request;
  request.set_session(Ok(connection.Call(&Connection::Stub::CreateSession, create)).session());
  request.add_targets("add");
  request.add_feeds()->set_name("x");
  EncodeTensor(HostTensor::Scalar(1), request.mutable_feeds(0)->mutable_tensor());

  grpc::ClientContext context;
  const auto stream = connection.stub().RunEach(&context);
  v1::RunEvents reply;
  ASSERT_TRUE(stream->Write(request) && stream->Read(&reply) && reply.finished());
  request.set_more(true);
  stream->WriteLast(request, {});
  ASSERT_TRUE(stream->Read(&reply));
  EXPECT_TRUE(reply.events(0).has_failure());
  EXPECT_TRUE(absl::IsInvalidArgument(FromGrpc(stream->Finish())));
  EXPECT_EQ(Ok(twin.ReadVariable("total")).IntegerAt(0), 1);
}

TEST_F(ClientTest, AFailureCarriesItsDiagnoses) {
  const auto failure = FailureOf(session_.Run(add_one_).status());
  ASSERT_TRUE(failure);
  EXPECT_EQ(failure->diagnoses(0).kind(), v1::Diagnosis::UNINITIALIZED);
  EXPECT_EQ(Ok(session_.Check({.step = add_one_})).failure().message(), failure->message());
  EXPECT_FALSE(Ok(session_.Check({.step = add_one_, .assume_initialized = true})).has_failure());
}

TEST_F(ClientTest, ChecksAShapeThatItCouldNeverSend) {
  const CheckedStep huge = {.step = {.fetches = {"minus"}},
                            .shapes = {{"x", DType::kInt32, {1 << 20, 1 << 20}}}};
  const v1::Failure failure = Ok(session_.Check(huge)).failure();
  EXPECT_EQ(failure.code(), static_cast<int>(absl::StatusCode::kResourceExhausted));
  EXPECT_EQ(failure.memory().verdict().cause(), v1::MemoryVerdict::CAUSE_TOO_LARGE);
}

TEST_F(ClientTest, ListsVariablesAndSessions) {
  Initialize();
  for (const v1::VariableInfo& variable : Ok(session_.ListVariables())) {
    EXPECT_EQ(variable.initialized(), variable.name() == "total");
  }
  EXPECT_EQ(Ok(session_.ListVariables()).size(), 2);
  EXPECT_FALSE(session_.WriteVariable("total", HostTensor::Scalar(1.5F)).ok());
  EXPECT_FALSE(session_.ReadVariable("minus").ok());
  Ok(client_.CreateSession({}));
  const auto sessions = Ok(client_.ListSessions());
  ASSERT_EQ(sessions.size(), 1);
  EXPECT_EQ(sessions[0].name(), session_.name());
}

TEST_F(ClientTest, AGraphOfManyMessagesIsAddedWholeOrNotAtAll) {
  tensorflow::GraphDef graph;
  for (int i = 0; i < 5; ++i) {
    graph.add_node()->set_name(std::string(600'000, static_cast<char>('a' + i)));
    graph.mutable_node(i)->set_op("NoOp");
  }
  *graph.add_node() = graph_.node(0);
  EXPECT_FALSE(session_.Extend(graph).ok());
  graph.mutable_node()->RemoveLast();
  EXPECT_TRUE(session_.Extend(graph).ok());
  EXPECT_EQ(Ok(client_.ListSessions())[0].node_count(), graph_.node_size() + 5);
}

TEST_F(ClientTest, WatchesMemoryUntilTold) {
  int reports = 0;
  const auto count = [&](const v1::MemoryReport&) { return ++reports < 3; };
  EXPECT_TRUE(client_.WatchMemory(std::chrono::milliseconds(1), count).ok());
  EXPECT_EQ(reports, 3);
}

// Takes 9 GiB of memory, so tools/test runs it on its own.
TEST_F(ClientTest, DISABLED_ThreeGibibytesGoUpAndComeBack) {
  constexpr int32_t kCount = 3 << 28;
  ASSERT_TRUE(session_.WriteVariable("table", Counting(kCount)).ok());
  const auto fetched = Ok(session_.Run({.fetches = {"table"}}));
  ASSERT_TRUE(session_.Close().ok());
  EXPECT_TRUE(fetched[0] == Counting(kCount));
}

// OpenSSL's clean-up would race with gRPC's threads, and now and then free something twice.
TEST(ClientDeathTest, OpenSslIsNotCleanedUpAtExit) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto connect_and_exit = [] {
    Client::Connect("grpcs://127.0.0.1:1").IgnoreError();
    OPENSSL_atexit([] { std::_Exit(1); });
    std::exit(0);
  };
  EXPECT_EXIT(connect_and_exit(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace berth
