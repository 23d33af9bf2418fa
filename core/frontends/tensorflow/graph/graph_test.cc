#include "core/frontends/tensorflow/graph/graph.h"

#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "core/base/status.h"
#include "core/frontends/tensorflow/graph/extract.h"
#include "core/frontends/tensorflow/graph/schedule.h"
#include "gmock/gmock.h"
#include "proto/tensorflow/graph.pb.h"

namespace berth {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class FewOps : public OpCatalog {
 public:
  FewOps() {
    for (const OpSignature& op : std::vector<OpSignature>{
             {.name = "Input", .role = OpRole::kPlaceholder},
             {.name = "Variable", .role = OpRole::kReferenceVariable, .stateful = true},
             {.name = "Update", .inputs = 2, .updated_inputs = 1, .stateful = true},
             {.name = "Wait", .stateful = true, .blocking = true},
             {.name = "F", .inputs = OpSignature::kVariadic},
             {.name = "Switch", .inputs = 2, .outputs = "no yes", .role = OpRole::kSwitch}}) {
      ops_[op.name] = op;
    }
  }

  const OpSignature* Find(std::string_view op) const override {
    const auto found = ops_.find(op);
    return found == ops_.end() ? nullptr : &found->second;
  }

 private:
  std::map<std::string, OpSignature, std::less<>> ops_;
};

class GraphTest : public testing::Test {
 protected:
  // Each line is a node's name, op and inputs.
  absl::Status Extend(const std::vector<std::string>& lines) {
    tensorflow::GraphDef definition;
    for (const std::string& line : lines) {
      const std::vector<std::string> words = absl::StrSplit(line, ' ');
      tensorflow::NodeDef& node = *definition.add_node();
      node.set_name(words[0]);
      node.set_op(words[1]);
      node.mutable_input()->Assign(words.begin() + 2, words.end());
    }
    return graph_.Extend(definition);
  }

  absl::StatusOr<std::shared_ptr<const Schedule>> ScheduleOf(const StepSignature& signature) {
    BERTH_ASSIGN_OR_RETURN(StepGraph step, ExtractStep(graph_, ops_, signature));
    return Schedule::Of(std::move(step), ops_);
  }

  // The nodes that compute something, each with a "+" or "-" for each condition that it has.
  std::vector<std::string> Order(const StepSignature& signature) {
    const std::shared_ptr<const Schedule> schedule = ScheduleOf(signature).value();
    std::vector<std::string> names;
    for (const Statement& statement : schedule->statements) {
      const StepNode& node = schedule->graph.nodes[statement.node];
      if (node.role != OpRole::kCompute) continue;
      names.push_back(node.name);
      for (const Condition& condition : schedule->guards[statement.guard]) {
        names.back() += condition.value ? '+' : '-';
      }
    }
    return names;
  }

  FewOps ops_;
  Graph graph_;
};

TEST_F(GraphTest, AnExtensionWithARepeatedNameAddsNothing) {
  ASSERT_TRUE(Extend({"a F"}).ok());
  EXPECT_FALSE(Extend({"b F a", "a F b"}).ok());
  EXPECT_EQ(graph_.size(), 1);
  EXPECT_EQ(graph_.IndexOf("b"), std::nullopt);
}

TEST_F(GraphTest, AStepStopsAtItsFeedsAndIgnoresFaultsElsewhere) {
  ASSERT_TRUE(Extend({"a F", "b F a", "c F b", "broken F absent"}).ok());
  EXPECT_THAT(Order({.feeds = {"b"}, .fetches = {"c"}}), ElementsAre("c"));
  EXPECT_THAT(ScheduleOf({.fetches = {"broken"}}).status().message(), HasSubstr("absent"));
}

TEST_F(GraphTest, RefusesACycleAndAnOutputThatIsNotThere) {
  ASSERT_TRUE(Extend({"a F b", "b F a", "c F", "d F c:1"}).ok());
  EXPECT_THAT(ScheduleOf({.fetches = {"a"}}).status().message(), HasSubstr("cycle"));
  EXPECT_TRUE(absl::IsInvalidArgument(ScheduleOf({.fetches = {"d"}}).status()));
}

TEST_F(GraphTest, WritesAndWaitsComeAfterIndependentWork) {
  ASSERT_TRUE(Extend({"v Variable", "x Input", "set Update v x", "wait Wait", "use F v"}).ok());
  EXPECT_EQ(Order({.feeds = {"x"}, .fetches = {"use"}, .targets = {"set", "wait"}})[0], "use");
}

TEST_F(GraphTest, NodesOfOneBranchStayTogether) {
  ASSERT_TRUE(Extend({"p Input", "s Switch p p", "a F s:1", "b F s:0", "c F a", "d F b"}).ok());
  EXPECT_THAT(Order({.feeds = {"p"}, .targets = {"c", "d"}}), ElementsAre("a+", "c+", "b-", "d-"));
}

TEST_F(GraphTest, ALongChainNeedsNoDeepStack) {
  std::vector<std::string> lines = {"n0 F"};
  for (int i = 1; i < 50'000; ++i) lines.push_back(absl::StrCat("n", i, " F n", i - 1));
  ASSERT_TRUE(Extend(lines).ok());
  EXPECT_EQ(Order({.fetches = {"n49999"}}).size(), lines.size());
}

}  // namespace
}  // namespace berth
