#include <algorithm>
#include <array>
#include <optional>

#include "core/device/cuda/driver/blas.h"
#include "core/device/cuda/driver/fault_record.h"
#include "core/device/cuda/primitives/compose.h"

namespace berth::cuda {
namespace {

// cuBLASLt takes one batch axis, and the others take a call each. Beyond this many calls for
// products this small, one reduction is quicker.
constexpr int64_t kManyCalls = 16;
constexpr int64_t kSmallCallMultiplies = 1 << 21;

// The distance of a, b and c in one call from those of the first, in bytes.
using Offsets = std::array<int64_t, 3>;

struct Calls {
  GemmProblem problem;
  std::vector<Offsets> offsets;
};

std::optional<MatrixStorage> StorageOf(const Layout& layout) {
  const int64_t rows = layout.shape[layout.rank() - 2];
  const int64_t columns = layout.shape.back();
  const int64_t down = layout.strides[layout.rank() - 2];
  const int64_t right = layout.strides.back();
  if ((columns == 1 || right == 1) && (rows == 1 || down >= columns)) {
    return MatrixStorage{.column_major = false, .leading = rows == 1 ? columns : down};
  }
  if ((rows == 1 || down == 1) && (columns == 1 || right >= rows)) {
    return MatrixStorage{.column_major = true, .leading = columns == 1 ? rows : right};
  }
  return std::nullopt;
}

// Moves the longest batch axis into the problem. Its size in `batches` becomes 1.
void TakeLongestAxis(std::array<Layout, 3>& batches, GemmProblem& problem) {
  Shape& shape = batches[0].shape;
  if (shape.empty()) return;
  const size_t axis = std::ranges::max_element(shape) - shape.begin();
  problem.batch = std::exchange(shape[axis], 1);
  problem.a.batch_stride = batches[0].strides[axis];
  problem.b.batch_stride = batches[1].strides[axis];
  problem.c.batch_stride = batches[2].strides[axis];
}

std::vector<Offsets> ListOffsets(const std::array<Layout, 3>& batches) {
  std::vector<Offsets> offsets(batches[0].elements());
  for (size_t call = 0; call < offsets.size(); ++call) {
    int64_t rest = static_cast<int64_t>(call);
    for (int axis = 0; axis < batches[0].rank(); ++axis) {
      const int64_t coordinate = rest % batches[0].shape[axis];
      rest /= batches[0].shape[axis];
      for (int i = 0; i < 3; ++i) {
        offsets[call][i] += coordinate * batches[i].strides[axis] * SizeOf(batches[i].dtype);
      }
    }
  }
  return offsets;
}

// Nothing if the product does not suit the library.
std::optional<Calls> ListCalls(const MatMul& matmul, const KernelSpec& spec, bool allow_tf32) {
  std::array<Layout, 3> batches = {spec.inputs[0], spec.inputs[1], spec.outputs[0]};
  const auto a = StorageOf(batches[0]);
  const auto b = StorageOf(batches[1]);
  const auto c = StorageOf(batches[2]);
  if (!a || !b || !c || c->column_major) return std::nullopt;
  const int batch_rank = batches[2].rank() - 2;
  GemmProblem problem = {.dtype = batches[2].dtype,
                         .m = batches[2].shape[batch_rank],
                         .n = batches[2].shape.back(),
                         .k = batches[0].shape.back(),
                         .a = *a,
                         .b = *b,
                         .c = *c,
                         .accumulate = matmul.accumulate,
                         .epilogue = matmul.epilogue,
                         .allow_tf32 = allow_tf32};
  for (Layout& batch : batches) {
    batch.shape.resize(batch_rank);
    batch.strides.resize(batch_rank);
  }
  CoalesceAxes(absl::MakeSpan(batches));
  TakeLongestAxis(batches, problem);
  const bool small = problem.batch * problem.m * problem.n <= kSmallCallMultiplies / problem.k;
  if (small && batches[0].elements() > kManyCalls) return std::nullopt;
  return Calls{problem, ListOffsets(batches)};
}

Prepared PrepareCalls(const Context& context, const Calls& calls, int alignment) {
  for (const auto& [a, b, c] : calls.offsets) {
    if ((a | b | c) % alignment != 0) return nullptr;
  }
  BERTH_ASSIGN_OR_RETURN(auto plan, context.blas.Plan(calls.problem, alignment));
  if (plan == nullptr) return nullptr;
  const int64_t workspace_bytes = plan->workspace_bytes();
  return MakeKernel(workspace_bytes, [&blas = context.blas, &faults = context.faults, calls,
                                      plan = std::move(plan)](const LaunchArguments& launch) {
    if (calls.problem.accumulate) {
      const absl::StatusOr<bool> raised = faults.IsRaised();
      if (!raised.ok() || *raised) return raised.status();
    }
    void* const* operands = launch.operands;
    const bool has_bias = calls.problem.epilogue != MatMul::Epilogue::kNone;
    const auto at = [&](int i, int64_t offset) {
      return static_cast<std::byte*>(operands[i]) + offset;
    };
    for (const auto& [a, b, c] : calls.offsets) {
      BERTH_RETURN_IF_ERROR(blas.Run(*plan, at(0, a), at(1, b), has_bias ? operands[2] : nullptr,
                                     at(has_bias ? 3 : 2, c), launch.workspace));
    }
    return absl::OkStatus();
  });
}

// Input `number`, widened to its ComputeType.
int32_t AddWidened(Expression& expression, uint64_t number, DType dtype) {
  const int32_t input = expression.Add({ScalarOp::kInput, dtype, {}, number});
  return expression.Add({ScalarOp::kCast, ComputeType(dtype), {input}});
}

// The sums over [batch..., m, n, k] of a times b.
KernelSpec SumOfProducts(const KernelSpec& spec, const Layout& sums) {
  Layout a = spec.inputs[0];
  Layout b = spec.inputs[1];
  a.shape.insert(a.shape.end() - 1, sums.shape.back());
  a.strides.insert(a.strides.end() - 1, 0);
  b.shape = a.shape;
  std::swap(b.strides[b.strides.size() - 2], b.strides.back());
  b.strides.insert(b.strides.end() - 2, 0);
  Expression product;
  const int32_t left = AddWidened(product, 0, a.dtype);
  const int32_t right = AddWidened(product, 1, b.dtype);
  product.results = {product.Add({ScalarOp::kMul, sums.dtype, {left, right}})};
  return {Reduce{product}, {a, b}, {sums}};
}

// From the sums and the output's old contents to its new ones.
KernelSpec StoreSums(const MatMul& matmul, const Layout& sums, const Layout& output) {
  Expression store = Expression::Identity(sums.dtype);
  int32_t value = 0;
  if (matmul.accumulate) {
    value = store.Add({ScalarOp::kAdd, sums.dtype, {value, AddWidened(store, 1, output.dtype)}});
  }
  store.results = {store.Add({ScalarOp::kCast, output.dtype, {value}})};
  return {Map{store}, {sums, output}, {output}};
}

// Takes any sizes and strides.
Prepared PrepareAsReduction(const Context& context, const MatMul& matmul, const KernelSpec& spec) {
  const Layout& output = spec.outputs[0];
  const Layout sums = Layout::Dense(ComputeType(output.dtype), output.shape);
  BERTH_ASSIGN_OR_RETURN(auto reduce, Prepare(context, SumOfProducts(spec, sums)));
  if (!matmul.accumulate && output == sums) return reduce;
  BERTH_ASSIGN_OR_RETURN(auto store, Prepare(context, StoreSums(matmul, sums, output)));
  WorkspacePlan plan;
  const auto sums_part = plan.Add(sums.elements() * SizeOf(sums.dtype));
  const auto rest = plan.Add(reduce->workspace_bytes());
  return MakeKernel(plan.bytes(), [=, reduce = std::move(reduce),
                                   store = std::move(store)](const LaunchArguments& launch) {
    void* const* operands = launch.operands;
    BERTH_RETURN_IF_ERROR(
        LaunchOn(*reduce, {operands[0], operands[1], sums_part.In(launch)}, rest.In(launch)));
    return LaunchOn(*store, {sums_part.In(launch), operands[2], operands[2]});
  });
}

// The plain product, and then its epilogue as a Map in place.
Prepared PrepareInTwoPasses(const Context& context, const MatMul& matmul, const KernelSpec& spec) {
  const Layout& output = spec.outputs[0];
  Layout bias = {output.dtype, output.shape, Dims(output.rank(), 0)};
  bias.strides.back() = 1;
  Expression finish = Expression::Identity(output.dtype);
  int32_t value = finish.Add({ScalarOp::kInput, output.dtype, {}, 1});
  value = finish.Add({ScalarOp::kAdd, output.dtype, {0, value}});
  if (matmul.epilogue == MatMul::Epilogue::kBiasRelu) {
    const int32_t zero = finish.Add({ScalarOp::kConstant, output.dtype});
    value = finish.Add({ScalarOp::kMax, output.dtype, {value, zero}});
  }
  finish.results = {value};
  BERTH_ASSIGN_OR_RETURN(auto multiply,
                         Prepare(context, {MatMul{}, {spec.inputs[0], spec.inputs[1]}, {output}}));
  BERTH_ASSIGN_OR_RETURN(auto map, Prepare(context, {Map{finish}, {output, bias}, {output}}));
  const int64_t workspace_bytes = multiply->workspace_bytes();
  return MakeKernel(workspace_bytes, [multiply = std::move(multiply),
                                      map = std::move(map)](const LaunchArguments& launch) {
    void* const* operands = launch.operands;
    BERTH_RETURN_IF_ERROR(
        LaunchOn(*multiply, {operands[0], operands[1], operands[3]}, launch.workspace));
    return LaunchOn(*map, {operands[3], operands[2], operands[3]});
  });
}

}  // namespace

Prepared Prepare(const Context& context, const MatMul& matmul, const KernelSpec& spec) {
  const auto fallback = [&] {
    return matmul.epilogue == MatMul::Epilogue::kNone ? PrepareAsReduction(context, matmul, spec)
                                                      : PrepareInTwoPasses(context, matmul, spec);
  };
  const std::optional<Calls> calls = ListCalls(matmul, spec, context.allow_tf32);
  if (!calls) return fallback();
  const double multiplies = 1.0 * spec.outputs[0].elements() * calls->problem.k;
  return PrepareFromLibrary(
      spec, context.allow_tf32, multiplies,
      [&](int alignment) { return PrepareCalls(context, *calls, alignment); }, fallback);
}

}  // namespace berth::cuda
