// Steps that are short of memory, or whose memory fails.

#include <atomic>
#include <thread>

#include "absl/strings/str_cat.h"
#include "core/frontends/tensorflow/session/test_session.h"
#include "core/memory/heap.h"
#include "core/reports/report.h"
#include "core/runtime/failing_device.h"
#include "gmock/gmock.h"
#include "proto/berth/v1/memory.pb.h"

namespace berth {
namespace {

using absl::StrCat;
using testing::HasSubstr;

constexpr int64_t kSide = 512;
constexpr int64_t kMatrixBytes = kSide * kSide * 4;

HostTensor Filled(const Shape& shape, float value) {
  return Floats(shape, std::vector<float>(NumElements(shape), value));
}

class MemoryTest : public SessionTest {
 protected:
  // A matrix that the step has to compute, from the scalar "seed".
  std::string Matrix(const std::string& name, const std::string& seed) {
    return Add(name, "Fill",
               {Constant(name + "/shape", HostTensor::Of<int32_t>({2}, {kSide, kSide})), seed});
  }

  std::string Total(const std::string& name, const std::string& matrix) {
    return Add(name, "Sum",
               {matrix, Constant(name + "/axes", HostTensor::Of<int32_t>({2}, {0, 1}))});
  }

  // Passes "x" through `count` variables, which the target "init" initializes.
  std::string Layers(int count) {
    std::string value = Placeholder("x");
    Names initializers;
    for (int i = 0; i < count; ++i) {
      const std::string name = StrCat("w", i);
      Variable(name, Matrix(name + "/value", Constant(name + "/seed", Floats({}, {1.0F / kSide}))));
      initializers.push_back(StrCat("^", name, "/Assign"));
      value = Add(StrCat("h", i), "MatMul", {value, name});
    }
    Add("init", "NoOp", initializers);
    return Total("total", value);
  }

  // Of all buffers but caches.
  int64_t LiveBytes() const { return session_->Summarize().memory_bytes; }
};

TEST_F(MemoryTest, AFailureOfAnyAllocationOrCopyLeaksNothingAndKeepsTheVariables) {
  auto owned = std::make_unique<FailingDevice>();
  FailingDevice& device = *owned;
  Start({.memory_limit_bytes = 4 * kMatrixBytes, .host_memory_limit_bytes = 16 * kMatrixBytes}, {},
        std::move(owned));
  const std::string total = Layers(6);
  Values({}, {}, {"init"});
  const Feeds feeds = {{"x", Filled({kSide / 2, kSide}, 2)}};
  const std::vector<double> expected = Values({total}, feeds);
  const int64_t live_bytes = LiveBytes();

  int failures = 0;
  for (;; ++failures) {
    device.FailCall(failures + 1);
    const absl::Status status = Run({total}, feeds).status();
    if (device.failure_pending()) break;
    ASSERT_THAT(status.message(), HasSubstr("planted")) << "call " << failures + 1;
    ASSERT_EQ(LiveBytes(), live_bytes) << "call " << failures + 1;
    ASSERT_EQ(Values({total}, feeds), expected) << "call " << failures + 1;
  }
  EXPECT_GE(failures, 8);
  device.FailCall(0);
  ASSERT_TRUE(engine_->CloseSession(session_->handle()).ok());
  EXPECT_EQ(engine_->heap().stats().in_use_bytes + engine_->heap().stats().evicted_bytes, 0);
}

TEST_F(MemoryTest, AStepThatSpillsIsWarnedAndLoggedOnce) {
  Names log;
  Start({.memory_limit_bytes = 3 * kMatrixBytes,
         .host_memory_limit_bytes = 16 * kMatrixBytes,
         .log = [&](std::string_view line) { log.emplace_back(line); }});
  const std::string total = Layers(4);
  Values({}, {}, {"init"});
  log.clear();
  for (int step = 0; step < 3; ++step) {
    const absl::StatusOr<StepResult> result = Run({total}, {{"x", Filled({1, kSide}, 1)}});
    ASSERT_TRUE(result.ok()) << result.status();
    ASSERT_EQ(result->warnings.size(), 1);
    EXPECT_THAT(result->warnings[0].message, HasSubstr("went to host memory"));
  }
  EXPECT_THAT(log, testing::ElementsAre(HasSubstr("went to host memory")));
}

TEST_F(MemoryTest, ARefusalNamesTheLargestBatchThatFits) {
  Start({.memory_limit_bytes = 4 * kMatrixBytes, .host_memory_limit_bytes = 0});
  const std::string total = Layers(2);
  Values({}, {}, {"init"});
  const auto run = [&](int64_t rows) {
    return Run({total}, {{"x", Filled({rows, kSide}, 1)}}).status();
  };
  const absl::Status refusal = run(4 * kSide);
  const std::optional<v1::MemoryReport> report = AttachedMemoryReport(refusal);
  ASSERT_TRUE(report.has_value()) << refusal;
  const int64_t rows = report->refused().largest_batch_size();
  EXPECT_THAT(refusal.message(), HasSubstr(StrCat("A batch of ", rows, " would fit")));
  EXPECT_TRUE(run(rows).ok());
  EXPECT_TRUE(absl::IsResourceExhausted(run(rows + 1)));
}

TEST_F(MemoryTest, ARefusalTellsOptimizerStateAndSavedActivations) {
  Start({.memory_limit_bytes = 4 * kMatrixBytes, .host_memory_limit_bytes = 0});
  const std::string one = Constant("one", Floats({}, {1}));
  Values({}, {}, {Variable("w", Matrix("a", one)) + "/Assign"});
  Values({}, {}, {Variable("w/Adam_1", Matrix("b", one)) + "/Assign"});
  Add("h", "MatMul", {"w", "w"});
  Add("y", "MatMul", {"h", "w"});
  const std::string message(
      Run({Add("gradients/y_grad/MatMul", "MatMul", {"h", "y"})}).status().message());
  EXPECT_THAT(message, HasSubstr("variables 1.00 MiB"));
  EXPECT_THAT(message, HasSubstr("optimizer state 1.00 MiB"));
  EXPECT_THAT(message, HasSubstr("saved activations 2.00 MiB"));
}

TEST_F(MemoryTest, AStepWaitsForTheMemoryOfOneThatIsRunning) {
  Start({.memory_limit_bytes = 4 * kMatrixBytes, .host_memory_limit_bytes = 0});
  const std::string matrix = Matrix("matrix", Placeholder("seed"));
  const std::string total = Total("total", Add("square", "MatMul", {matrix, matrix}));
  BeginLoop("loop", {total}, "always");
  Add("always", "Equal", {"loop/0", "loop/0"});
  EndLoop("loop", {Add("negated", "Neg", {"loop/body_0"})});
  const Feeds feeds = {{"seed", Floats({}, {1})}};

  // The endless step ends once the other has been polled often enough to be waiting.
  std::atomic<int> polls = 0;
  StepRequest waiting = Request({total}, feeds);
  waiting.cancellation.poll = [&] {
    ++polls;
    return absl::OkStatus();
  };
  StepRequest endless = Request({"loop/exit_0"}, feeds);
  endless.cancellation.poll = [&] {
    return polls < 10 ? absl::OkStatus() : absl::CancelledError();
  };
  std::jthread other(
      [&] { EXPECT_EQ(session_->Run(endless).status().code(), absl::StatusCode::kCancelled); });
  while (LiveBytes() < 2 * kMatrixBytes) std::this_thread::yield();
  EXPECT_TRUE(session_->Run(waiting).ok());
  EXPECT_GE(polls.exchange(10), 10);
}

TEST_F(MemoryTest, VariablesAreInitializedAgainWithoutASecondCopy) {
  Start({.memory_limit_bytes = 6 << 20, .host_memory_limit_bytes = 0});
  Constant("shape", HostTensor::Of<int32_t>({1}, {1 << 18}));
  Names initializers;
  for (const std::string name : {"a", "b", "c", "d"}) {
    Add(name + "/random", "RandomUniform", {"shape"},
        "attr { key: 'dtype' value { type: DT_FLOAT } }");
    initializers.push_back(Variable(name, Add(name + "/value", "Neg", {name + "/random"})) +
                           "/Assign");
  }
  for (int run = 0; run < 2; ++run) EXPECT_EQ(Run({}, {}, initializers).status(), absl::OkStatus());
}

TEST_F(MemoryTest, LargeTensorsAreUsedUpBeforeOthersAreMade) {
  std::vector<int64_t> peaks;
  for (const bool optimize : {false, true}) {
    Start({}, {.disabled_passes = optimize ? PassSet() : ~PassSet()});
    Names squares;
    for (int i = 0; i < 8; ++i) {
      const std::string matrix = Matrix(StrCat("matrix", i), Placeholder(StrCat("seed", i)));
      squares.push_back(Add(StrCat("square", i), "MatMul", {matrix, matrix}));
    }
    Names totals;
    Feeds feeds;
    for (int i = 0; i < 8; ++i) {
      totals.push_back(Total(StrCat("total", i), squares[i]));
      feeds.emplace_back(StrCat("seed", i), Floats({}, {0.5F * static_cast<float>(i)}));
    }
    peaks.push_back(Check(totals, feeds).peak_bytes / kMatrixBytes);
    EXPECT_EQ(Values(totals, feeds)[4], 4.0 * kSide * kSide * kSide);
  }
  EXPECT_THAT(peaks, testing::ElementsAre(10, 3));  // Each product takes two dense factors.
}

}  // namespace
}  // namespace berth
