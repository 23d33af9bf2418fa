#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/frontends/tensorflow/ops/inputs.h"
#include "core/frontends/tensorflow/ops/op_table.h"

// What the ops that run on the host have in common.

namespace berth {

using TensorSpan = absl::Span<const HostTensor>;

// Makes the node one host instruction: Builder::Compute and Builder::Call. Long work in them leaves
// the device to others. Nothing is emitted after a recorded error, so `function` can rely on what
// TypedInput has checked.
absl::Status ReturnComputed(OpContext& op, absl::Span<const Value> arguments,
                            absl::Span<const Type> results, Builder::PureFunction function);
absl::Status ReturnCalled(OpContext& op, absl::Span<const Value> arguments,
                          absl::Span<const Type> results, HostFunction function);

// An op on the resource of input 0, which must be a T. `what` is a literal, such as "a barrier".
template <typename T>
Lowering OnResource(const char* what,
                    std::function<absl::Status(OpContext&, const std::shared_ptr<T>&)> lower) {
  return [what, lower = std::move(lower)](OpContext& op) {
    const std::shared_ptr<T> resource = op.resource<T>(0, what);
    return resource == nullptr ? op.builder().status() : lower(op, resource);
  };
}

// Makes the node a reading of some state, as a scalar of an integer type or bool.
absl::Status ReturnReading(OpContext& op, DType dtype, std::function<int64_t()> read);

// The indices, values and shape of a sparse tensor of that rank.
std::vector<Type> SparseTypes(DType dtype, int64_t rank);

// The tensor arguments of a call, from `first` on.
HostTensors TensorArguments(const HostCall& call, size_t first = 0);

void SetResults(HostCall& call, HostTensors tensors);

// REQUIRES: a string tensor with at least one element.
inline const std::string& TextOf(const HostTensor& tensor) {
  return tensor.values<std::string>()[0];
}

HostTensor StringScalar(std::string text);
HostTensor StringVector(std::vector<std::string> texts);
HostTensor Int64Vector(absl::Span<const int64_t> values);

// A client's bytes, escaped and shortened for an error message.
std::string Unquoted(std::string_view text);
std::string Quoted(std::string_view text);

// The strings that one op makes take at most this much together, as they must fit one message.
inline constexpr int64_t kMaxStringBytes = int64_t{1} << 31;

// Counts the bytes of an op's strings against that limit.
class StringMeter {
 public:
  absl::Status Add(size_t bytes);

 private:
  int64_t total_ = 0;
};

}  // namespace berth
