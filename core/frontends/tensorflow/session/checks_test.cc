#include "core/frontends/tensorflow/session/test_session.h"
#include "gmock/gmock.h"

namespace berth {
namespace {

using Kind = Diagnosis::Kind;

class ChecksTest : public SessionTest {
 protected:
  // The kind of each diagnosis, and the node that it blames.
  std::vector<std::pair<Kind, std::string>> Faults(const Names& fetches, const Feeds& feeds = {}) {
    std::vector<std::pair<Kind, std::string>> faults;
    for (const Diagnosis& diagnosis : AttachedDiagnoses(Run(fetches, feeds).status())) {
      faults.emplace_back(diagnosis.kind, diagnosis.nodes.at(0).name);
    }
    return faults;
  }
};

TEST_F(ChecksTest, OneErrorHasFaultsOfEveryKind) {
  const Names fetches = {Add("odd", "NoSuchOp"), Add("a", "Neg", {Placeholder("x")}),
                         Add("b", "Neg", {Variable("v", Constant("one", Floats({}, {1})))}),
                         Add("c", "MatMul", {"one", "one"})};
  EXPECT_THAT(Faults(fetches), testing::UnorderedElementsAre(std::pair(Kind::kUnsupportedOp, "odd"),
                                                             std::pair(Kind::kMissingFeed, "x"),
                                                             std::pair(Kind::kUninitialized, "b"),
                                                             std::pair(Kind::kOpFailure, "c")));
}

TEST_F(ChecksTest, WhatFollowsFromAFaultIsNotReported) {
  Add("sum", "Add",
      {Constant("two", Floats({2}, {1, 2})), Constant("three", Floats({3}, {1, 2, 3}))});
  EXPECT_THAT(Faults({Add("product", "MatMul", {"sum", "sum"})}),
              testing::ElementsAre(std::pair(Kind::kOpFailure, "sum")));
}

TEST_F(ChecksTest, AFeedOfAnotherTypeBlamesItsPlaceholder) {
  EXPECT_THAT(
      Faults({Add("y", "Neg", {Placeholder("x")})}, {{"x", HostTensor::Scalar<int64_t>(1)}}),
      testing::ElementsAre(std::pair(Kind::kBadFeed, "x")));
}

}  // namespace
}  // namespace berth
