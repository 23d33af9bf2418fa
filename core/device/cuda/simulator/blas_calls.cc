// cuBLASLt: column-major, and as strict about alignment as its heuristic was allowed to be.

#include <cublasLt.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <optional>

#include "core/device/cuda/simulator/arrays.h"
#include "core/device/cuda/simulator/machine.h"

namespace berth::cuda::simulator {
namespace {

constexpr uint64_t kWorkspaceBytes = 4096;

struct Operation {
  cublasComputeType_t compute;
  cudaDataType_t scale;
  std::array<int32_t, 2> transposes = {CUBLAS_OP_N, CUBLAS_OP_N};
  uint32_t epilogue = CUBLASLT_EPILOGUE_DEFAULT;
  uintptr_t bias = 0;

  bool Has(cublasLtEpilogue_t part) const { return (epilogue & part) != 0; }
};

struct Matrix {
  cudaDataType_t type;
  int64_t rows;
  int64_t columns;
  int64_t leading;
  int32_t batch = 1;
  int64_t batch_stride = 0;
};

struct Preference {
  uint64_t workspace_bytes = 0;
  uint32_t reductions = CUBLASLT_REDUCTION_SCHEME_MASK;
  std::array<uint32_t, 4> alignments = {256, 256, 256, 256};
};

template <typename T>
T& As(void* handle) {
  return *static_cast<T*>(handle);
}

template <typename Handle, typename T>
cublasStatus_t Create(Handle* handle, T value) {
  *handle = reinterpret_cast<Handle>(new T(value));
  return CUBLAS_STATUS_SUCCESS;
}

template <typename T>
cublasStatus_t Destroy(void* handle) {
  delete static_cast<T*>(handle);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t Invalid(std::string_view what) { return Refuse(CUBLAS_STATUS_INVALID_VALUE, what); }

template <typename T>
cublasStatus_t Assign(T& field, const void* value, size_t bytes) {
  if (bytes != sizeof(T)) return Invalid("a cuBLASLt attribute has the wrong size");
  std::memcpy(&field, value, bytes);
  return CUBLAS_STATUS_SUCCESS;
}

DType DTypeOf(cudaDataType_t type) {
  if (type == CUDA_R_16F) return DType::kFloat16;
  if (type == CUDA_R_16BF) return DType::kBfloat16;
  return type == CUDA_R_64F ? DType::kFloat64 : DType::kFloat32;
}

// [batch, columns, rows] of the matrix after `transpose`.
Layout LayoutOf(const Matrix& matrix, int32_t transpose) {
  const DType dtype = DTypeOf(matrix.type);
  if (transpose == CUBLAS_OP_T) {
    return {dtype,
            {matrix.batch, matrix.rows, matrix.columns},
            {matrix.batch_stride, 1, matrix.leading}};
  }
  return {
      dtype, {matrix.batch, matrix.columns, matrix.rows}, {matrix.batch_stride, matrix.leading, 1}};
}

bool IsConsistent(const Operation& operation, const std::array<Matrix, 3>& matrices) {
  const Shape a = LayoutOf(matrices[0], operation.transposes[0]).shape;
  const Shape b = LayoutOf(matrices[1], operation.transposes[1]).shape;
  const Matrix& d = matrices[2];
  const bool wide = d.type == CUDA_R_64F;
  const auto is_sound = [&](const Matrix& matrix) {
    return matrix.type == d.type && matrix.batch == d.batch && matrix.rows > 0 &&
           matrix.columns > 0 && matrix.leading >= matrix.rows && matrix.batch_stride >= 0;
  };
  return std::ranges::all_of(matrices, is_sound) && a[2] == d.rows && b[1] == d.columns &&
         a[1] == b[2] && d.batch <= 65535 && operation.scale == (wide ? CUDA_R_64F : CUDA_R_32F) &&
         wide == (operation.compute == CUBLAS_COMPUTE_64F);
}

struct Gemm {
  DeviceArray a, b, c, d;
  double alpha, beta;
  bool tf32;
  void* workspace;
  std::optional<DeviceArray> bias = std::nullopt;

  cudaError_t Run(const AddressSpace& memory) const {
    const auto left = a.Read(memory, tf32);
    const auto right = b.Read(memory, tf32);
    auto result = beta == 0 ? std::vector<double>(d.layout.elements()) : c.Read(memory);
    const bool has_room = workspace == nullptr || UseWorkspace(memory, workspace, kWorkspaceBytes);
    if (left && right && result && has_room) {
      Multiply(left->data(), right->data(), *result);
      if (ApplyEpilogue(memory, *result) && d.Write(memory, *result)) return cudaSuccess;
    }
    return Refuse(cudaErrorIllegalAddress, "a matrix or a workspace is not mapped");
  }

  bool ApplyEpilogue(const AddressSpace& memory, std::vector<double>& result) const {
    const auto addends = bias ? bias->Read(memory) : std::vector<double>{-0.0};
    for (size_t i = 0; addends && i < result.size(); ++i) {
      result[i] += (*addends)[i % addends->size()];
    }
    return addends.has_value();
  }

  void Multiply(const double* left, const double* right, std::vector<double>& result) const {
    const int64_t rows = d.layout.shape[2];
    const int64_t columns = d.layout.shape[1];
    const int64_t depth = a.layout.shape[1];
    for (double& value : result) value *= beta;
    for (int64_t column = 0; column < d.layout.shape[0] * columns; ++column) {
      double* sums = &result[column * rows];
      for (int64_t k = 0; k < depth; ++k) {
        const double* values = left + (column / columns * depth + k) * rows;
        const double factor = alpha * right[column * depth + k];
        for (int64_t i = 0; i < rows; ++i) sums[i] += values[i] * factor;
      }
    }
  }
};

double Scale(const Operation& operation, const void* value) {
  if (operation.scale == CUDA_R_64F) return *static_cast<const double*>(value);
  return *static_cast<const float*>(value);
}

}  // namespace

extern "C" {

const char* cublasLtGetStatusName(cublasStatus_t /*status*/) {
  return "see the simulator's output";
}

size_t cublasLtGetVersion() { return CUBLAS_VERSION; }

cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) { return Create(handle, 0); }
cublasStatus_t cublasLtDestroy(cublasLtHandle_t handle) { return Destroy<int>(handle); }

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* handle, cublasComputeType_t compute,
                                        cudaDataType_t scale) {
  return Create(handle, Operation{compute, scale});
}
cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t handle) {
  return Destroy<Operation>(handle);
}
cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t handle,
                                              cublasLtMatmulDescAttributes_t name,
                                              const void* value, size_t bytes) {
  auto& operation = As<Operation>(handle);
  auto& [first, second] = operation.transposes;
  if (name == CUBLASLT_MATMUL_DESC_EPILOGUE) return Assign(operation.epilogue, value, bytes);
  if (name == CUBLASLT_MATMUL_DESC_BIAS_POINTER) return Assign(operation.bias, value, bytes);
  if (name == CUBLASLT_MATMUL_DESC_TRANSA) return Assign(first, value, bytes);
  if (name == CUBLASLT_MATMUL_DESC_TRANSB) return Assign(second, value, bytes);
  return Invalid("an attribute of a product that is not simulated");
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* handle, cudaDataType type,
                                          uint64_t rows, uint64_t columns, int64_t leading) {
  return Create(handle,
                Matrix{type, static_cast<int64_t>(rows), static_cast<int64_t>(columns), leading});
}
cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t handle) {
  return Destroy<Matrix>(handle);
}
cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t handle,
                                                cublasLtMatrixLayoutAttribute_t name,
                                                const void* value, size_t bytes) {
  auto& matrix = As<Matrix>(handle);
  if (name == CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT) return Assign(matrix.batch, value, bytes);
  if (name == CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET) {
    return Assign(matrix.batch_stride, value, bytes);
  }
  return Invalid("an attribute of a matrix that is not simulated");
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t* handle) {
  return Create(handle, Preference{});
}
cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t handle) {
  return Destroy<Preference>(handle);
}
cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t handle,
                                                    cublasLtMatmulPreferenceAttributes_t name,
                                                    const void* value, size_t bytes) {
  auto& [workspace_bytes, reductions, alignments] = As<Preference>(handle);
  if (name == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES)
    return Assign(workspace_bytes, value, bytes);
  if (name == CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK) return Assign(reductions, value, bytes);
  const size_t operand = name - CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES;
  if (operand < alignments.size()) return Assign(alignments[operand], value, bytes);
  return Invalid("a preference that is not simulated");
}

// An algorithm is the alignment that it needs of each matrix, and then of the bias.
cublasStatus_t cublasLtMatmulAlgoGetHeuristic(
    cublasLtHandle_t /*handle*/, cublasLtMatmulDesc_t operation, cublasLtMatrixLayout_t a,
    cublasLtMatrixLayout_t b, cublasLtMatrixLayout_t /*c*/, cublasLtMatrixLayout_t d,
    cublasLtMatmulPreference_t preference, int /*wanted*/,
    cublasLtMatmulHeuristicResult_t results[], int* found) {
  if (!IsConsistent(As<Operation>(operation), {As<Matrix>(a), As<Matrix>(b), As<Matrix>(d)})) {
    return Refuse(CUBLAS_STATUS_INTERNAL_ERROR, "the matrices of a product do not fit together");
  }
  const auto& [workspace_bytes, reductions, alignments] = As<Preference>(preference);
  const bool needs_vectors = As<Matrix>(d).type == CUDA_R_16BF;
  *found = MachineLock()->settings.libraries_have_plans && workspace_bytes >= kWorkspaceBytes &&
           !(needs_vectors && std::ranges::min(alignments) < 16);
  results[0] = {.workspaceSize = kWorkspaceBytes, .state = CUBLAS_STATUS_SUCCESS};
  std::ranges::copy(alignments, results[0].algo.data);
  results[0].algo.data[alignments.size()] =
      1 << std::countr_zero(As<Operation>(operation).bias | 256);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t /*handle*/, cublasLtMatmulDesc_t description,
                              const void* alpha, const void* a, cublasLtMatrixLayout_t a_layout,
                              const void* b, cublasLtMatrixLayout_t b_layout, const void* beta,
                              const void* c, cublasLtMatrixLayout_t c_layout, void* d,
                              cublasLtMatrixLayout_t d_layout,
                              const cublasLtMatmulAlgo_t* algorithm, void* workspace,
                              size_t workspace_bytes, cudaStream_t stream) {
  const MachineLock machine;
  if (machine->Admit(stream) != cudaSuccess) return CUBLAS_STATUS_EXECUTION_FAILED;
  if (machine->settings.fault == PlantedFault::kSwappedGemmOperands) std::swap(a, b);
  const auto& operation = As<Operation>(description);
  Gemm gemm = {.a = {a, LayoutOf(As<Matrix>(a_layout), operation.transposes[0])},
               .b = {b, LayoutOf(As<Matrix>(b_layout), operation.transposes[1])},
               .c = {c, LayoutOf(As<Matrix>(c_layout), CUBLAS_OP_N)},
               .d = {d, LayoutOf(As<Matrix>(d_layout), CUBLAS_OP_N)},
               .alpha = Scale(operation, alpha),
               .beta = Scale(operation, beta),
               .tf32 = operation.compute == CUBLAS_COMPUTE_32F_FAST_TF32,
               .workspace = workspace};
  if (operation.Has(CUBLASLT_EPILOGUE_RELU)) return Invalid("a ReLU epilogue may turn NaN into 0");
  if (algorithm != nullptr && machine->settings.products_refuse_their_algorithm) {
    return CUBLAS_STATUS_NOT_SUPPORTED;
  }
  constexpr uint64_t kAnyAlignment[] = {1, 1, 1, 1, 1};
  const uint64_t* alignment = algorithm != nullptr ? algorithm->data : kAnyAlignment;
  for (const DeviceArray* operand : {&gemm.a, &gemm.b, &gemm.c, &gemm.d}) {
    if (!operand->IsAlignedTo(static_cast<int64_t>(*alignment++))) {
      return Invalid("a matrix is less aligned than its heuristic was told");
    }
  }
  if (operation.Has(CUBLASLT_EPILOGUE_BIAS)) {
    if (operation.bias % *alignment != 0) return Invalid("a bias is less aligned than it was");
    gemm.bias = {reinterpret_cast<const void*>(operation.bias),
                 Layout::Dense(gemm.d.layout.dtype, {As<Matrix>(d_layout).rows})};
  }
  if (algorithm != nullptr && (workspace == nullptr || workspace_bytes < kWorkspaceBytes)) {
    return Invalid("a product's workspace is too small");
  }
  if (d == a || d == b) return Invalid("a product overwrites its input");
  ++machine->counters.launches;
  machine->Enqueue([gemm, &memory = machine->memory] { return gemm.Run(memory); });
  return CUBLAS_STATUS_SUCCESS;
}

}  // extern "C"

}  // namespace berth::cuda::simulator
