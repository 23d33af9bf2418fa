// Each pass must leave a program's result as it was.

#include "core/compile/passes/passes.h"

#include <bit>

#include "core/program/lifetimes.h"
#include "core/program/reference/reference.h"
#include "gtest/gtest.h"

namespace berth {
namespace {

using enum ScalarOp;
constexpr DType kFloat = DType::kFloat32;

// The depth, rows and columns of a product that ran.
using Sizes = std::array<int64_t, 3>;

struct Outcome {
  std::vector<char> bytes;
  std::vector<Sizes> products;
};

// Interprets launches and regions. Buffers start out as NaN.
Outcome Interpret(const Program& program, const View& result) {
  const Lifetimes lifetimes(program);
  std::vector<std::vector<char>> memory;
  memory.reserve(program.buffers.size());
  for (const BufferSpec& buffer : program.buffers) memory.emplace_back(buffer.bytes(), -1);
  const auto address = [&](const View& view) {
    return &memory[view.buffer][view.offset * SizeOf(view.layout.dtype)];
  };
  Outcome outcome;
  for (int at = 0; at < std::ssize(program.instructions); ++at) {
    const Instruction& instruction = program.instructions[at];
    if (instruction.Is<Launch>()) {
      std::vector<void*> operands;
      for (const auto* views : {&instruction.inputs, &instruction.outputs}) {
        for (const View& view : *views) operands.push_back(address(view));
      }
      RunReference(SpecOf(instruction), operands.data());
      if (instruction.Launches<MatMul>() == nullptr) continue;
      const Shape& shape = instruction.outputs[0].layout.shape;
      outcome.products.push_back({instruction.inputs[0].layout.shape[1], shape[0], shape[1]});
    } else if (instruction.Is<EndLoop>()) {
      at = lifetimes.RegionOf(at - 1);
    } else if (!instruction.inputs.empty() && *address(instruction.inputs[0]) == 0) {
      at = lifetimes.EndOf(instruction.Is<If>() ? at : lifetimes.RegionOf(at));
    }
  }
  outcome.bytes.assign(address(result),
                       address(result) + result.layout.elements() * SizeOf(result.layout.dtype));
  return outcome;
}

class PassesTest : public testing::Test {
 protected:
  View New(const Shape& shape, DType dtype = kFloat) {
    return program_.Whole(program_.AddBuffer({.dtype = dtype, .shape = shape}));
  }

  View Emit(Primitive primitive, std::vector<View> inputs, const View& output) {
    program_.instructions.push_back({Launch{std::move(primitive)}, std::move(inputs), {output}});
    return output;
  }

  View Apply(ScalarOp op, const View& x, const View& y, const View& output) {
    const DType dtype = x.layout.dtype;
    return Emit(
        Map{{{{kInput, dtype}, {kInput, dtype, {}, 1}, {op, output.layout.dtype, {0, 1}}}, {2}}},
        {x, y}, output);
  }
  View Add(const View& x, const View& y) { return Apply(kAdd, x, y, New(x.layout.shape)); }

  View Integer(uint64_t value) {
    return Emit(Map{{{{kConstant, DType::kInt64, {}, value}}, {0}}}, {}, New({}, DType::kInt64));
  }

  // Small whole numbers that depend on the scalar `seed`.
  View Matrix(const Shape& shape, View seed) {
    constexpr DType kType = DType::kInt64;
    seed.layout = {kType, shape, {0, 0}};
    const Expression expression{{{kInput, kType},
                                 {kIndex, kType},
                                 {kAdd, kType, {0, 1}},
                                 {kConstant, kType, {}, 7},
                                 {kRem, kType, {2, 3}},
                                 {kCast, kFloat, {4}}},
                                {5}};
    return Emit(Map{expression}, {seed}, New(shape));
  }

  View Product(int64_t depth, int64_t rows = 24, int64_t columns = 32) {
    const View seed = Integer(program_.instructions.size());
    return Emit(MatMul{}, {Matrix({rows, depth}, seed), Matrix({depth, columns}, seed)},
                New({rows, columns}));
  }

  // Adds a thin product to the returned total in each iteration.
  View AccumulateInLoop(int64_t iterations, bool reads_total) {
    const View counter = Integer(0);
    const View total = Matrix({256, 256}, counter);
    program_.instructions.push_back({Loop{}});
    const View proceed = Apply(kLess, counter, Integer(iterations), New({}, DType::kBool));
    program_.instructions.push_back({BreakUnless{}, {proceed}});
    Emit(MatMul{.accumulate = true}, {Matrix({256, 32}, counter), Matrix({32, 256}, counter)},
         total);
    if (reads_total) Add(total, total);
    Apply(kAdd, counter, Integer(1), counter);
    program_.instructions.push_back({EndLoop{}});
    return total;
  }

  // max(x + bias, floor), with one bias for each column, or for each row.
  View Rectify(const View& x, bool by_column, float floor, const View& output) {
    View bias = Matrix({32, 32}, Integer(5));
    bias.layout = {kFloat, x.layout.shape, by_column ? Dims{0, 1} : Dims{1, 0}};
    const Expression expression{{{kInput, kFloat},
                                 {kInput, kFloat, {}, 1},
                                 {kAdd, kFloat, {0, 1}},
                                 {kConstant, kFloat, {}, std::bit_cast<uint32_t>(floor)},
                                 {kMax, kFloat, {2, 3}}},
                                {4}};
    return Emit(Map{expression}, {bias, x}, output);
  }

  // How many instructions FuseEpilogues saves.
  size_t SavedByEpilogues(const View& result) {
    Program fused = program_;
    FuseEpilogues(fused);
    const size_t saved = program_.instructions.size() - fused.instructions.size();
    After(FuseEpilogues, result);
    return saved;
  }

  // The products that run after the pass.
  std::vector<Sizes> After(void (*pass)(Program&), const View& result) {
    const Outcome before = Interpret(program_, result);
    pass(program_);
    const Outcome after = Interpret(program_, result);
    EXPECT_EQ(after.bytes, before.bytes);
    program_ = {};
    return after.products;
  }

  Program program_;
};

TEST_F(PassesTest, OnlyWhatIsReadIsComputed) {
  const View product = Product(5);
  const View forward{product.buffer, 2 * 32 + 10, {kFloat, {3, 4}, {32, 1}}};
  const View backward{product.buffer, 8 * 32 + 20, {kFloat, {3, 4}, {-32, -2}}};
  EXPECT_EQ(After(NarrowProducts, Add(forward, backward)), (std::vector<Sizes>{{5, 7, 11}}));
}

TEST_F(PassesTest, AViewThatWrapsAroundRowsNeedsAllColumns) {
  const View run{Product(5).buffer, 30, {kFloat, {4}, {1}}};
  EXPECT_EQ(After(NarrowProducts, Add(run, run)), (std::vector<Sizes>{{5, 2, 32}}));
}

TEST_F(PassesTest, AProductThatIsReadAsAnotherTypeIsComputedWhole) {
  const View words{Product(5).buffer, 32, {DType::kInt64, {4}, {1}}};
  EXPECT_EQ(After(NarrowProducts, Apply(kAnd, words, words, New({4}, DType::kInt64))),
            (std::vector<Sizes>{{5, 24, 32}}));
}

TEST_F(PassesTest, AProductAccumulatesOnlyInItsOwnType) {
  for (const DType dtype : {kFloat, DType::kInt32}) {
    View total = Matrix({24, 32}, Integer(1));
    View product = Product(5);
    total.layout.dtype = product.layout.dtype = dtype;
    Apply(kAdd, total, product, total);
    Program rewritten = program_;
    AccumulateProducts(rewritten);
    EXPECT_EQ(rewritten.instructions.back().Launches<MatMul>() != nullptr, dtype == kFloat);
    After(AccumulateProducts, total);
  }
}

TEST_F(PassesTest, ThinAddendsBecomeOneProductAndOthersAccumulate) {
  const View first = Product(1);
  const View second = Product(2);
  const View thick = Product(40);
  const View other = Matrix({24, 32}, Integer(3));
  const View left = Add(Product(3), other);
  EXPECT_EQ(After(SumProducts, Add(Add(left, Add(second, first)), thick)),
            (std::vector<Sizes>{{3, 24, 32}, {40, 24, 32}, {3, 24, 32}}));
}

TEST_F(PassesTest, AnAddendThatIsReadElsewhereStays) {
  const View shared = Product(1);
  const View sum = Add(shared, Product(2));
  EXPECT_EQ(After(SumProducts, Add(Add(sum, Product(3)), shared)),
            (std::vector<Sizes>{{1, 24, 32}, {5, 24, 32}}));
}

TEST_F(PassesTest, OnlyABiasOfColumnsAndAFloorOfZeroAreAnEpilogue) {
  EXPECT_EQ(SavedByEpilogues(Rectify(Product(5), true, 0, New({24, 32}))), 1);
  EXPECT_EQ(SavedByEpilogues(Rectify(Product(5), false, 0, New({24, 32}))), 0);
  EXPECT_EQ(SavedByEpilogues(Rectify(Product(5), true, 50, New({24, 32}))), 0);
  EXPECT_EQ(SavedByEpilogues(Add(Product(5), Matrix({24, 32}, Integer(1)))), 0);
}

TEST_F(PassesTest, AProductTakesNoEpilogueThatOverwritesItsFactor) {
  const View state = Matrix({24, 32}, Integer(1));
  const View product = Emit(MatMul{}, {state, Matrix({32, 32}, Integer(2))}, New({24, 32}));
  EXPECT_EQ(SavedByEpilogues(Rectify(product, true, 0, state)), 0);
}

TEST_F(PassesTest, AProductThatIsReadElsewhereTakesNoEpilogue) {
  const View product = Product(5);
  EXPECT_EQ(SavedByEpilogues(Add(Rectify(product, true, 0, New({24, 32})), product)), 0);
}

TEST_F(PassesTest, ALoopsProductsAreDoneSeveralAtATime) {
  EXPECT_EQ(After(DeferProducts, AccumulateInLoop(0, false)), std::vector<Sizes>{});
  EXPECT_EQ(After(DeferProducts, AccumulateInLoop(4, false)),
            (std::vector<Sizes>{{128, 256, 256}}));
  for (int64_t left = 1; left < 4; ++left) {
    EXPECT_EQ(After(DeferProducts, AccumulateInLoop(4 + left, false)),
              (std::vector<Sizes>{{128, 256, 256}, {32 * left, 256, 256}}));
  }
}

TEST_F(PassesTest, ATotalThatTheLoopReadsIsKeptUpToDate) {
  EXPECT_EQ(After(DeferProducts, AccumulateInLoop(2, true)), std::vector<Sizes>(2, {32, 256, 256}));
}

TEST_F(PassesTest, ALaunchThatFreesMemoryStaysBehindTheReadersOfItsOutput) {
  const View cell = Matrix({1, 1}, Integer(1));
  const View corner{Matrix({128, 128}, Integer(3)).buffer, 0, cell.layout};
  const View before = Add(cell, cell);
  Apply(kAdd, corner, corner, cell);
  After(LowerPeak, Add(before, cell));
}

TEST_F(PassesTest, ATransposeDoesNotWorkInPlace) {
  const View transposed{Matrix({9, 9}, Integer(1)).buffer, 0, {kFloat, {9, 9}, {1, 9}}};
  After(ReuseInputs, Add(transposed, transposed));
}

TEST_F(PassesTest, WhatDependsOnALaterWriteFromTheDeviceLeavesTheHost) {
  const View counter = Integer(0);
  const View step = Integer(1);
  const View next = Apply(kAdd, counter, step, New({}, DType::kInt64));
  Apply(kAdd, next, {New({100}, DType::kInt64).buffer, 0, counter.layout}, counter);
  PlaceOnHost(program_);
  EXPECT_TRUE(program_.buffers[step.buffer].on_host);
  EXPECT_FALSE(program_.buffers[next.buffer].on_host);
}

TEST_F(PassesTest, AConditionFromTheDeviceIsBroughtToTheHost) {
  const View flag = Apply(kLess, Integer(0), Integer(1), New({}, DType::kBool));
  program_.instructions.push_back({If{}, {flag}});
  InsertTransfers(program_);
  const auto branch = program_.instructions.rbegin();
  EXPECT_TRUE(program_.buffers[branch->inputs[0].buffer].on_host);
  EXPECT_TRUE(branch[1].Is<Transfer>() && branch[1].outputs == branch->inputs);
}

}  // namespace
}  // namespace berth
