// cuBLASLt is column-major, and a row-major matrix is its transpose there. So c = a b is computed
// as c' = b' a': the library's first operand is our b, and its result has n rows and m columns.

#include "core/device/cuda/driver/blas.h"

#include <algorithm>
#include <limits>

#include "core/base/units.h"

namespace berth::cuda {
namespace {

using MatrixLayout = Owned<cublasLtMatrixLayout_t, cublasLtMatrixLayoutDestroy>;
using Preference = Owned<cublasLtMatmulPreference_t, cublasLtMatmulPreferenceDestroy>;

absl::Status CheckBlas(cublasStatus_t result, std::string_view action) {
  if (result == CUBLAS_STATUS_SUCCESS) return absl::OkStatus();
  return LibraryFailure(action, cublasLtGetStatusName(result),
                        result == CUBLAS_STATUS_ALLOC_FAILED);
}

absl::Status Described(cublasStatus_t result) {
  return CheckBlas(result, "describe a matrix product");
}

cudaDataType_t ElementType(DType dtype) {
  if (dtype == DType::kFloat16) return CUDA_R_16F;
  if (dtype == DType::kBfloat16) return CUDA_R_16BF;
  return dtype == DType::kFloat64 ? CUDA_R_64F : CUDA_R_32F;
}

cublasComputeType_t ArithmeticType(const GemmProblem& problem) {
  if (problem.dtype == DType::kFloat64) return CUBLAS_COMPUTE_64F;
  const bool tf32 = problem.dtype == DType::kFloat32 && problem.allow_tf32;
  return tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
}

// The stored form of our [rows, columns].
absl::StatusOr<MatrixLayout> DescribeMatrix(const GemmProblem& problem, int64_t rows,
                                            int64_t columns, const MatrixStorage& storage) {
  if (!storage.column_major) std::swap(rows, columns);
  cublasLtMatrixLayout_t handle = nullptr;
  BERTH_RETURN_IF_ERROR(Described(cublasLtMatrixLayoutCreate(&handle, ElementType(problem.dtype),
                                                             rows, columns, storage.leading)));
  MatrixLayout layout(handle);
  if (problem.batch > 1) {
    const auto batch = static_cast<int32_t>(problem.batch);
    BERTH_RETURN_IF_ERROR(Described(cublasLtMatrixLayoutSetAttribute(
        handle, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &batch, sizeof(batch))));
    BERTH_RETURN_IF_ERROR(Described(
        cublasLtMatrixLayoutSetAttribute(handle, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
                                         &storage.batch_stride, sizeof(storage.batch_stride))));
  }
  return layout;
}

absl::Status SetTranspose(cublasLtMatmulDesc_t operation, cublasLtMatmulDescAttributes_t operand,
                          const MatrixStorage& storage) {
  const int32_t transpose = storage.column_major ? CUBLAS_OP_T : CUBLAS_OP_N;
  return Described(
      cublasLtMatmulDescSetAttribute(operation, operand, &transpose, sizeof(transpose)));
}

absl::Status SetEpilogue(cublasLtMatmulDesc_t operation, const GemmProblem& problem) {
  if (!problem.adds_bias) return absl::OkStatus();
  const uint32_t value = CUBLASLT_EPILOGUE_BIAS;
  return Described(cublasLtMatmulDescSetAttribute(operation, CUBLASLT_MATMUL_DESC_EPILOGUE, &value,
                                                  sizeof(value)));
}

absl::Status SetBias(cublasLtMatmulDesc_t operation, const GemmProblem& problem, const void* bias) {
  if (!problem.adds_bias) return absl::OkStatus();
  return Described(cublasLtMatmulDescSetAttribute(operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER,
                                                  static_cast<const void*>(&bias), sizeof(bias)));
}

// Hopper's kernels like 32 MiB, but a small product should not ask that of a step's memory.
uint64_t WorkspaceLimit(const GemmProblem& p) {
  const int64_t operand_bytes = (p.m * p.k + p.k * p.n + p.m * p.n) * SizeOf(p.dtype);
  return std::clamp(4 * operand_bytes, 1 * kMiB, 32 * kMiB);
}

absl::StatusOr<Preference> DescribePreference(const GemmProblem& problem, uint32_t alignment) {
  cublasLtMatmulPreference_t handle = nullptr;
  BERTH_RETURN_IF_ERROR(Described(cublasLtMatmulPreferenceCreate(&handle)));
  Preference preference(handle);
  const auto set = [&](cublasLtMatmulPreferenceAttributes_t attribute, auto value) {
    return Described(
        cublasLtMatmulPreferenceSetAttribute(handle, attribute, &value, sizeof(value)));
  };
  BERTH_RETURN_IF_ERROR(set(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, WorkspaceLimit(problem)));
  for (const auto operand :
       {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES,
        CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES}) {
    BERTH_RETURN_IF_ERROR(set(operand, alignment));
  }
  if (IsHalf(problem.dtype)) {  // The other ways to split k round partial sums to the output type.
    BERTH_RETURN_IF_ERROR(set(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
                              uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE}));
  }
  return preference;
}

bool IsRefusal(cublasStatus_t status) {
  return status == CUBLAS_STATUS_NOT_SUPPORTED || status == CUBLAS_STATUS_INVALID_VALUE ||
         status == CUBLAS_STATUS_ARCH_MISMATCH;
}

}  // namespace

bool GemmProblem::IsWithinLimits() const {
  const int64_t longest = std::max({m, n, k, a.leading, b.leading, c.leading});
  return longest <= std::numeric_limits<int32_t>::max() && batch <= kMaxBatch &&
         std::min({a.batch_stride, b.batch_stride, c.batch_stride}) >= 0;
}

absl::StatusOr<std::unique_ptr<GemmPlan>> GemmPlan::Describe(const GemmProblem& problem) {
  auto plan = std::make_unique<GemmPlan>();
  plan->problem_ = problem;
  cublasLtMatmulDesc_t operation = nullptr;
  BERTH_RETURN_IF_ERROR(Described(cublasLtMatmulDescCreate(
      &operation, ArithmeticType(problem), ElementType(ComputeType(problem.dtype)))));
  plan->operation_.reset(operation);
  BERTH_RETURN_IF_ERROR(SetTranspose(operation, CUBLASLT_MATMUL_DESC_TRANSA, problem.b));
  BERTH_RETURN_IF_ERROR(SetTranspose(operation, CUBLASLT_MATMUL_DESC_TRANSB, problem.a));
  BERTH_RETURN_IF_ERROR(SetEpilogue(operation, problem));
  auto& [first, second, result] = plan->layouts_;
  BERTH_ASSIGN_OR_RETURN(first, DescribeMatrix(problem, problem.k, problem.n, problem.b));
  BERTH_ASSIGN_OR_RETURN(second, DescribeMatrix(problem, problem.m, problem.k, problem.a));
  BERTH_ASSIGN_OR_RETURN(result, DescribeMatrix(problem, problem.m, problem.n, problem.c));
  return plan;
}

absl::StatusOr<Blas> Blas::Create(const Stream& stream) {
  BERTH_RETURN_IF_ERROR(stream.MakeCurrent());
  cublasLtHandle_t handle = nullptr;
  BERTH_RETURN_IF_ERROR(CheckBlas(cublasLtCreate(&handle), "start cuBLASLt"));
  Blas blas(stream);
  blas.handle_.reset(handle);
  return blas;
}

absl::StatusOr<std::unique_ptr<GemmPlan>> Blas::Plan(const GemmProblem& problem,
                                                     int alignment) const {
  BERTH_RETURN_IF_ERROR(stream_->MakeCurrent());
  BERTH_ASSIGN_OR_RETURN(std::unique_ptr<GemmPlan> plan, GemmPlan::Describe(problem));
  BERTH_ASSIGN_OR_RETURN(const Preference preference, DescribePreference(problem, alignment));
  // The heuristic learns a bias's alignment from its address, which it does not read.
  const auto* const aligned = reinterpret_cast<const void*>(static_cast<uintptr_t>(alignment));
  BERTH_RETURN_IF_ERROR(SetBias(plan->operation_.get(), problem, aligned));
  const auto& [first, second, result] = plan->layouts_;
  int found = 0;
  const cublasStatus_t status = cublasLtMatmulAlgoGetHeuristic(
      handle_.get(), plan->operation_.get(), first.get(), second.get(), result.get(), result.get(),
      preference.get(), 1, &plan->choice_.emplace(), &found);
  if (IsRefusal(status)) return nullptr;
  BERTH_RETURN_IF_ERROR(CheckBlas(status, "plan a matrix product"));
  if (found == 0 || plan->choice_->state != CUBLAS_STATUS_SUCCESS) return nullptr;
  return plan;
}

absl::StatusOr<bool> Blas::Run(const GemmPlan& plan, const void* a, const void* b, const void* bias,
                               void* c, void* workspace) const {
  static constexpr std::array<float, 2> kFloats = {0, 1};
  static constexpr std::array<double, 2> kDoubles = {0, 1};
  const auto scale = [&](int value) -> const void* {
    if (plan.problem_.dtype == DType::kFloat64) return &kDoubles[value];
    return &kFloats[value];
  };
  BERTH_RETURN_IF_ERROR(stream_->MakeCurrent());
  BERTH_RETURN_IF_ERROR(SetBias(plan.operation_.get(), plan.problem_, bias));
  const auto& [first, second, result] = plan.layouts_;
  const size_t workspace_bytes = plan.workspace_bytes();
  const cublasStatus_t status =
      cublasLtMatmul(handle_.get(), plan.operation_.get(), scale(1), b, first.get(), a,
                     second.get(), scale(plan.problem_.accumulate ? 1 : 0), c, result.get(), c,
                     result.get(), plan.choice_ ? &plan.choice_->algo : nullptr,
                     workspace_bytes > 0 ? workspace : nullptr, workspace_bytes, stream_->handle());
  if (plan.choice_ && IsRefusal(status)) return false;
  BERTH_RETURN_IF_ERROR(CheckBlas(status, "multiply matrices"));
  return true;
}

}  // namespace berth::cuda
