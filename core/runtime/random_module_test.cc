// Random modules give the interpreter's results and variables: through text, with each pass alone
// and with all, in one block and with a buffer for each value.
#include <gtest/gtest.h>

#include <random>

#include "core/ir/builder/algebra.h"
#include "core/ir/builder/elementwise.h"
#include "core/ir/builder/movement.h"
#include "core/ir/builder/variable_access.h"
#include "core/ir/fake_step.h"
#include "core/ir/interpreter.h"
#include "core/ir/text/text.h"
#include "core/runtime/module_runner.h"

namespace berth {
namespace {

using Variables = std::vector<std::shared_ptr<Variable>>;

HostTensor StartingValue(int64_t side, int number) {
  HostTensor matrix(DType::kFloat32, {side, side});
  for (int64_t i = 0; i < matrix.elements(); ++i) matrix.SetDouble(i, (i * i + number) % 7 - 3);
  return matrix;
}

enum class Diet : bool { kMixed, kReductions };

// All values are square matrices of small whole numbers, so that every order of sums is exact.
class Generator {
 public:
  Generator(uint64_t seed, int64_t side, const Variables& variables, Diet diet)
      : random_(seed), side_(side), variables_(variables), diet_(diet) {}

  Module Run() && {
    const HostTensor fed = StartingValue(side_, 9);
    pool_ = {builder_.Parameter(Type::Of(fed), fed)};
    Statements(4 + Below(20), 0);
    for (int i = 0; i < 2; ++i) builder_.AddResult(builder_.Boxed(Any(), Builder::Side::kHost));
    EXPECT_EQ(builder_.status(), absl::OkStatus());
    return std::move(builder_).Finish();
  }

 private:
  int Below(int64_t bound) { return static_cast<int>(random_() % bound); }
  VariableAccess AnyVariable() { return {tracker_, variables_[Below(std::ssize(variables_))]}; }

  Value Any() {
    const Value& x = Below(2) == 0 ? pool_.back() : pool_[Below(std::ssize(pool_))];
    switch (Below(12)) {
      case 0:
        return Transpose(x, {1, 0});
      case 1:
        return Reverse(x, Below(2));
      case 2:
        return BroadcastTo(Pick(x, 0, Below(side_)), x.shape());
      default:
        return x;
    }
  }

  Value Part(int axis, int64_t count) {
    const Value x = Any();
    return Narrow(x, axis, Below(side_ - count + 1), count);
  }
  Value Indices() { return Cast(Abs(Pick(Part(0, 2), 1, 0)), DType::kInt32) % side_; }
  Value Condition() { return Pick(Pick(Any(), 0, 0), 0, side_ - 1) > 0; }
  Value ThinProduct(int64_t depth) {
    const Value left = Part(1, depth);
    return MatrixProduct(left, Part(0, depth));
  }

  // Reductions of one view, and arithmetic on them, with now and then another view in between.
  Value Normalize() {
    const std::vector<Shape> shapes = {
        {side_, side_}, {4, side_ / 4, side_}, {side_, 8, side_ / 8}};
    const Shape& shape = shapes[Below(3)];
    const std::vector<Dims> choices = {{-1}, {0}, {0, -1}, {-2, -1}};
    const auto some_axes = [&] {
      Dims axes = choices[Below(4)];
      for (int64_t& axis : axes) axis += axis < 0 ? std::ssize(shape) : 0;
      return axes;
    };
    const Dims axes = some_axes();
    Value x = Reshape(Any(), shape);
    for (int i = Below(4); i >= 0; --i) {
      const Value y = Below(2) == 0 ? x : (x * Reshape(Any(), shape)) % 5;
      const Combiner combiner = Below(3) == 0 ? Combiner::kMax : Combiner::kSum;
      Value total = ReduceOver(combiner, y, Below(8) == 0 ? some_axes() : axes, /*keep_dims=*/true);
      if (Below(2) == 0) total = (total + 1) % 7;
      if (Below(8) == 0) total = Reverse(total, 0);
      pool_.push_back(Reshape((y - total) % 5, {side_, side_}));
      if (Below(3) > 0) x = Reshape(pool_.back(), shape);
    }
    return (pool_.back() + pool_.rbegin()[1]) % 5;
  }

  Value Compute() {
    if (diet_ == Diet::kReductions) return Normalize();
    const Value x = Any();
    const Value y = Any();
    const int axis = Below(2);
    switch (Below(14)) {
      case 0:
        return MatrixProduct(x, y) % 5;
      case 1: {
        const Value first = ThinProduct(1);
        return (first + ThinProduct(2) + MatrixProduct(x, y)) % 5;
      }
      case 2:
        return Max(MatrixProduct(x, y) + Pick(y, 0, 0), 0) % 5;
      case 3:
        return Concat({Narrow(MatrixProduct(x, y), axis, 1, 1) % 5, -Narrow(y, axis, 1, side_ - 1)},
                      axis);
      case 4:
        return Narrow(Concat({x, y}, axis), axis, 1, side_);
      case 5:
        return UpdateSlice(x, {{1, 2}, {side_ - 1, side_, -1}}, Narrow(y, 0, 0, 2));
      case 6:
        return Pad(Abs(Narrow(x, 1, 0, side_ - 1)), {0, 1}, {0, 0}, builder_.Scalar(x.dtype(), 2));
      case 7:
        return ScatterRows(x, Indices(), Narrow(y, 0, 0, 2), Combiner::kMax);
      case 8:
        return Bitcast(Bitcast(x, axis == 0 ? DType::kUint8 : DType::kInt32), x.dtype());
      case 9:
        return (x + Sum(y, {axis}, /*keep_dims=*/true)) % 5;
      case 10:
        return builder_.Emit({"same", PassThrough, /*pure=*/true}, {builder_.Boxed(x)},
                             {builder_.TypeOf(x)})[0];
      case 11:
        return Max(x, -y);
      case 12:
        return AnyVariable().Read();
      default:
        return (x * y + 1) % 5;
    }
  }

  static absl::Status PassThrough(HostCall& call) {
    call.results[0] = call.arguments[0];
    return absl::OkStatus();
  }

  void Statements(int count, int depth) {
    for (int i = 0; i < count; ++i) {
      const int kind = Below(depth < 2 ? 14 : 12);
      const VariableAccess variable = AnyVariable();
      if (kind == 0) {
        variable.Write(Any());
      } else if (kind == 1) {
        variable.Write((variable.Read() - Any()) % 5);
      } else if (kind == 2) {
        const Value indices = Indices();
        variable.ScatterRows(indices, Part(0, 2), Combiner::kReplace);
      } else if (kind == 3) {
        builder_.Emit({.name = "wait",
                       .function = [](HostCall&) { return absl::OkStatus(); },
                       .waits = Below(2) == 0},
                      {}, {});
      } else if (kind == 4) {
        pool_.push_back(variable.Read());
      } else if (kind >= 12) {
        kind == 12 ? Branch(depth + 1) : Repeat(depth + 1);
      } else {
        pool_.push_back(Compute());
      }
    }
  }

  void Branch(int depth) {
    const Value condition = Condition();
    const size_t visible = pool_.size();
    std::vector<Builder::Alternative> alternatives;
    for (const bool expected : {true, false}) {
      builder_.OpenIf(condition, expected);
      Statements(Below(4), depth);
      alternatives.push_back({{{condition, expected}}, Any()});
      builder_.CloseIf();
      pool_.resize(visible);
    }
    pool_.push_back(builder_.Choose(Type::Tensor(DType::kFloat32, {side_, side_}), alternatives));
  }

  // Carries a counter, two matrices, and a total of products.
  void Repeat(int depth) {
    const Type matrix = Type::Tensor(DType::kFloat32, {side_, side_});
    const std::vector<Value> arguments =
        builder_.OpenLoop({builder_.Integer(DType::kInt32, Below(7)), Any(), Any(), Any()},
                          {Type::Tensor(DType::kInt32, {}), matrix, matrix, matrix});
    pool_.insert(pool_.end(), {arguments[1], arguments[2]});
    Statements(Below(2), 2);
    builder_.LeaveLoopUnless(arguments[0] > 0);
    const size_t visible = pool_.size();
    Statements(Below(6), depth);
    builder_.CloseLoop(
        {arguments[0] - 1, Any(), Any(), arguments[3] + ThinProduct(std::min<int64_t>(side_, 32))});
    pool_.resize(visible);
    pool_.push_back(arguments[3] % 5);
  }

  std::mt19937_64 random_;
  const int64_t side_;
  const Variables& variables_;
  const Diet diet_;
  Builder builder_;
  VariableTracker tracker_{builder_, /*assume_initialized=*/false};
  std::vector<Value> pool_;  // What may be used here.
};

class RandomModules : public testing::Test {
 protected:
  void Check(uint64_t seed, int64_t side, absl::Span<const PassSet> settings,
             int64_t budget_bytes = 0, Diet diet = Diet::kMixed) {
    Reset(side);
    const Module module = Generator(seed, side, variables_, diet).Run();
    const std::string text = PrintModule(module);
    SCOPED_TRACE(absl::StrCat("seed ", seed, ", side ", side, "\n", text));
    const absl::StatusOr<Module> parsed = ParseModule(text);
    ASSERT_EQ(parsed.status(), absl::OkStatus());
    ASSERT_EQ(PrintModule(*parsed), text);

    const std::vector<double> expected = Expected(module, side);
    for (const PassSet& disabled : settings) {
      Reset(side);
      absl::StatusOr<std::vector<Datum>> results =
          runner_.Run(module, {StartingValue(side, 9)}, {disabled, true, false, budget_bytes},
                      /*spills=*/seed % 2 == 0);
      ASSERT_EQ(results.status(), absl::OkStatus()) << disabled;
      for (const VariableSpec& each : module.variables) results->push_back(Fetch(each));
      ASSERT_TRUE(Numbers(*results) == expected) << disabled;
    }
  }

 private:
  static std::vector<double> Numbers(const std::vector<Datum>& tensors) {
    std::vector<double> numbers;
    for (const Datum& datum : tensors) {
      const absl::Span<float> elements = std::get<HostTensor>(datum).values<float>();
      numbers.insert(numbers.end(), elements.begin(), elements.end());
    }
    return numbers;
  }

  std::vector<double> Expected(const Module& module, int64_t side) const {
    std::vector<HostTensor> state;
    state.reserve(module.variables.size());
    for (const VariableSpec& each : module.variables) {
      state.push_back(StartingValue(side, each.variable->name()[0]));
    }
    std::vector<Datum> results =
        Interpret(module, {StartingValue(side, 9)}, absl::MakeSpan(state), &services_).value();
    results.insert(results.end(), state.begin(), state.end());
    return Numbers(results);
  }

  void Reset(int64_t side) {
    for (const std::shared_ptr<Variable>& variable : variables_) {
      Builder builder;
      VariableTracker tracker(builder, /*assume_initialized=*/false);
      VariableAccess(tracker, variable)
          .Write(builder.Constant(StartingValue(side, variable->name()[0])), /*may_reshape=*/true);
      ASSERT_EQ(runner_.Run(std::move(builder).Finish()).status(), absl::OkStatus());
    }
  }

  Datum Fetch(const VariableSpec& spec) {
    Builder builder;
    VariableTracker tracker(builder, /*assume_initialized=*/false);
    builder.AddResult(
        builder.Boxed(VariableAccess(tracker, spec.variable).Read(), Builder::Side::kHost));
    return runner_.Run(std::move(builder).Finish()).value()[0];
  }

  ModuleRunner runner_;
  mutable FakeStep services_;
  const Variables variables_ = {std::make_shared<Variable>("u", DType::kFloat32, PartialShape()),
                                std::make_shared<Variable>("v", DType::kFloat32, PartialShape())};
};

// gtest's --gtest_random_seed and --gtest_repeat, with --gtest_shuffle, give other modules.
uint64_t FirstSeed() {
  return GTEST_FLAG_GET(shuffle) ? testing::UnitTest::GetInstance()->random_seed() * 1000 : 0;
}

TEST_F(RandomModules, SmallOnesKeepTheirResultsUnderEachPass) {
  for (uint64_t seed = FirstSeed(); seed < FirstSeed() + 150 && !HasFailure(); ++seed) {
    const PassSet one = PassSet().set(seed % 15);
    Check(seed, seed % 3 == 0 ? 16 : 3, {PassSet(), ~PassSet(), one, ~one});
  }
}

// Only these are large enough to be reordered and to have their products deferred.
TEST_F(RandomModules, LargeOnesKeepTheirResults) {
  for (uint64_t seed = FirstSeed(); seed < FirstSeed() + 4 && !HasFailure(); ++seed) {
    Check(seed, seed % 4 == 0 ? 256 : 96, {PassSet()});
  }
}

TEST_F(RandomModules, KeepTheirResultsWhenRowsAreFused) {
  for (uint64_t seed = FirstSeed(); seed < FirstSeed() + 12 && !HasFailure(); ++seed) {
    Check(seed, seed % 2 == 0 ? 96 : 136, {PassSet()}, /*budget_bytes=*/seed % 3 == 0 ? 100'000 : 0,
          Diet::kReductions);
  }
}

TEST_F(RandomModules, KeepTheirResultsWhenTheyRecompute) {
  for (uint64_t seed = FirstSeed(); seed < FirstSeed() + 6 && !HasFailure(); ++seed) {
    Check(seed, 64, {PassSet()}, /*budget_bytes=*/1 + static_cast<int64_t>(seed % 3) * 40'000);
  }
}

}  // namespace
}  // namespace berth
