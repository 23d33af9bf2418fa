#include "core/frontends/tensorflow/ops/random/streams.h"

#include <array>

#include "core/frontends/tensorflow/ops/inputs.h"
#include "core/ir/builder/elementwise.h"
#include "core/ir/builder/movement.h"

namespace berth {
namespace {

constexpr int kAnyAlgorithm = 3;

// The key under which a stateless op's seed is scrambled.
constexpr uint64_t kSeedScramblingKey = 0x02461e293ec8f720;

Type StreamType() { return Type::Tensor(DType::kUint64, {3}); }

HostTensor ToTensor(const philox::Stream& stream) {
  return HostTensor::Of<uint64_t>({3}, {stream.key, stream.counter_low, stream.counter_high});
}

uint64_t WordAt(const HostTensor& tensor, int64_t position) {
  return static_cast<uint64_t>(tensor.IntegerAt(position));
}

struct NodeCounter : Resource {
  explicit NodeCounter(OpContext& op)
      : Resource(std::string(op.name())),
        seeds{op.Int("seed", 0), op.Int("seed2", 0)},
        counter(seeds[0], seeds[1]) {}

  // In a dataset's function, a node starts its stream anew with the iterator.
  HostTensor Reserve(uint64_t blocks, PassState* pass) {
    if (pass == nullptr) return ToTensor(counter.Reserve(blocks));
    HostTensor& next = (*pass)[name()];
    if (next.dtype() != DType::kUint64 || next.shape() != Shape{3}) {
      next = ToTensor(StreamCounter(seeds[0], seeds[1]).Reserve(0));
    }
    return std::exchange(next, ToTensor(philox::Skip(StreamIn(next), blocks)));
  }

  void Keep(Archive& archive) override { counter.Keep(archive); }

  const std::array<int64_t, 2> seeds;
  StreamCounter counter;
};

Value ComputeStream(std::string name, absl::Span<const Value> arguments,
                    philox::Stream (*make)(absl::Span<const HostTensor>)) {
  return arguments[0].builder().Compute(
      std::move(name), arguments, {StreamType()},
      [make](absl::Span<const HostTensor> tensors) -> absl::StatusOr<HostTensors> {
        return HostTensors{ToTensor(make(tensors))};
      })[0];
}

void RequirePhilox(const Value& algorithm) {
  RequireAll(Equal(algorithm, kPhiloxAlgorithm) | Equal(algorithm, kAnyAlgorithm),
             "Unsupported algorithm id: only Philox (1) and auto_select (3) are available");
}

}  // namespace

Value NodeStream(OpContext& op, uint64_t blocks) {
  const auto state = NodeState<NodeCounter>(op, [&] { return std::make_shared<NodeCounter>(op); });
  if (!state.ok()) return op.builder().Fail(state.status());
  return op.builder().Call("reserve random numbers", {}, {StreamType()},
                           [node = *state, blocks](HostCall& call) -> absl::Status {
                             BERTH_ASSIGN_OR_RETURN(PassState * pass, call.step.pass());
                             call.results[0] = node->Reserve(blocks, pass);
                             return absl::OkStatus();
                           })[0];
}

Value SeededStream(OpContext& op, int i) {
  const Value seed = IndexInput(op, i);
  if (seed.shape() != Shape{2}) {
    return op.builder().Fail(
        InvalidArgument("seed must have shape [2], not ", ShapeString(seed.shape())));
  }
  return ComputeStream("scramble seed", {seed}, [](absl::Span<const HostTensor> in) {
    const philox::Stream plain{kSeedScramblingKey, WordAt(in[0], 0), WordAt(in[0], 1)};
    const auto mixed = philox::Bits<uint64_t>(plain, 0);
    return philox::Stream{mixed.values[0], 0, mixed.values[1]};
  });
}

Value KeyedStream(OpContext& op, int first) {
  const Value key = ExactInput(op, first, "key", DType::kUint64, {1});
  const Value counter = NumericInput(op, first + 1, 1);
  if (counter.dtype() != DType::kUint64 || counter.dim(0) < 2) {
    return op.builder().Fail(
        InvalidArgument("counter must hold at least 2 uint64, but is ", counter.Describe()));
  }
  RequirePhilox(IndexInput(op, first + 2, 0));
  return ComputeStream("join key and counter", {key, counter}, [](absl::Span<const HostTensor> in) {
    return philox::Stream{WordAt(in[0], 0), WordAt(in[1], 0), WordAt(in[1], 1)};
  });
}

Value AdvanceGenerator(OpContext& op, const Value& algorithm, const Value& elements) {
  const VariableAccess variable = op.variable(0);
  const Value state = variable.Read();
  if (state.dtype() != DType::kInt64 || state.rank() != 1 || state.dim(0) < 3) {
    return op.builder().Fail(InvalidArgument(
        "the state of a Philox generator must hold at least 3 int64, but is ", state.Describe()));
  }
  RequirePhilox(algorithm);
  const Value words = Cast(state, DType::kUint64);
  const Value blocks = Cast(elements, DType::kUint64) * kBlocksPerElement;
  const Value low = Pick(words, 0, 0) + blocks;
  const Value high = Pick(words, 0, 1) + Cast(low < blocks, DType::kUint64);
  variable.WriteSlice({{0, 2}}, Cast(Stack({low, high}, 0), DType::kInt64));
  return Narrow(state, 0, 0, 3);
}

Value GeneratorStream(const Value& state) {
  return ComputeStream("read generator", {state}, [](absl::Span<const HostTensor> in) {
    return philox::Stream{WordAt(in[0], 2), WordAt(in[0], 0), WordAt(in[0], 1)};
  });
}

Value RandomTensor(const Value& stream, Random::Distribution distribution, DType dtype,
                   const Shape& shape) {
  return Reshape(
      stream.builder().Apply(Random{distribution}, {stream}, dtype, {NumElements(shape)}), shape);
}

philox::Stream StreamIn(const HostTensor& tensor) {
  return {WordAt(tensor, 0), WordAt(tensor, 1), WordAt(tensor, 2)};
}

}  // namespace berth
