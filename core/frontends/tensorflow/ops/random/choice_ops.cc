// Random choices among given things: shuffles and categorical samples.

#include <numeric>

#include "core/frontends/tensorflow/ops/inputs.h"
#include "core/frontends/tensorflow/ops/math/formulas.h"
#include "core/frontends/tensorflow/ops/random/random_ops.h"
#include "core/frontends/tensorflow/ops/random/streams.h"
#include "core/ir/builder/algebra.h"
#include "core/ir/builder/elementwise.h"
#include "core/ir/builder/movement.h"

namespace berth {
namespace {

// Only the order is made on the host; the rows stay where they are.
absl::Status Shuffle(OpContext& op, bool stateless) {
  const Value x = op.input(0);
  const int64_t rows = x.dim(0);
  if (rows <= 1 || x.elements() <= 1) return op.Return(x);
  const Value stream = stateless ? KeyedStream(op, 1) : NodeStream(op, BlocksForWords(rows - 1));
  const auto permute = [rows](absl::Span<const HostTensor> in) -> absl::StatusOr<HostTensors> {
    BERTH_ASSIGN_OR_RETURN(HostTensor order, HostTensor::Allocate(DType::kInt64, {rows}));
    const absl::Span<int64_t> positions = order.values<int64_t>();
    std::iota(positions.begin(), positions.end(), 0);
    RandomWords(StreamIn(in[0])).Shuffle(positions);
    return HostTensors{std::move(order)};
  };
  return op.Return(
      Take(x, op.builder().Compute("permute", {stream}, {Type::Tensor(DType::kInt64, {rows})},
                                   permute)[0]));
}

// The running sums of the classes' weights. A logit that is not finite has none.
Value CumulativeWeights(const Value& logits) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const Value wide = Cast(logits, DType::kFloat64);
  const Value finite = IsFinite(wide);
  const Value greatest = ReduceOver(Combiner::kMax, Select(finite, wide, -kInfinity), {1}, true);
  return Accumulate(Combiner::kSum, Select(finite, Exp(wide - greatest), 0), 1);
}

absl::Status Multinomial(OpContext& op, bool stateless) {
  const Value logits = FloatInput(op, 0, 2);
  BERTH_ASSIGN_OR_RETURN(const int64_t samples, op.KnownInteger(1));
  BERTH_REQUIRE(samples >= 0, "num_samples should be non-negative, got ", samples);
  const Shape shape = {logits.dim(0), samples};
  BERTH_RETURN_IF_ERROR(ValidateShape(shape));
  const DType dtype = op.TypeAttribute("output_dtype", DType::kInt64);
  if (NumElements(shape) == 0) return op.Return(op.builder().Zeros(dtype, shape));
  BERTH_REQUIRE(logits.dim(1) > 0, "num_classes should be positive, got 0");

  // TensorFlow counts two words for each sample, and rounds a row's samples up to a multiple of 4.
  const uint64_t reserved = logits.dim(0) * BlocksForWords(samples) * 4 * 2;
  const Value stream =
      stateless ? SeededStream(op, 2) : NodeStream(op, reserved * kBlocksPerElement);
  const Value uniform =
      RandomTensor(stream, Random::Distribution::kUniform, DType::kFloat64, shape);
  const Value cumulative = CumulativeWeights(logits);
  const Value total = Narrow(cumulative, 1, logits.dim(1) - 1, 1);
  return op.Return(Cast(SearchSorted(cumulative, uniform * total, Side::kAfterEqual), dtype));
}

}  // namespace

void AddChoiceOps(OpTable& ops) {
  ops.Add("RandomShuffle", 1, [](OpContext& op) { return Shuffle(op, false); }).Stateful();
  ops.Add("StatelessShuffle", 4, [](OpContext& op) { return Shuffle(op, true); });
  ops.Add("Multinomial", 2, [](OpContext& op) { return Multinomial(op, false); }).Stateful();
  ops.Add("StatelessMultinomial", 3, [](OpContext& op) { return Multinomial(op, true); });
}

}  // namespace berth
