// The rules by which a step reads and writes variables.

#include "core/frontends/tensorflow/session/test_session.h"
#include "gmock/gmock.h"

namespace berth {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class StateTest : public SessionTest {
 protected:
  StateTest() {
    Variable("a", Constant("ones", Floats({2}, {1, 1})));
    Variable("b", Constant("twos", Floats({2}, {2, 2})));
  }

  void Initialize() { Values({}, {}, {"a/Assign", "b/Assign"}); }
};

TEST_F(StateTest, ReadRunsBeforeTheWritesThatItIsNotOrderedWith) {
  Add("write", "AssignAdd", {"a", "twos"});
  Add("read", "Neg", {"a"});
  Initialize();
  EXPECT_THAT(Values({"read"}, {}, {"write"}), ElementsAre(-1, -1));
}

TEST_F(StateTest, AnAliasIsReadAtItsConsumer) {
  Add("alias", "Identity", {"a"});
  Add("write", "AssignAdd", {"a", "twos"});
  Add("read", "Neg", {"alias", "^write"});
  Initialize();
  EXPECT_THAT(Values({"read"}), ElementsAre(-3, -3));
}

TEST_F(StateTest, AFetchedVariableHasItsFinalValue) {
  Add("add", "AssignAdd", {"a", "twos"});
  Add("again", "AssignAdd", {"a", "twos"});
  Initialize();
  EXPECT_THAT(Values({"a", "add"}, {}, {"again"}), ElementsAre(5, 5, 5, 5));
}

TEST_F(StateTest, ASwapReadsBothFirst) {
  Add("to_a", "Assign", {"a", "b"});
  Add("to_b", "Assign", {"b", "a"});
  Initialize();
  EXPECT_THAT(Values({"to_a", "to_b"}), ElementsAre(2, 2, 1, 1));
}

TEST_F(StateTest, ASnapshotSurvivesALaterWrite) {
  Add("snapshot", "Snapshot", {"a"});
  Add("write", "AssignAdd", {"a", "twos", "^snapshot"});
  Add("sum", "Add", {"snapshot", "write"});
  Initialize();
  EXPECT_THAT(Values({"sum", "snapshot"}), ElementsAre(4, 4, 1, 1));
}

TEST_F(StateTest, ASnapshotThatCrossesACutSurvivesToo) {
  Add("snapshot", "Snapshot", {"a"});
  Add("where", "Where", {"b", "^snapshot"});
  Add("write", "AssignAdd", {"a", "twos", "^where"});
  Add("sum", "Add", {"snapshot", "write"});
  Initialize();
  EXPECT_THAT(Values({"sum"}), ElementsAre(4, 4));
}

TEST_F(StateTest, AReadFollowsTheInitializerThatTheStepRuns) {
  Variable("c", Add("doubled", "Add", {"b", "b"}));
  EXPECT_THAT(Values({"c"}, {}, {"c/Assign", "b/Assign"}), ElementsAre(4, 4));
}

TEST_F(StateTest, VariablesOfOneInitialValueStayApart) {
  Placeholder("x");
  Add("value", "Neg", {"x"});
  Variable("c", "value");
  Variable("d", "value");
  Values({}, {{"x", Floats({2}, {1, 2})}}, {"c/Assign", "d/Assign"});
  EXPECT_THAT(Values({Add("write", "AssignAdd", {"c", "ones"}), "d"}), ElementsAre(0, -1, -1, -2));
}

TEST_F(StateTest, AnUpdateIsOneInstructionInPlace) {
  Add("write", "AssignSub", {"a", Add("step", "Mul", {"b", "b"})});
  Initialize();
  const StepForecast forecast = Check({}, {}, {"write"});
  EXPECT_EQ(Count(forecast.program, "\n"), 1) << forecast.program;
  EXPECT_EQ(forecast.peak_bytes, 2 * 256);
}

TEST_F(StateTest, WhatIsCertainToFailChangesNothing) {
  Add("write", "AssignAdd", {"a", "twos"});
  Add("bad", "Add", {"write", Constant("three", Floats({3}, {1, 2, 3}))});
  Initialize();
  EXPECT_THAT(Run({"bad"}).status().message(), HasSubstr("Incompatible shapes: [2] vs. [3]"));
  EXPECT_THAT(Values({"a"}), ElementsAre(1, 1));
}

TEST_F(StateTest, ABadIndexStopsLaterWrites) {
  Add("picked", "Gather", {"b", Placeholder("indices", DType::kInt32)});
  Add("write", "AssignAdd", {"a", "twos", "^picked"});
  Initialize();
  const HostTensor indices =
      HostTensor::FromIntegers(DType::kInt32, {10}, {0, 0, 0, 0, 0, 0, 0, 0, 0, 7});
  EXPECT_THAT(Run({"picked"}, {{"indices", indices}}, {"write"}).status().message(),
              HasSubstr("indices[9] = 7 is not in [0, 2)"));
  EXPECT_THAT(Values({"a"}), ElementsAre(1, 1));
}

TEST_F(StateTest, AllUninitializedVariablesAreNamed) {
  const std::vector<Diagnosis> faults =
      AttachedDiagnoses(Run({Add("sum", "Add", {"a", "b"})}).status());
  ASSERT_EQ(faults.size(), 1);
  EXPECT_EQ(faults[0].kind, Diagnosis::Kind::kUninitialized);
  EXPECT_THAT(faults[0].message, HasSubstr("\"a\" and \"b\": never initialized"));
}

TEST_F(StateTest, ANodeThatCannotRunFailsOnlyTheStepsThatNeedIt) {
  Add("odd", "NoSuchOp", {"a"});
  Initialize();
  EXPECT_EQ(Run({"odd"}).status().code(), absl::StatusCode::kUnimplemented);
  EXPECT_THAT(Values({"b"}), ElementsAre(2, 2));
}

TEST_F(StateTest, AGraphThatGrowsOnEveryStepIsWarnedOfOnce) {
  Initialize();
  std::vector<Diagnosis> warnings;
  for (int step = 0; step < 50; ++step) {
    const StepResult result =
        *Run({Add("add_" + std::to_string(step), "AssignAdd", {"a", "ones"})});
    warnings.insert(warnings.end(), result.warnings.begin(), result.warnings.end());
  }
  ASSERT_EQ(warnings.size(), 1);
  EXPECT_THAT(warnings[0].message, HasSubstr("The repeated op is AssignAdd"));
}

TEST_F(StateTest, AMisspeltNameGetsTheNearestOnes) {
  EXPECT_THAT(Run({"twoss:0"}).status().message(), HasSubstr("Did you mean \"twos\"?"));
}

TEST_F(StateTest, NoDamagedPlaceOfAnIteratorHarmsTheServer) {
  const std::string element = R"(attr { key: 'output_types' value { list { type: DT_INT64 } } })";
  const auto number = [this](int64_t value) {
    return Constant("n" + std::to_string(pending_.node_size()), HostTensor::Scalar(value));
  };
  Add("range", "RangeDataset", {number(0), number(6), number(1)}, element);
  Add("cache", "CacheDataset", {"range", Constant("name", HostTensor::Scalar<std::string>(""))});
  Add("shuffle", "ShuffleDataset", {"cache", number(3), number(1), number(2)});
  Add("batch", "BatchDataset", {"shuffle", number(2)});
  Add("repeat", "RepeatDataset", {Add("rows", "UnbatchDataset", {"batch"}), number(2)});
  Add("start", "MakeIterator", {"repeat", Add("iterator", "IteratorV2")});
  Add("next", "IteratorGetNext", {"iterator"}, element);
  Add("save", "SerializeIterator", {"iterator"});
  Add("load", "DeserializeIterator", {"iterator", Placeholder("place", DType::kString)});
  Values({}, {}, {"start"});
  Values({"next"});
  const std::string good = Run({"save"})->fetches[0].values<std::string>()[0];
  const std::vector<double> second = Values({"next"});
  int refused = 0;
  for (size_t at = 0; at < 2 * good.size(); ++at) {
    std::string bad = good;
    bad[at / 2] ^= at % 2 == 0 ? '\x01' : '\x82';
    refused += !Run({}, {{"place", HostTensor::Scalar(bad)}}, {"load"}).ok();
    StepRequest next = Request({"next"});
    next.cancellation.deadline = Cancellation::Clock::now() + std::chrono::milliseconds(20);
    session_->Run(next).IgnoreError();
  }
  EXPECT_GT(refused, 0);
  Values({}, {{"place", HostTensor::Scalar(good)}}, {"load"});
  EXPECT_EQ(Values({"next"}), second);
}

TEST_F(StateTest, APartialRunRunsEachNodeOnce) {
  Add("counted", "Snapshot", {Add("write", "AssignAdd", {"a", "ones"})});
  Add("later", "Mul", {"counted", Placeholder("x")});
  Initialize();
  const std::string run =
      *session_->StartPartialRun({.feeds = {"x"}, .fetches = {"counted", "later"}});
  EXPECT_THAT(session_->ContinuePartialRun(run, Request({"later"})).status().message(),
              HasSubstr("\"x:0\""));
  EXPECT_EQ(session_->ContinuePartialRun(run, Request({"counted"}))->fetches[0],
            Floats({2}, {2, 2}));
  EXPECT_EQ(
      session_->ContinuePartialRun(run, Request({"later"}, {{"x", Floats({}, {5})}}))->fetches[0],
      Floats({2}, {10, 10}));
  EXPECT_FALSE(session_->ContinuePartialRun(run, Request({"later"})).ok());
  EXPECT_THAT(Values({"a"}), ElementsAre(2, 2));
}

}  // namespace
}  // namespace berth
