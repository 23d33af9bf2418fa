#include "core/device/cuda/driver/dnn.h"

#include <algorithm>
#include <array>

#include "core/base/units.h"

namespace berth::cuda {
namespace {

// Of x, w and y.
constexpr std::array<int64_t, 3> kTensorIds = {1, 2, 3};

// What cuDNN calls a kind of convolution and its parts.
struct OperationNames {
  cudnnBackendDescriptorType_t type;
  cudnnBackendAttributeName_t x, w, y, convolution, alpha, beta;
};

// In the order of Convolution::Kind.
constexpr std::array<OperationNames, 3> kOperations = {{
    {CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR,
     CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W,
     CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC,
     CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA},
    {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA},
    {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_BETA},
}};

const OperationNames& NamesOf(Convolution::Kind kind) {
  return kOperations[static_cast<size_t>(kind)];
}

cudnnDataType_t DnnType(DType dtype) {
  return dtype == DType::kFloat64 ? CUDNN_DATA_DOUBLE : CUDNN_DATA_FLOAT;
}

// cuDNN lists the channels second, wherever they lie.
Descriptor DescribeTensor(DType dtype, const Shape& shape, int64_t id, int64_t alignment) {
  Layout layout = Layout::Dense(dtype, shape);
  for (Dims* list : {&layout.shape, &layout.strides}) {
    std::rotate(list->begin() + 1, list->end() - 1, list->end());
  }
  Descriptor tensor(CUDNN_BACKEND_TENSOR_DESCRIPTOR);
  tensor.Set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, DnnType(dtype))
      .Set(CUDNN_ATTR_TENSOR_DIMENSIONS, layout.shape)
      .Set(CUDNN_ATTR_TENSOR_STRIDES, layout.strides)
      .Set(CUDNN_ATTR_TENSOR_UNIQUE_ID, CUDNN_TYPE_INT64, id)
      .Set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, CUDNN_TYPE_INT64, alignment)
      .Finalize();
  return tensor;
}

bool IsUnwanted(cudnnBackendNumericalNote_t note, const ConvolutionProblem& problem) {
  switch (note) {
    case CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC:
    case CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS:
    case CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION:
      return true;
    case CUDNN_NUMERICAL_NOTE_TENSOR_CORE:  // On float32 this means TF32.
      return problem.dtype == DType::kFloat32 && !problem.allow_tf32;
    case CUDNN_NUMERICAL_NOTE_FFT:  // These two lose digits as well.
    case CUDNN_NUMERICAL_NOTE_WINOGRAD:
      return problem.dtype != DType::kFloat32 || !problem.allow_tf32;
    default:
      return false;
  }
}

bool IsAcceptable(Descriptor& configuration, const ConvolutionProblem& problem) {
  std::vector<Descriptor> engines =
      configuration.GetDescriptors(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_BACKEND_ENGINE_DESCRIPTOR, 1);
  if (engines.empty()) return false;
  std::array<cudnnBackendNumericalNote_t, CUDNN_NUMERICAL_NOTE_TYPE_COUNT> notes{};
  const int64_t count = engines[0].Get(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE,
                                       notes.size(), notes.data());
  return engines[0].ok() && std::none_of(notes.begin(), notes.begin() + count,
                                         [&](auto note) { return IsUnwanted(note, problem); });
}

// Many engines keep a copy of every operand in another layout.
int64_t WorkspaceLimit(const ConvolutionProblem& p) {
  const int64_t elements = NumElements(p.x) + NumElements(p.w) + NumElements(p.y);
  return 2 * elements * SizeOf(p.dtype) + 32 * kMiB;
}

// Completes `plan` with the first engine in the heuristic's order that builds. Nothing is timed, so
// every run makes the same choice.
bool ChooseEngine(cudnnHandle_t handle, cudnnBackendHeurMode_t mode,
                  const ConvolutionProblem& problem, ConvolutionPlan& plan) {
  Descriptor heuristic(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
  heuristic.Set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, plan.graph)
      .Set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, mode)
      .Finalize();
  for (Descriptor& configuration :
       heuristic.GetDescriptors(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR,
                                heuristic.CountDescriptors(CUDNN_ATTR_ENGINEHEUR_RESULTS))) {
    if (!IsAcceptable(configuration, problem)) continue;
    Descriptor execution(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
    execution.Set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, handle)
        .Set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, configuration)
        .Finalize();
    execution.Get(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, 1,
                  &plan.workspace_bytes);
    if (!execution.ok() || plan.workspace_bytes > WorkspaceLimit(problem)) continue;
    plan.configuration = std::move(configuration);
    plan.execution = std::move(execution);
    return true;
  }
  return false;
}

bool IsWithinLimits(const ConvolutionProblem& p) {
  const auto fits = [](int64_t number) { return number < (int64_t{1} << 31); };
  return fits(std::max({NumElements(p.x), NumElements(p.w), NumElements(p.y)})) &&
         std::ranges::all_of(p.strides, fits) && std::ranges::all_of(p.dilations, fits) &&
         std::ranges::all_of(p.padding, fits);
}

}  // namespace

ConvolutionDescription::ConvolutionDescription(const ConvolutionProblem& problem, int alignment)
    : x(DescribeTensor(problem.dtype, problem.x, kTensorIds[0], alignment)),
      w(DescribeTensor(problem.dtype, problem.w, kTensorIds[1], alignment)),
      y(DescribeTensor(problem.dtype, problem.y, kTensorIds[2], alignment)),
      convolution(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR),
      operation(NamesOf(problem.kind).type) {
  const auto spatial_axes = static_cast<int64_t>(problem.strides.size());
  convolution.Set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, DnnType(problem.dtype))
      .Set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, CUDNN_CROSS_CORRELATION)
      .Set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, CUDNN_TYPE_INT64, spatial_axes)
      .Set(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, problem.padding)
      .Set(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, problem.padding)
      .Set(CUDNN_ATTR_CONVOLUTION_DILATIONS, problem.dilations)
      .Set(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, problem.strides)
      .Finalize();

  const OperationNames& names = NamesOf(problem.kind);
  operation.Set(names.x, x).Set(names.w, w).Set(names.y, y).Set(names.convolution, convolution);
  if (problem.dtype == DType::kFloat64) {
    operation.Set(names.alpha, CUDNN_TYPE_DOUBLE, 1.0).Set(names.beta, CUDNN_TYPE_DOUBLE, 0.0);
  } else {
    operation.Set(names.alpha, CUDNN_TYPE_FLOAT, 1.0F).Set(names.beta, CUDNN_TYPE_FLOAT, 0.0F);
  }
  operation.Finalize();
}

absl::StatusOr<std::unique_ptr<Dnn>> Dnn::Create(const Stream& stream) {
  BERTH_RETURN_IF_ERROR(stream.MakeCurrent());
  cudnnHandle_t handle = nullptr;
  BERTH_RETURN_IF_ERROR(CheckDnn(cudnnCreate(&handle), "start cuDNN"));
  auto dnn = std::make_unique<Dnn>(stream, handle);
  BERTH_RETURN_IF_ERROR(CheckDnn(cudnnSetStream(handle, stream.handle()), "start cuDNN"));
  return dnn;
}

absl::StatusOr<std::unique_ptr<ConvolutionPlan>> Dnn::Plan(const ConvolutionProblem& problem,
                                                           int alignment) {
  if (!IsWithinLimits(problem)) return nullptr;
  const std::lock_guard lock(mutex_);
  BERTH_RETURN_IF_ERROR(stream_.MakeCurrent());
  auto plan = std::make_unique<ConvolutionPlan>(ConvolutionDescription(problem, alignment));
  plan->graph.Set(CUDNN_ATTR_OPERATIONGRAPH_OPS, plan->description.operation)
      .Set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, handle_.get())
      .Finalize();
  for (const cudnnBackendHeurMode_t mode : {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK}) {
    if (ChooseEngine(handle_.get(), mode, problem, *plan)) return plan;
  }
  return nullptr;
}

absl::Status Dnn::Run(const ConvolutionPlan& plan, void* x, void* w, void* y, void* workspace) {
  const std::lock_guard lock(mutex_);
  BERTH_RETURN_IF_ERROR(stream_.MakeCurrent());
  const std::array<void*, 3> addresses = {x, w, y};
  Descriptor pack(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
  pack.SetArray(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, addresses.size(),
                static_cast<const void*>(addresses.data()))
      .Set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, kTensorIds)
      .Set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR,
           plan.workspace_bytes > 0 ? workspace : nullptr)
      .Finalize();
  BERTH_RETURN_IF_ERROR(CheckDnn(pack.result(), "bind a convolution's operands"));
  return CheckDnn(cudnnBackendExecute(handle_.get(), plan.execution->handle(), pack.handle()),
                  "convolve");
}

}  // namespace berth::cuda
