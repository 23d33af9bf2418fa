// The distributions that are pure functions of a stream. They run on the device.

#include "core/frontends/tensorflow/ops/inputs.h"
#include "core/frontends/tensorflow/ops/random/random_ops.h"
#include "core/frontends/tensorflow/ops/random/source.h"
#include "core/ir/builder/elementwise.h"
#include "core/ir/builder/movement.h"

namespace berth {
namespace {

using enum Random::Distribution;
using enum Source;

Value Fill(const Draw& draw, Random::Distribution distribution, DType dtype) {
  return RandomTensor(draw.Stream(NumElements(draw.shape)), distribution, dtype, draw.shape);
}

template <Random::Distribution kDistribution>
absl::StatusOr<Value> Floats(const Draw& draw) {
  const DType dtype = draw.op.TypeAttribute("dtype", DType::kFloat32);
  BERTH_REQUIRE(IsFloat(dtype), "dtype must be a float type, but is ", dtype);
  return Fill(draw, kDistribution, dtype);
}

// Unsigned integers as wide as `dtype`.
absl::StatusOr<Value> Bits(const Draw& draw, DType dtype) {
  BERTH_REQUIRE(IsInteger(dtype) && SizeOf(dtype) >= 4,
                "the type must be an integer of 32 or 64 bits, but is ", dtype);
  return Fill(draw, kBits, SizeOf(dtype) == 4 ? DType::kUint32 : DType::kUint64);
}

template <DType kDefault = DType::kUint64>
absl::StatusOr<Value> AnyIntegers(const Draw& draw) {
  const DType dtype = draw.op.TypeAttribute("dtype", kDefault);
  BERTH_ASSIGN_OR_RETURN(const Value bits, Bits(draw, dtype));
  return Bitcast(bits, dtype);
}

absl::StatusOr<Value> IntegersInRange(const Draw& draw) {
  const Value low = NumericInput(draw.op, draw.first_parameter, 0);
  const Value high = NumericInput(draw.op, draw.first_parameter + 1, 0);
  if (NumElements(draw.shape) > 0) RequireAll(low < high, "Need minval < maxval");
  BERTH_ASSIGN_OR_RETURN(const Value bits, Bits(draw, low.dtype()));
  const Value start = Cast(low, bits.dtype());
  return Cast(start + bits % (Cast(high, bits.dtype()) - start), low.dtype());
}

// Split on the host, where the ops that take them want them.
std::vector<Value> KeyAndCounter(OpContext& op) {
  return op.builder().Compute(
      "split key and counter", {SeededStream(op, 0)},
      {Type::Tensor(DType::kUint64, {1}), Type::Tensor(DType::kUint64, {2})},
      [](absl::Span<const HostTensor> in) {
        const absl::Span<const uint64_t> words = in[0].values<uint64_t>();
        return HostTensors{HostTensor::Of({1}, words.first(1)), HostTensor::Of({2}, words.last(2))};
      });
}

Value Algorithm(OpContext& op) { return op.builder().Integer(DType::kInt32, kPhiloxAlgorithm); }

Value Skip(OpContext& op) {
  return AdvanceGenerator(op, IndexInput(op, 1, 0), NumericInput(op, 2, 0));
}

void AddStreamOps(OpTable& ops) {
  ops.Add("StatelessRandomGetAlg", 0, [](OpContext& op) { return op.Return(Algorithm(op)); });
  ops.Add("StatelessRandomGetKeyCounter", 1,
          [](OpContext& op) { return op.Return(KeyAndCounter(op)); })
      .Outputs("key counter");
  ops.Add("StatelessRandomGetKeyCounterAlg", 1,
          [](OpContext& op) {
            std::vector<Value> outputs = KeyAndCounter(op);
            outputs.push_back(Algorithm(op));
            return op.Return(std::move(outputs));
          })
      .Outputs("key counter alg");
  ops.Add("RngReadAndSkip", 3, [](OpContext& op) { return op.Return(Skip(op)); }).Updates({0});
  const auto only_skip = [](OpContext& op) {
    Skip(op);
    return op.builder().status();
  };
  ops.Add("RngSkip", 3, only_skip).Updates({0}).NoOutputs();
}

}  // namespace

void AddPhiloxOps(OpTable& ops) {
  AddDistribution(ops, "RandomUniform", kNode, 0, Floats<kUniform>);
  AddDistribution(ops, "StatelessRandomUniform", kSeed, 0, Floats<kUniform>);
  AddDistribution(ops, "StatelessRandomUniformV2", kKey, 0, Floats<kUniform>);
  AddDistribution(ops, "StatefulUniform", kGenerator, 0, Floats<kUniform>);

  AddDistribution(ops, "RandomStandardNormal", kNode, 0, Floats<kNormal>);
  AddDistribution(ops, "StatelessRandomNormal", kSeed, 0, Floats<kNormal>);
  AddDistribution(ops, "StatelessRandomNormalV2", kKey, 0, Floats<kNormal>);
  AddDistribution(ops, "StatefulStandardNormalV2", kGenerator, 0, Floats<kNormal>);

  AddDistribution(ops, "TruncatedNormal", kNode, 0, Floats<kTruncatedNormal>);
  AddDistribution(ops, "StatelessTruncatedNormal", kSeed, 0, Floats<kTruncatedNormal>);
  AddDistribution(ops, "StatelessTruncatedNormalV2", kKey, 0, Floats<kTruncatedNormal>);
  AddDistribution(ops, "StatefulTruncatedNormal", kGenerator, 0, Floats<kTruncatedNormal>);

  AddDistribution(ops, "RandomUniformInt", kNode, 2, IntegersInRange);
  AddDistribution(ops, "StatelessRandomUniformInt", kSeed, 2, IntegersInRange);
  AddDistribution(ops, "StatelessRandomUniformIntV2", kKey, 2, IntegersInRange);
  AddDistribution(ops, "StatefulUniformInt", kGenerator, 2, IntegersInRange);

  AddDistribution(ops, "StatelessRandomUniformFullInt", kSeed, 0, AnyIntegers<>);
  AddDistribution(ops, "StatelessRandomUniformFullIntV2", kKey, 0, AnyIntegers<>);
  AddDistribution(ops, "StatefulUniformFullInt", kGenerator, 0, AnyIntegers<>);
  AddDistribution(ops, "NonDeterministicInts", kNode, 0, AnyIntegers<DType::kInt64>);

  AddStreamOps(ops);
}

}  // namespace berth
