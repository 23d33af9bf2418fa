#include "core/frontends/tensorflow/ops/linalg/per_matrix.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "core/frontends/tensorflow/ops/inputs.h"
#include "core/frontends/tensorflow/ops/long_computation.h"
#include "core/ir/builder/elementwise.h"
#include "core/ir/builder/movement.h"

namespace berth::linalg {
namespace {

absl::StatusOr<Shape> Batched(Shape batch, const Shape& matrix) {
  BERTH_RETURN_IF_ERROR(ValidateShape(matrix));
  const bool fits = NumElements(matrix) <= kMaxMatrixElements &&
                    std::ranges::all_of(matrix, [](int64_t n) { return n <= kMaxMatrixElements; });
  if (!fits) {
    return ResourceExhausted("a matrix of shape ", ShapeString(matrix), " is over the limit of ",
                             kMaxMatrixElements, " elements for linear algebra");
  }
  batch.insert(batch.end(), matrix.begin(), matrix.end());
  BERTH_RETURN_IF_ERROR(ValidateShape(batch));
  return batch;
}

Matrix MatrixAt(const HostTensor& tensor, int64_t index) {
  Matrix matrix(tensor.shape()[tensor.rank() - 2], tensor.shape().back());
  const size_t size = matrix.elements().size();
  std::ranges::copy(tensor.values<double>().subspan(index * size, size), matrix.elements().begin());
  return matrix;
}

absl::StatusOr<HostTensors> RunBatch(absl::Span<const HostTensor> in, int64_t count,
                                     const std::vector<Type>& types, const MatrixFunction& function,
                                     const Stop& stop) {
  HostTensors outputs;
  for (const Type& type : types) {
    BERTH_ASSIGN_OR_RETURN(outputs.emplace_back(),
                           HostTensor::Allocate(type.dtype, *type.shape.dims));
  }
  if (std::ranges::all_of(outputs, [](const HostTensor& x) { return x.elements() == 0; }))
    count = 0;
  for (int64_t index = 0; index < count; ++index) {
    Matrices inputs;
    for (const HostTensor& tensor : in) inputs.push_back(MatrixAt(tensor, index));
    const absl::StatusOr<Matrices> results = function(std::move(inputs), stop);
    if (stop()) break;
    BERTH_RETURN_IF_ERROR(results.status());
    for (size_t i = 0; i < outputs.size(); ++i) {
      const absl::Span<const double> elements = (*results)[i].elements();
      std::ranges::copy(elements, outputs[i].values<double>().begin() + index * elements.size());
    }
  }
  return outputs;
}

}  // namespace

absl::StatusOr<std::vector<Value>> PerMatrix(OpContext& op, std::vector<Value> inputs,
                                             const std::vector<Shape>& results,
                                             MatrixFunction function) {
  const DType dtype = inputs[0].dtype();
  Shape batch;
  for (const Value& x : inputs) {
    BERTH_RETURN_IF_ERROR(RequireFloat(x, "a matrix"));
    BERTH_RETURN_IF_ERROR(RequireMinimumRank(x, 2, "a matrix"));
    const std::optional<Shape> joint =
        BroadcastShapes(batch, absl::MakeSpan(x.shape()).first(x.rank() - 2));
    BERTH_REQUIRE(joint, "the batch dimensions of ", inputs[0].Describe(), " and ", x.Describe(),
                  " do not broadcast");
    batch = *joint;
  }
  for (Value& x : inputs) {
    BERTH_ASSIGN_OR_RETURN(const Shape shape, Batched(batch, {x.dim(-2), x.dim(-1)}));
    x = BroadcastTo(Cast(x, DType::kFloat64), shape);
  }
  std::vector<Type> types;
  for (const Shape& result : results) {
    BERTH_ASSIGN_OR_RETURN(Shape shape, Batched(batch, result));
    types.push_back(Type::Tensor(DType::kFloat64, std::move(shape)));
  }
  auto run = [count = NumElements(batch), types, function = std::move(function)](
                 absl::Span<const HostTensor> in, const Stop& stop) {
    return RunBatch(in, count, types, function, stop);
  };
  std::vector<Value> outputs = ComputeUntilStopped(op, inputs, types, std::move(run));
  for (Value& x : outputs) x = Cast(x, dtype);
  return outputs;
}

}  // namespace berth::linalg
