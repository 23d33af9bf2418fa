#include "core/frontends/tensorflow/ops/host_op.h"

#include <algorithm>
#include <utility>

#include "absl/strings/escaping.h"
#include "core/base/units.h"

namespace berth {

absl::Status ReturnComputed(OpContext& op, absl::Span<const Value> arguments,
                            absl::Span<const Type> results, Builder::PureFunction function) {
  BERTH_RETURN_IF_ERROR(op.builder().status());
  return op.Return(
      op.builder().Compute(std::string(op.op()), arguments, results, std::move(function)));
}

absl::Status ReturnCalled(OpContext& op, absl::Span<const Value> arguments,
                          absl::Span<const Type> results, HostFunction function) {
  BERTH_RETURN_IF_ERROR(op.builder().status());
  return op.Return(
      op.builder().Call(std::string(op.op()), arguments, results, Suspended(std::move(function))));
}

absl::Status ReturnReading(OpContext& op, DType dtype, std::function<int64_t()> read) {
  return ReturnCalled(op, {}, {Type::Tensor(dtype, {})},
                      [dtype, read = std::move(read)](HostCall& call) {
                        call.results[0] = HostTensor::FromIntegers(dtype, {}, {read()});
                        return absl::OkStatus();
                      });
}

std::vector<Type> SparseTypes(DType dtype, int64_t rank) {
  return {Type::OpenTensor(DType::kInt64), Type::OpenTensor(dtype),
          Type::Tensor(DType::kInt64, {rank})};
}

HostTensors TensorArguments(const HostCall& call, size_t first) {
  HostTensors tensors;
  for (size_t i = first; i < call.arguments.size(); ++i) tensors.push_back(call.tensor(i));
  return tensors;
}

void SetResults(HostCall& call, HostTensors tensors) {
  std::ranges::move(tensors, call.results.begin());
}

HostTensor StringScalar(std::string text) {
  HostTensor tensor(DType::kString, {});
  tensor.values<std::string>()[0] = std::move(text);
  return tensor;
}

HostTensor StringVector(std::vector<std::string> texts) {
  HostTensor tensor(DType::kString, {std::ssize(texts)});
  std::ranges::move(texts, tensor.values<std::string>().begin());
  return tensor;
}

HostTensor Int64Vector(absl::Span<const int64_t> values) {
  return HostTensor::Of<int64_t>({std::ssize(values)}, values);
}

std::string Unquoted(std::string_view text) {
  constexpr size_t kShown = 100;
  return absl::StrCat(absl::CEscape(text.substr(0, kShown)), text.size() > kShown ? "..." : "");
}

std::string Quoted(std::string_view text) { return absl::StrCat("'", Unquoted(text), "'"); }

absl::Status StringMeter::Add(size_t bytes) {
  if (bytes > static_cast<size_t>(kMaxStringBytes - total_)) {
    return ResourceExhausted("the strings that one op makes are limited to ",
                             FormatBytes(kMaxStringBytes), " together");
  }
  total_ += static_cast<int64_t>(bytes);
  return absl::OkStatus();
}

}  // namespace berth
