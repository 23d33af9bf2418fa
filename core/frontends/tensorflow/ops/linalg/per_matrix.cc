#include "core/frontends/tensorflow/ops/linalg/per_matrix.h"

#include <pthread.h>

#include <algorithm>
#include <future>
#include <optional>
#include <thread>
#include <utility>

#include "core/base/host_budget.h"
#include "core/base/host_limits.h"
#include "core/base/side_by_side.h"
#include "core/frontends/tensorflow/ops/inputs.h"
#include "core/frontends/tensorflow/ops/long_computation.h"
#include "core/ir/builder/elementwise.h"
#include "core/ir/builder/movement.h"

namespace berth::linalg {
namespace {

constexpr int64_t kMostElementsAtOnce = 1 << 16;
constexpr int64_t kElementsOfAThread = 1 << 14;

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

template <typename S>
using RowMajor = Eigen::Map<Eigen::Matrix<S, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>>;

template <typename S>
RowMajor<S> MatrixAt(const HostTensor& tensor, int64_t index, int64_t rows, int64_t columns) {
  return {tensor.values<S>().data() + index * rows * columns, rows, columns};
}

template <typename S>
Results<S> Solved(const FunctionOf<S>& function, Matrices<S> inputs) {
  try {
    return function(std::move(inputs));
  } catch (const std::bad_alloc&) {
    return ResourceExhausted("the host has no memory for the matrix");
  }
}

// Eigen cannot be interrupted. So a large matrix gets a thread, which a cancelled step leaves
// behind to finish in idle time. Until then its memory stays charged to the step's session.
template <typename S>
Results<S> SolvedUnlessStopped(const FunctionOf<S>& function, Matrices<S> inputs, int64_t elements,
                               const Stop& stop) {
  constexpr int64_t kWorkingCopies = 2;
  if (elements <= kMostElementsAtOnce) return Solved(function, std::move(inputs));
  HostCharge charge("the work on a matrix", "Use a smaller one.");
  BERTH_RETURN_IF_ERROR(charge.Add(kWorkingCopies * elements * int64_t{sizeof(S)}));
  std::promise<Results<S>> promise;
  std::future<Results<S>> results = promise.get_future();
  std::thread worker;
  try {
    worker = std::thread([function, inputs = std::move(inputs), charge = std::move(charge),
                          promise = std::move(promise)]() mutable {
      promise.set_value(Solved(function, std::move(inputs)));
    });
  } catch (const std::system_error& error) {
    return ResourceExhausted("cannot start a thread for the matrix: ", error.what());
  }
  while (results.wait_for(std::chrono::milliseconds(20)) != std::future_status::ready) {
    if (!stop()) continue;
    const sched_param no_priority = {};
    pthread_setschedparam(worker.native_handle(), SCHED_IDLE, &no_priority);
    worker.detach();
    return absl::CancelledError();
  }
  worker.join();
  return results.get();
}

template <typename S>
absl::StatusOr<HostTensors> RunBatch(absl::Span<const HostTensor> in, int64_t count,
                                     const std::vector<Type>& types, const FunctionOf<S>& function,
                                     const Stop& stop) {
  HostTensors outputs;
  for (const Type& type : types) {
    BERTH_ASSIGN_OR_RETURN(outputs.emplace_back(),
                           HostTensor::Allocate(type.dtype, *type.shape.dims));
  }
  if (std::ranges::all_of(outputs, [](const HostTensor& x) { return x.elements() == 0; }))
    count = 0;
  int64_t elements = 0;  // Of all the matrices of one turn.
  for (const absl::Span<const HostTensor> tensors : {in, absl::MakeConstSpan(outputs)}) {
    for (const HostTensor& tensor : tensors)
      elements += tensor.elements() / std::max<int64_t>(count, 1);
  }
  const auto run = [&](int64_t first, int64_t end) -> absl::Status {
    for (int64_t index = first; index < end && !stop(); ++index) {
      Matrices<S> inputs;
      for (const HostTensor& x : in) {
        inputs.emplace_back(MatrixAt<S>(x, index, x.shape()[x.rank() - 2], x.shape().back()));
      }
      BERTH_ASSIGN_OR_RETURN(const Matrices<S> results,
                             SolvedUnlessStopped(function, std::move(inputs), elements, stop));
      for (size_t i = 0; i < outputs.size(); ++i) {
        MatrixAt<S>(outputs[i], index, results[i].rows(), results[i].cols()) = results[i];
      }
    }
    return absl::OkStatus();
  };
  // Only matrices that are small enough to go uncharged are worked on side by side.
  const int64_t worthwhile =
      elements > kMostElementsAtOnce ? 1 : count * elements / kElementsOfAThread;
  const int64_t threads =
      worthwhile > 1 ? std::min<int64_t>({worthwhile, count, SchedulableCores()}) : 1;
  std::vector<absl::Status> statuses(threads);
  RunSideBySide(threads, static_cast<int>(threads), [&](int64_t i) {
    statuses[i] = run(count * i / threads, count * (i + 1) / threads);
  });
  for (const absl::Status& status : statuses) BERTH_RETURN_IF_ERROR(status);
  return outputs;
}

}  // namespace

absl::StatusOr<std::vector<Value>> PerMatrix(OpContext& op, std::vector<Value> inputs,
                                             const std::vector<Shape>& results,
                                             const MatrixFunction& function) {
  const DType dtype = inputs[0].dtype();
  const DType working =
      IsComplex(dtype) || !function.of_double ? DType::kComplex128 : ComputeType(dtype);
  Shape batch;
  for (const Value& x : inputs) {
    if (!IsComplex(x.dtype())) BERTH_RETURN_IF_ERROR(RequireFloat(x, "a matrix"));
    BERTH_RETURN_IF_ERROR(RequireMinimumRank(x, 2, "a matrix"));
    const std::optional<Shape> joint =
        BroadcastShapes(batch, absl::MakeSpan(x.shape()).first(x.rank() - 2));
    BERTH_REQUIRE(joint, "the batch dimensions of ", inputs[0].Describe(), " and ", x.Describe(),
                  " do not broadcast");
    batch = *joint;
  }
  for (Value& x : inputs) {
    BERTH_ASSIGN_OR_RETURN(const Shape shape, Batched(batch, {x.dim(-2), x.dim(-1)}));
    x = BroadcastTo(Cast(x, working), shape);
  }
  std::vector<Type> types;
  for (const Shape& result : results) {
    BERTH_ASSIGN_OR_RETURN(Shape shape, Batched(batch, result));
    types.push_back(Type::Tensor(working, std::move(shape)));
  }
  const auto over_batch = [&](const auto& each) -> LongFunction {
    return [count = NumElements(batch), types, each](absl::Span<const HostTensor> in,
                                                     const Stop& stop) {
      return RunBatch(in, count, types, each, stop);
    };
  };
  std::vector<Value> outputs =
      ComputeUntilStopped(op, inputs, types,
                          IsComplex(working)           ? over_batch(function.of_complex)
                          : working == DType::kFloat32 ? over_batch(function.of_float)
                                                       : over_batch(function.of_double));
  for (Value& x : outputs) x = Cast(x, dtype);
  return outputs;
}

}  // namespace berth::linalg
