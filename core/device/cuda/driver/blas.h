#pragma once

#include <cublasLt.h>

#include <array>
#include <cstdint>
#include <memory>
#include <optional>

#include "core/device/cuda/driver/stream.h"
#include "core/tensor/dtype.h"

namespace berth::cuda {

// How a batch of matrices lies in memory, in elements.
struct MatrixStorage {
  bool column_major = false;
  int64_t leading = 0;  // From one row to the next, or one column if column-major.
  int64_t batch_stride = 0;
};

// c [m, n] = a [m, k] times b [k, n], or c plus that, `batch` times over. c is row-major.
struct GemmProblem {
  DType dtype = DType::kInvalid;
  int64_t m = 0;
  int64_t n = 0;
  int64_t k = 0;
  int64_t batch = 1;
  MatrixStorage a;
  MatrixStorage b;
  MatrixStorage c;
  bool accumulate = false;
  bool adds_bias = false;
  bool allow_tf32 = false;

  // Some of the library's kernels lay the batch along a short axis of the grid.
  static constexpr int64_t kMaxBatch = 65535;

  bool IsWithinLimits() const;
};

// A problem in cuBLASLt's terms, with the algorithm that it has chosen.
class GemmPlan {
 public:
  // Needs no GPU. The library chooses such a plan's algorithm anew for each call.
  static absl::StatusOr<std::unique_ptr<GemmPlan>> Describe(const GemmProblem& problem);

  int64_t workspace_bytes() const { return choice_ ? choice_->workspaceSize : 0; }

 private:
  friend class Blas;

  GemmProblem problem_;
  Owned<cublasLtMatmulDesc_t, cublasLtMatmulDescDestroy> operation_;
  std::array<Owned<cublasLtMatrixLayout_t, cublasLtMatrixLayoutDestroy>, 3> layouts_;
  std::optional<cublasLtMatmulHeuristicResult_t> choice_;
};

// cuBLASLt. Thread-safe.
class Blas {
 public:
  static absl::StatusOr<Blas> Create(const Stream& stream);

  // A plan for operands whose addresses are multiples of `alignment`, or null if there is none.
  // REQUIRES: the problem is within its limits.
  absl::StatusOr<std::unique_ptr<GemmPlan>> Plan(const GemmProblem& problem, int alignment) const;

  // False, with nothing done, if the library refuses the algorithm that it had chosen. `bias` is
  // for a plan that adds one. One thread at a time may run a plan.
  absl::StatusOr<bool> Run(const GemmPlan& plan, const void* a, const void* b, const void* bias,
                           void* c, void* workspace) const;

 private:
  explicit Blas(const Stream& stream) : stream_(&stream) {}

  const Stream* stream_;
  Owned<cublasLtHandle_t, cublasLtDestroy> handle_;
};

}  // namespace berth::cuda
