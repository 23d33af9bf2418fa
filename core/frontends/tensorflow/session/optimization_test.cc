// What the passes make of a step, and that they leave its results alone.

#include <numeric>

#include "core/frontends/tensorflow/session/test_session.h"
#include "core/memory/heap.h"
#include "gmock/gmock.h"

namespace berth {
namespace {

using testing::HasSubstr;

HostTensor Ints(const std::vector<int32_t>& values) {
  return HostTensor::Of<int32_t>({std::ssize(values)}, values);
}

class OptimizationTest : public SessionTest {
 protected:
  // The optimized program for the graph that `build` adds, whose output it names. Expects the same
  // values with and without the passes.
  std::string Compile(const std::function<std::string()>& build) {
    std::vector<float> values(24);
    std::iota(values.begin(), values.end(), -7.0F);
    const Feeds feeds = {{"x", Floats({4, 6}, values)}};
    std::vector<std::vector<double>> results;
    std::string output;
    for (const bool optimize : {false, true}) {
      Start({}, {.disabled_passes = optimize ? PassSet() : ~PassSet()});
      Placeholder("x");
      output = build();
      results.push_back(Values({output}, feeds));
    }
    EXPECT_EQ(results[0], results[1]);
    return Check({output}, feeds).program;
  }
};

TEST_F(OptimizationTest, MapsFuseAcrossAReshapeAndATranspose) {
  const std::string program = Compile([&] {
    Add("cube", "Reshape", {Add("square", "Square", {"x"}), Constant("shape", Ints({2, 2, 6}))});
    return Add("y", "Neg",
               {Add("turned", "Transpose", {"cube", Constant("order", Ints({2, 0, 1}))})});
  });
  EXPECT_EQ(Count(program, "= map"), 1) << program;
}

TEST_F(OptimizationTest, AMapFusesIntoAReduction) {
  const std::string program = Compile([&] {
    return Add("y", "Sum", {Add("square", "Square", {"x"}), Constant("axis", Ints({0}))});
  });
  EXPECT_THAT(program, HasSubstr("reduce sum of Mul(in0, in0)"));
  EXPECT_EQ(Count(program, "= map"), 0) << program;
}

TEST_F(OptimizationTest, ProducersWriteStraightIntoAConcatenation) {
  const std::string program = Compile([&] {
    return Add(
        "y", "ConcatV2",
        {Add("square", "Square", {"x"}), Add("minus", "Neg", {"x"}), Constant("axis", Ints({1}))});
  });
  EXPECT_EQ(Count(program, "= copy"), 0) << program;
}

TEST_F(OptimizationTest, MapsFuseAcrossASplitAndAConcatenation) {
  const std::string program = Compile([&] {
    const std::string axis = Constant("axis", HostTensor::Scalar<int32_t>(1));
    Add("parts", "Split",
        {axis, Add("biased", "Add", {"x", Constant("bias", Floats({6}, {1, 2, 3, 4, 5, 6}))})},
        "attr { key: 'num_split' value { i: 3 } }");
    Add("gated", "Mul", {Add("sum", "Add", {"parts:0", "parts:1"}), "parts:2"});
    return Add("y", "ConcatV2",
               {Add("minus", "Neg", {"gated"}), Add("square", "Square", {"gated"}), axis});
  });
  EXPECT_EQ(Count(program, "= map") + Count(program, "= copy"), 1) << program;
}

TEST_F(OptimizationTest, OverlappingSlicesOfAMapAreNotComputedTwice) {
  const std::string program = Compile([&] {
    const auto columns_from = [&](const std::string& name, int32_t first) {
      return Add(name, "Slice", {"square", Constant(name + "/begin", Ints({0, first})), "size"});
    };
    Constant("size", Ints({4, 5}));
    Add("square", "Square", {"x"});
    return Add("y", "Sub", {columns_from("left", 0), columns_from("right", 1)});
  });
  EXPECT_EQ(Count(program, "Mul("), 1) << program;
}

TEST_F(OptimizationTest, AMaskAndItsSumAreOneProgram) {
  Placeholder("x");
  Add("kept", "GatherNd", {"x", Add("where", "Where", {Placeholder("mask", DType::kBool)})});
  Add("y", "Sum", {"kept", Constant("axis", Ints({0}))});
  const Feeds feeds = {{"x", Floats({3}, {1, 2, 4})},
                       {"mask", HostTensor::Of<bool>({3}, {true, false, true})}};
  EXPECT_THAT(Values({"y"}, feeds), testing::ElementsAre(5));
  EXPECT_EQ(Count(Check({"y"}, feeds).program, "compact"), 0);
  EXPECT_FALSE(Check({"y"}, feeds).peak_is_lower_bound);
}

TEST_F(OptimizationTest, ShapeArithmeticFolds) {
  const std::string program = Compile([&] {
    Add("size", "Prod", {Add("shape", "Shape", {"x"}), Constant("axis", Ints({0}))},
        "attr { key: 'keep_dims' value { b: true } }");
    return Add("y", "Neg", {Add("flat", "Reshape", {"x", "size"})});
  });
  EXPECT_EQ(Count(program, "\n"), 3) << program;  // Unbox, map, box.
}

TEST_F(OptimizationTest, AVariableOfMostOfTheLimitCanBeInitialized) {
  Start({.memory_limit_bytes = 5 << 20, .host_memory_limit_bytes = 0});
  Add("random", "RandomUniform", {Constant("shape", Ints({1 << 20}))},
      "attr { key: 'dtype' value { type: DT_FLOAT } }");
  Variable("v", Add("scaled", "Mul", {"random", Constant("two", Floats({}, {2}))}));
  Values({}, {}, {"v/Assign"});
  EXPECT_EQ(engine_->heap().stats().peak_bytes, 4 << 20);
}

TEST_F(OptimizationTest, MemoryInABranchCountsOnlyIfItIsTaken) {
  Start({.memory_limit_bytes = 1 << 20, .host_memory_limit_bytes = 0});
  Add("fork", "Switch", {Constant("one", Floats({}, {1})), Placeholder("p", DType::kBool)});
  Add("random", "RandomUniform",
      {Constant("shape", Ints({1 << 20})), "^" + Add("taken", "Identity", {"fork:1"})},
      "attr { key: 'dtype' value { type: DT_FLOAT } }");
  Add("y", "Merge", {"fork", Add("total", "Sum", {"random", Constant("axis", Ints({0}))})});
  EXPECT_THAT(Values({"y"}, {{"p", HostTensor::Scalar(false)}}), testing::ElementsAre(1));
  EXPECT_THAT(Run({"y"}, {{"p", HostTensor::Scalar(true)}}).status().message(),
              HasSubstr("OOM when allocating tensor with shape[1048576]"));
}

}  // namespace
}  // namespace berth
