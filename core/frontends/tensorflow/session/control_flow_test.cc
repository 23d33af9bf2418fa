// Guards, loops, and shapes that depend on values.

#include <thread>

#include "core/frontends/tensorflow/session/test_session.h"
#include "gmock/gmock.h"

namespace berth {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

HostTensor Int(int32_t value) { return HostTensor::Scalar(value); }

class ControlFlowTest : public SessionTest {
 protected:
  ControlFlowTest() {
    Placeholder("x");
    Placeholder("n", DType::kInt32);
    Placeholder("p", DType::kBool);
    Constant("zero", Int(0));
    Constant("one", Int(1));
  }

  // A loop of `n` iterations whose variable 0 counts them. Returns the next count.
  std::string BeginCountedLoop(const std::string& name, Names others) {
    others.insert(others.begin(), "zero");
    BeginLoop(name, others, Add(name + "/less", "Less", {name + "/0", Invariant(name, "n")}));
    return Add(name + "/count", "Add", {name + "/body_0", Invariant(name, "one")});
  }

  static Feeds With(int32_t n, bool p = true) {
    return {{"x", Floats({2}, {1, 2})}, {"n", Int(n)}, {"p", HostTensor::Scalar(p)}};
  }
};

TEST_F(ControlFlowTest, ATripCountCompilesNothing) {
  const std::string count = BeginCountedLoop("loop", {"x"});
  EndLoop("loop", {count, Add("twice", "Add", {"loop/body_1", "loop/body_1"})});
  EXPECT_THAT(Values({"loop/exit_1"}, With(0)), ElementsAre(1, 2));
  const absl::StatusOr<StepResult> again = Run({"loop/exit_1"}, With(3));
  EXPECT_EQ(again->fetches[0], Floats({2}, {8, 16}));
  EXPECT_EQ(again->compile_time.count(), 0);
}

TEST_F(ControlFlowTest, LoopVariablesAdvanceTogether) {
  const std::string count = BeginCountedLoop("loop", {"x", Add("minus", "Neg", {"x"})});
  EndLoop("loop", {count, "loop/body_2", "loop/body_1"});
  EXPECT_THAT(Values({"loop/exit_1", "loop/exit_2"}, With(3)), ElementsAre(-1, -2, 1, 2));
}

TEST_F(ControlFlowTest, TwoLoopsMayShareAFrameName) {
  const std::string first = BeginCountedLoop("loop#1", {"x"});
  EndLoop("loop#1", {first, Add("minus", "Neg", {"loop#1/body_1"})});
  const std::string second = BeginCountedLoop("loop#2", {"loop#1/exit_1"});
  EndLoop("loop#2", {second, Add("twice", "Add", {"loop#2/body_1", "loop#2/body_1"})});
  EXPECT_THAT(Values({"loop#2/exit_1"}, With(3)), ElementsAre(-8, -16));
}

TEST_F(ControlFlowTest, ATensorMayGrowInALoop) {
  const std::string count = BeginCountedLoop("loop", {"x"});
  EndLoop("loop", {count, Add("longer", "ConcatV2",
                              {"loop/body_1", Invariant("loop", "x"), Invariant("loop", "zero")})});
  EXPECT_THAT(Values({"loop/exit_1"}, With(2)), ElementsAre(1, 2, 1, 2, 1, 2));
  EXPECT_THAT(Values({"loop/exit_1"}, With(0)), ElementsAre(1, 2));
}

TEST_F(ControlFlowTest, ALongTensorGrowsInPlaceForManyIterationsOfOneProgram) {
  const std::string start = Constant("start", Floats({20}, std::vector<float>(20, 7)));
  const std::string count = BeginCountedLoop("loop", {start});
  EndLoop("loop", {count, Add("longer", "ConcatV2",
                              {"loop/body_1", Invariant("loop", "x"), Invariant("loop", "zero")})});
  const std::string program = Check({"loop/exit_1"}, With(50)).program;
  const std::string body = program.substr(program.find("loop\n"));
  EXPECT_EQ(Count(body, "scatter replace"), 1) << program;
  EXPECT_EQ(Count(body.substr(0, body.find("end loop")), "float32[56] = copy"), 0) << program;
  std::vector<double> expected(20, 7);
  for (int iterations = 0; iterations < 50; ++iterations) {
    ASSERT_EQ(Values({"loop/exit_1"}, With(iterations)), expected);
    expected.insert(expected.end(), {1, 2});
  }
}

TEST_F(ControlFlowTest, AnIterationSeesTheWritesOfEarlierOnes) {
  const std::string count = BeginCountedLoop("loop", {});
  const std::string inside = Invariant("loop", Variable("v", "x"));
  Add("write", "AssignAdd", {inside, Add("again", "Identity", {inside, "^loop/body_0"})});
  EndLoop("loop", {Add("after", "Identity", {count, "^write"})});
  Values({}, With(0), {"v/Assign"});
  EXPECT_THAT(Values({"v"}, With(3), {"loop/exit_0"}), ElementsAre(8, 16));
}

TEST_F(ControlFlowTest, AShapeTravelsThroughAStack) {
  Add("stack", "StackV2", {"n"}, "attr { key: 'elem_type' value { type: DT_INT32 } }");
  const std::string forward = BeginCountedLoop("forward", {"x"});
  Add("push", "StackPushV2",
      {Invariant("forward", "stack"), Add("shape", "Shape", {"forward/body_1"})});
  EndLoop("forward", {Add("pushed", "Identity", {forward, "^push"}), "forward/body_1"});
  const std::string backward =
      BeginCountedLoop("backward", {Add("start", "Identity", {"x", "^forward/exit_0"})});
  Add("pop", "StackPopV2", {Invariant("backward", "stack"), "^backward/body_0"});
  EndLoop("backward",
          {backward, Add("minus", "Neg", {Add("same", "Reshape", {"backward/body_1", "pop"})})});
  EXPECT_EQ(Count(Check({"backward/exit_1"}, With(3)).program, "end loop"), 2);
  EXPECT_THAT(Values({"backward/exit_1"}, With(3)), ElementsAre(-1, -2));
}

TEST_F(ControlFlowTest, BranchesMayDifferInShape) {
  Add("fork", "Switch", {"x", "p"});
  Add("merge", "Merge", {"fork", Add("total", "Sum", {"fork:1", "zero"})});
  EXPECT_THAT(Values({"merge", "merge:1"}, With(0, true)), ElementsAre(3, 1));
  EXPECT_THAT(Values({"merge", "merge:1"}, With(0, false)), ElementsAre(1, 2, 0));
}

TEST_F(ControlFlowTest, AFaultInABranchIsRaisedOnlyIfItIsTaken) {
  Add("fork", "Switch", {"x", "p"});
  Add("merge", "Merge", {"fork", Add("bad", "MatMul", {"fork:1", "fork:1"})});
  EXPECT_THAT(Values({"merge"}, With(0, false)), ElementsAre(1, 2));
  EXPECT_EQ(AttachedDiagnoses(Run({"merge"}, With(0, true)).status()).at(0).nodes.at(0).name,
            "bad");
}

TEST_F(ControlFlowTest, AMergeOfUnrelatedBranchesMayBeDead) {
  Add("first", "Switch", {"x", "p"});
  Add("second", "Switch", {Add("minus", "Neg", {"x"}), Add("q", "Less", {"zero", "n"})});
  Add("merge", "Merge", {"first:1", "second:1"});
  EXPECT_THAT(Values({"merge"}, With(0, true)), ElementsAre(1, 2));
  EXPECT_THAT(Values({"merge"}, With(1, false)), ElementsAre(-1, -2));
  EXPECT_EQ(AttachedDiagnoses(Run({"merge"}, With(0, false)).status()).at(0).kind,
            Diagnosis::Kind::kDeadFetch);
}

TEST_F(ControlFlowTest, AControlTriggerIsAlwaysLive) {
  Add("dead", "Identity", {Add("fork", "Switch", {"x", "p"})});
  Add("after", "Neg", {"x", "^" + Add("trigger", "ControlTrigger", {"^dead"})});
  EXPECT_THAT(Values({"after"}, With(0, true)), ElementsAre(-1, -2));
}

TEST_F(ControlFlowTest, AFedShapeIsProbedAndItsProgramKept) {
  Add("range", "Range", {"zero", "n", "one"});
  EXPECT_THAT(Values({"range"}, With(2)), ElementsAre(0, 1));
  EXPECT_THAT(Values({"range"}, With(3)), ElementsAre(0, 1, 2));
  EXPECT_EQ(Run({"range"}, With(2))->compile_time.count(), 0);
  EXPECT_FALSE(Check({"range"}, With(4)).peak_is_lower_bound);
}

TEST_F(ControlFlowTest, ATensorCannotEscapeItsLoop) {
  EndLoop("loop", {BeginCountedLoop("loop", {})});
  EXPECT_THAT(
      Run({Add("mixed", "Add", {"loop/count", "n"})}, With(1)).status().message(),
      HasSubstr("has inputs from different frames: \"loop/count\" is inside the loop \"loop\""));
  EXPECT_THAT(Run({"loop/count"}, With(1)).status().message(),
              HasSubstr("Cannot fetch \"loop/count\""));
}

TEST_F(ControlFlowTest, AnEndlessLoopLetsOthersRunAndStopsOnClose) {
  BeginLoop("loop", {"zero"}, Invariant("loop", "p"));
  EndLoop("loop", {Add("count", "Add", {"loop/body_0", Invariant("loop", "one")})});
  const StepRequest endless = Request({"loop/exit_0"}, With(0));
  absl::Status outcome;
  std::thread runner([&] { outcome = session_->Run(endless).status(); });
  while (session_->Summarize().running_steps == 0) std::this_thread::yield();
  for (int i = 0; i < 20; ++i) EXPECT_THAT(Values({"x"}, With(0)), ElementsAre(1, 2));
  EXPECT_EQ(engine_->CloseSession(session_->handle()), absl::OkStatus());
  runner.join();
  EXPECT_EQ(outcome.code(), absl::StatusCode::kCancelled);
}

}  // namespace
}  // namespace berth
