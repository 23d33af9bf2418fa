// What a module means, as plain code on the host. It folds constants, and it is what the tests of
// passes compare against.
#pragma once

#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/ir/module.h"

namespace berth {

// The elements that `access` takes from `tensor`.
absl::StatusOr<HostTensor> ReadAccess(const Access& access, const HostTensor& tensor);

// Runs a Launch, a Concatenation, a SliceUpdate or a Reinterpretation on numbers. `tensor_of` gives
// the operands' values, and room for those of the results.
absl::Status Evaluate(const Operation& operation,
                      absl::FunctionRef<const HostTensor&(ValueId)> tensor_of);

// Gives the module's results, which may be tensors too. `variables` has one tensor for each of the
// module's. Host instructions get `services`, which may be null if there are none.
// REQUIRES: operations pass Verify, and there are no strings.
absl::StatusOr<std::vector<Datum>> Interpret(const Module& module, std::vector<Datum> parameters,
                                             absl::Span<HostTensor> variables = {},
                                             StepServices* services = nullptr);

}  // namespace berth
