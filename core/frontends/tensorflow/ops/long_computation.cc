#include "core/frontends/tensorflow/ops/long_computation.h"

#include <algorithm>
#include <string>
#include <utility>

namespace berth {

std::vector<Value> ComputeUntilStopped(OpContext& op, absl::Span<const Value> arguments,
                                       absl::Span<const Type> results, LongFunction function) {
  auto run = [function = std::move(function)](HostCall& call) -> absl::Status {
    HostTensors inputs;
    for (size_t i = 0; i < call.arguments.size(); ++i) inputs.push_back(call.tensor(i));
    absl::Status cancellation;
    absl::StatusOr<HostTensors> outputs = function(inputs, [&] {
      if (cancellation.ok()) cancellation = call.step.CheckCancelled();
      return !cancellation.ok();
    });
    BERTH_RETURN_IF_ERROR(cancellation);
    BERTH_RETURN_IF_ERROR(outputs.status());
    if (outputs->size() != call.results.size()) return Internal("wrong number of results");
    std::ranges::move(*outputs, call.results.begin());
    return absl::OkStatus();
  };
  return op.builder().Emit({std::string(op.op()), Suspended(std::move(run)), /*pure=*/true},
                           arguments, results);
}

}  // namespace berth
