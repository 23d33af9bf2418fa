// The conformance suite trusts the reference, so these results are worked by hand or recorded from
// TensorFlow.

#include "core/ir/reference/reference.h"

#include <cmath>
#include <limits>
#include <numeric>

#include "core/ir/kernel_math/scalar_math.h"
#include "core/ir/reference/scalar_program.h"
#include "core/tensor/host_tensor.h"
#include "gtest/gtest.h"

namespace berth {
namespace {

using enum DType;
using Values = std::vector<double>;

struct Operand {
  Layout layout;
  Values values = {};  // Zeros if empty.
};

Operand Floats(const Shape& shape, Values values = {}) {
  return {Layout::Dense(kFloat32, shape), std::move(values)};
}
Operand Indices(const Shape& shape, Values values = {}) {
  return {Layout::Dense(kInt64, shape), std::move(values)};
}

// The values of the last operand after the run.
Values Result(Primitive primitive, const std::vector<Operand>& inputs,
              const std::vector<Operand>& outputs, uint32_t host_inputs = 0) {
  KernelSpec spec{std::move(primitive), {}, {}, host_inputs};
  std::vector<HostTensor> tensors;
  std::vector<void*> addresses;
  for (const auto* list : {&inputs, &outputs}) {
    for (const auto& [layout, values] : *list) {
      (list == &inputs ? spec.inputs : spec.outputs).push_back(layout);
      const HostTensor& tensor = tensors.emplace_back(layout.dtype, layout.shape);
      for (size_t i = 0; i < values.size(); ++i) tensor.SetDouble(i, values[i]);
      addresses.push_back(tensor.data());
    }
  }
  RunReference(spec, addresses.data());
  Values result(tensors.back().elements());
  for (size_t i = 0; i < result.size(); ++i) result[i] = tensors.back().DoubleAt(i);
  return result;
}

TEST(ScalarMathTest, IntegerOpsNeverTrap) {
  constexpr int kMin = std::numeric_limits<int>::min();
  EXPECT_EQ(scalar::Div(7, 0), 0);
  EXPECT_EQ(scalar::Div(kMin, -1), kMin);
  EXPECT_EQ(scalar::Rem(kMin, -1), 0);
  EXPECT_EQ(scalar::Rem(-7, 3), -1);
  EXPECT_EQ(scalar::Abs(kMin), kMin);
  EXPECT_EQ(scalar::Pow(3, 5), 243);
  EXPECT_EQ(scalar::Pow(2, -1), 0);
  EXPECT_EQ(scalar::ShiftLeft(1, 99), kMin);
  EXPECT_EQ(scalar::ShiftRight(-8, -1), -8);
  EXPECT_EQ(scalar::Cast<int>(3e9F), kMin);
  EXPECT_EQ(scalar::Cast<uint8_t>(-1.9), 255);
  EXPECT_EQ(scalar::Cast<uint32_t>(3e9), 3000000000U);
  EXPECT_EQ(scalar::Cast<uint64_t>(1e19), 10000000000000000000U);
}

TEST(ScalarMathTest, FloatFormulas) {
  EXPECT_TRUE(std::isnan(scalar::Max(1.0F, NAN)) && std::isnan(scalar::Min(NAN, 1.0F)));
  EXPECT_EQ(scalar::Sigmoid(-1e4F), 0);
  EXPECT_NEAR(scalar::Digamma(1.0), -0.5772156649015329, 1e-15);
  EXPECT_NEAR(scalar::Digamma(-0.25), 2.9141391202135276, 1e-14);
  EXPECT_TRUE(std::isnan(scalar::Digamma(-2.0)));
}

TEST(ScalarProgramTest, ReadsAllInputsBeforeItWrites) {
  const ScalarProgram program({{{ScalarOp::kInput, kInt32, {}, 0},
                                {ScalarOp::kInput, kInt32, {}, 1},
                                {ScalarOp::kConstant, kInt32, {}, 1},
                                {ScalarOp::kAdd, kInt32, {0, 2}},
                                {ScalarOp::kLess, kBool, {0, 1}}},
                               {3, 4}});
  int32_t counter = 9;
  int32_t limit = 10;
  bool below = false;
  void* const operands[] = {&counter, &limit, &counter, &below};
  program.Run(operands);
  EXPECT_EQ(counter, 10);
  EXPECT_TRUE(below);
}

TEST(ReferenceTest, MapReduceAndScan) {
  const Expression same = Expression::Identity(kFloat32);
  const Operand transposed{{kFloat32, {2, 3}, {1, 2}}, {1, 2, 3, 6, 5, 6}};
  EXPECT_EQ(Result(Map{same}, {transposed}, {Floats({2, 3})}), (Values{1, 3, 5, 2, 6, 6}));
  EXPECT_EQ(Result(Reduce{same, Combiner::kSum}, {transposed}, {Floats({2})}), (Values{9, 14}));
  EXPECT_EQ(Result(Reduce{same, Combiner::kArgMax, 2}, {transposed}, {Indices({})}), Values{4});
  EXPECT_EQ(Result(Reduce{same, Combiner::kArgMin}, {Floats({2}, {NAN, 7})}, {Indices({})}),
            Values{1});
  EXPECT_EQ(Result(Scan{}, {Floats({1, 2, 2}, {1, 2, 3, 4})}, {Floats({1, 2, 2})}),
            (Values{1, 2, 4, 6}));
}

TEST(ReferenceTest, MatMul) {
  EXPECT_EQ(
      Result(MatMul{.accumulate = true}, {Floats({1, 2}, {1, 2}), Floats({2, 2}, {3, 4, 5, 6})},
             {Floats({1, 2}, {100, 200})}),
      (Values{113, 216}));
}

TEST(ReferenceTest, ConvolutionAndItsGradients) {
  using enum Convolution::Kind;
  const Window window{{2}, {2}, {1}, {1}};  // Over (padding, x0) and (x1, x2).
  const Operand x = Floats({1, 3, 1}, {1, 2, 3});
  const Operand w = Floats({2, 1, 1}, {10, 100});
  const Operand y = Floats({1, 2, 1}, {5, 7});
  EXPECT_EQ(Result(Convolution{kForward, window}, {x, w}, {y}), (Values{100, 320}));
  EXPECT_EQ(Result(Convolution{kInputGradient, window}, {y, w}, {x}), (Values{500, 70, 700}));
  EXPECT_EQ(Result(Convolution{kFilterGradient, window}, {x, y}, {w}), (Values{14, 26}));
}

TEST(ReferenceTest, PoolAndItsGradients) {
  using enum Pool::Kind;
  const Window window{{2}, {1}, {1}, {1}};  // Over (padding, x0), (x0, x1) and (x1, x2).
  const Operand x = Floats({1, 3, 1}, {-2, -2, 6});
  const Operand y = Floats({1, 3, 1}, {1, 10, 100});
  EXPECT_EQ(Result(Pool{kMax, window}, {x}, {y}), (Values{-2, -2, 6}));
  EXPECT_EQ(Result(Pool{kAverage, window}, {x}, {y}), (Values{-2, -2, 2}));
  EXPECT_EQ(Result(Pool{kMaxGradient, window}, {x, y}, {x}), (Values{11, 0, 100}));
  EXPECT_EQ(Result(Pool{kAverageGradient, window}, {y}, {x}), (Values{6, 55, 50}));
}

TEST(ReferenceTest, Indexing) {
  const Operand indices = Indices({3}, {1, 2, 1});
  EXPECT_EQ(Result(Gather{}, {Floats({1, 2, 1}, {5, 6}), indices}, {Floats({1, 3, 1})}),
            (Values{6, 0, 6}));
  EXPECT_EQ(Result(Scatter{}, {indices, Floats({3, 1}, {7, 8, 9})}, {Floats({2, 1}, {5, 6})}),
            (Values{5, 9}));
  EXPECT_EQ(Result(Sort{.descending = true}, {Floats({1, 4}, {-0.0, NAN, 0, -1})},
                   {Floats({1, 3}), Indices({1, 3})}),
            (Values{1, 0, 2}));
  EXPECT_EQ(Result(Compact{}, {{Layout::Dense(kBool, {3}), {1, 0, 1}}}, {Indices({2})}),
            (Values{0, 2}));
}

// 4,000 values from TensorFlow 2.19's first run of an op with these two seeds.
TEST(ReferenceTest, RandomGivesTensorFlowsStreams) {
  using enum Random::Distribution;
  const Operand stream{Layout::Dense(kUint64, {3}), {0x123456789abc, 0, 0x7654321fedcb}};
  constexpr struct {
    Random::Distribution distribution;
    DType dtype;
    double first, last, sum;
  } kRecorded[] = {{kUniform, kFloat16, 0.404296875, 0.389648438, 2026.9502},
                   {kUniform, kBfloat16, 0.234375, 0.1171875, 1926.60156},
                   {kUniform, kFloat32, 0.946216345, 0.842454791, 2046.05187},
                   {kUniform, kFloat64, 0.569730971, 0.799971423, 2003.80952},
                   {kNormal, kFloat16, -0.0232391357, 0.674316406, 49.5354837},
                   {kNormal, kBfloat16, -0.0231933594, 0.67578125, 49.4332728},
                   {kNormal, kFloat32, -0.023244746, 0.674380839, 49.5350807},
                   {kNormal, kFloat64, 0.290649982, 0.531549508, 27.195203},
                   {kTruncatedNormal, kFloat16, -0.0232391357, 1.01171875, 58.6061974},
                   {kTruncatedNormal, kBfloat16, -0.0231933594, 1.0078125, 58.4473343},
                   {kTruncatedNormal, kFloat32, -0.023244746, 1.01132584, 58.6054806},
                   {kTruncatedNormal, kFloat64, 0.290649982, 0.324829108, -112.91991}};
  for (const auto& [distribution, dtype, first, last, sum] : kRecorded) {
    const Values values =
        Result(Random{distribution}, {stream}, {{Layout::Dense(dtype, {4000})}}, 1);
    EXPECT_NEAR(values.front(), first, 2e-7);
    EXPECT_NEAR(values.back(), last, 2e-7);
    EXPECT_NEAR(std::accumulate(values.begin(), values.end(), 0.0), sum, 1e-4);
  }

  // RandomUniformInt in [0, 1000003) takes the remainder of the bits.
  uint64_t words[] = {0x123456789abc, 0, 0x7654321fedcb};
  uint64_t bits[4000];
  void* const operands[] = {words, bits};
  RunReference({Random{kBits}, {stream.layout}, {Layout::Dense(kUint64, {4000})}, 1}, operands);
  EXPECT_EQ(bits[3999] % 1000003, 91427);
  EXPECT_EQ(static_cast<uint32_t>(bits[0]) % 1000003, 764642);
}

}  // namespace
}  // namespace berth
