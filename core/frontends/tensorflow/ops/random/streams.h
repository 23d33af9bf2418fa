#pragma once

#include "core/frontends/tensorflow/ops/op_context.h"
#include "core/frontends/tensorflow/resources/host/random_words.h"

// Where a random op's numbers come from. A stream is a uint64 [3] on the host, as the Random
// primitive takes it. Errors go to the builder.

namespace berth {

// What TensorFlow sets aside for each element of most random results.
inline constexpr uint64_t kBlocksPerElement = 256;

// The node's private resource, which `make` creates as a T.
template <typename T>
absl::StatusOr<std::shared_ptr<T>> NodeState(OpContext& op, ResourceStore::Factory make) {
  BERTH_ASSIGN_OR_RETURN(const std::shared_ptr<Resource> resource, op.PrivateResource(make));
  auto state = std::dynamic_pointer_cast<T>(resource);
  BERTH_REQUIRE(state != nullptr, "another stateful node has the same name");
  return state;
}

// The next `blocks` blocks of the node's own stream, reserved anew on every execution.
Value NodeStream(OpContext& op, uint64_t blocks);

// The stream that input `i`, two integers, stands for.
Value SeededStream(OpContext& op, int i);

// The stream of the inputs key, counter and algorithm, which start at `first`.
Value KeyedStream(OpContext& op, int first);

// The state of a tf.random.Generator, which is input 0, before this op advances it by enough for
// `elements`, an integer scalar. The state is an int64 [3]: the counter's halves, then the key.
Value AdvanceGenerator(OpContext& op, const Value& algorithm, const Value& elements);

// The stream of such a state.
Value GeneratorStream(const Value& state);

// The start of `stream`, as numbers of a distribution. REQUIRES: the shape is valid.
Value RandomTensor(const Value& stream, Random::Distribution distribution, DType dtype,
                   const Shape& shape);

// The number by which clients name Philox.
inline constexpr int kPhiloxAlgorithm = 1;

// A stream's value, as a host instruction gets it.
philox::Stream StreamIn(const HostTensor& tensor);

}  // namespace berth
