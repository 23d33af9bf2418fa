#include "core/frontends/tensorflow/ops/long_computation.h"

#include <algorithm>
#include <string>
#include <utility>

#include "core/frontends/tensorflow/ops/host_op.h"

namespace berth {

std::vector<Value> ComputeUntilStopped(OpContext& op, absl::Span<const Value> arguments,
                                       absl::Span<const Type> results, LongFunction function) {
  constexpr int64_t kElementsWorthAThread = 1 << 13;
  auto run = [function](HostCall& call) -> absl::Status {
    absl::StatusOr<HostTensors> outputs;
    BERTH_RETURN_IF_ERROR(UntilCancelled(
        call.step, [&](const Stop& stop) { outputs = function(TensorArguments(call), stop); }));
    return call.Return(std::move(outputs));
  };
  HostInstruction instruction = {std::string(op.op()), Suspended(std::move(run)), /*pure=*/true};
  if (std::ranges::any_of(arguments,
                          [](const Value& x) { return x.elements() >= kElementsWorthAThread; }))
    instruction.work = std::move(function);
  return op.builder().Emit(std::move(instruction), arguments, results);
}

}  // namespace berth
