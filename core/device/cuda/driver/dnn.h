#pragma once

#include <memory>
#include <optional>
#include <variant>

#include "core/base/mutex.h"
#include "core/device/cuda/driver/dnn_descriptor.h"
#include "core/device/cuda/driver/stream.h"
#include "core/ir/primitive.h"

namespace berth::cuda {

// A convolution in the form that cuDNN has most engines for: two or three spatial axes, the same
// padding on both sides, and dense operands with their channels last.
struct ConvolutionProblem {
  Convolution::Kind kind = Convolution::Kind::kForward;
  DType dtype = DType::kInvalid;
  Shape x;  // [batch, spatial..., in]
  Shape w;  // [out, window..., in / groups]
  Shape y;  // [batch, spatial..., out]
  Dims strides;
  Dims dilations;
  Dims padding;
  bool allow_tf32 = false;

  bool IsWithinLimits() const;
};

// A problem in cuDNN's terms. Needs no GPU. cuDNN has accepted it if `operation` is ok.
struct ConvolutionDescription {
  ConvolutionDescription(const ConvolutionProblem& problem, int alignment);

  Descriptor x;
  Descriptor w;
  Descriptor y;
  Descriptor convolution;
  Descriptor operation;
};

// An execution plan, behind everything that it was made from.
struct ConvolutionPlan {
  ConvolutionDescription description;
  Descriptor graph{CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR};
  std::optional<Descriptor> configuration = std::nullopt;
  std::optional<Descriptor> execution = std::nullopt;
  int64_t workspace_bytes = 0;
};

// What cuDNN plans for: the card of a handle, or without any GPU a card that is described to it.
using DnnTarget = std::variant<cudnnHandle_t, const Descriptor*>;

// A deterministic plan for operands whose addresses are multiples of `alignment`, or null if there
// is none. REQUIRES: the problem is within its limits.
std::unique_ptr<ConvolutionPlan> PlanConvolution(DnnTarget target,
                                                 const ConvolutionProblem& problem, int alignment);

// cuDNN. Thread-safe.
class Dnn {
 public:
  static absl::StatusOr<std::unique_ptr<Dnn>> Create(const Stream& stream);

  Dnn(const Stream& stream, cudnnHandle_t handle) : stream_(stream), handle_(handle) {}

  // See PlanConvolution().
  absl::StatusOr<std::unique_ptr<ConvolutionPlan>> Plan(const ConvolutionProblem& problem,
                                                        int alignment);

  absl::Status Run(const ConvolutionPlan& plan, void* x, void* w, void* y, void* workspace);

 private:
  const Stream& stream_;
  Mutex mutex_;  // A handle serves one thread at a time.
  Owned<cudnnHandle_t, cudnnDestroy> handle_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace berth::cuda
