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
  if (dtype == DType::kFloat16) return CUDNN_DATA_HALF;
  if (dtype == DType::kBfloat16) return CUDNN_DATA_BFLOAT16;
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

int64_t OperandBytes(const ConvolutionProblem& p) {
  return (NumElements(p.x) + NumElements(p.w) + NumElements(p.y)) * SizeOf(p.dtype);
}

// Many engines keep a copy of every operand in another layout. They are the last resort.
int64_t LittleWorkspace(const ConvolutionProblem& p) { return OperandBytes(p) / 16 + 2 * kMiB; }
int64_t MostWorkspace(const ConvolutionProblem& p) { return 2 * OperandBytes(p) + 32 * kMiB; }

// Builds engines in the heuristic's order until one needs little workspace, and leaves in `plan`
// the one that needs least. Nothing is timed, so every run makes the same choice.
void ChooseEngine(DnnTarget target, cudnnBackendHeurMode_t mode, const ConvolutionProblem& problem,
                  ConvolutionPlan& plan) {
  const auto* const handle = std::get_if<cudnnHandle_t>(&target);
  const auto* const card = std::get_if<const Descriptor*>(&target);
  Descriptor heuristic(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
  if (card != nullptr) heuristic.Set(CUDNN_ATTR_ENGINEHEUR_DEVICEPROP, **card);
  heuristic.Set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, plan.graph)
      .Set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, mode)
      .Finalize();
  for (Descriptor& configuration :
       heuristic.GetDescriptors(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR,
                                heuristic.CountDescriptors(CUDNN_ATTR_ENGINEHEUR_RESULTS))) {
    if (!IsAcceptable(configuration, problem)) continue;
    Descriptor execution(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
    if (card != nullptr) {
      execution.Set(CUDNN_ATTR_EXECUTION_PLAN_DEVICEPROP, **card);
    } else {
      execution.Set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, *handle);
    }
    execution.Set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, configuration).Finalize();
    int64_t bytes = 0;
    execution.Get(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, 1, &bytes);
    const int64_t limit = plan.execution ? plan.workspace_bytes : MostWorkspace(problem);
    if (!execution.ok() || bytes >= limit) continue;
    plan.execution = std::move(execution);
    plan.configuration = std::move(configuration);
    plan.workspace_bytes = bytes;
    if (bytes <= LittleWorkspace(problem)) return;
  }
}

}  // namespace

bool ConvolutionProblem::IsWithinLimits() const {
  const auto fits = [](int64_t number) { return number < (int64_t{1} << 31); };
  return fits(std::max({NumElements(x), NumElements(w), NumElements(y)})) &&
         std::ranges::all_of(strides, fits) && std::ranges::all_of(dilations, fits) &&
         std::ranges::all_of(padding, fits);
}

ConvolutionDescription::ConvolutionDescription(const ConvolutionProblem& problem, int alignment)
    : x(DescribeTensor(problem.dtype, problem.x, kTensorIds[0], alignment)),
      w(DescribeTensor(problem.dtype, problem.w, kTensorIds[1], alignment)),
      y(DescribeTensor(problem.dtype, problem.y, kTensorIds[2], alignment)),
      convolution(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR),
      operation(NamesOf(problem.kind).type) {
  const auto spatial_axes = static_cast<int64_t>(problem.strides.size());
  convolution
      .Set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE,
           DnnType(ComputeType(problem.dtype)))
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

std::unique_ptr<ConvolutionPlan> PlanConvolution(DnnTarget target,
                                                 const ConvolutionProblem& problem, int alignment) {
  auto plan = std::make_unique<ConvolutionPlan>(ConvolutionDescription(problem, alignment));
  if (const auto* handle = std::get_if<cudnnHandle_t>(&target)) {
    plan->graph.Set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, *handle);
  }
  plan->graph.Set(CUDNN_ATTR_OPERATIONGRAPH_OPS, plan->description.operation).Finalize();
  for (const cudnnBackendHeurMode_t mode : {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK}) {
    ChooseEngine(target, mode, problem, *plan);
    if (plan->execution) return plan;
  }
  return nullptr;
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
  const MutexLock lock(mutex_);
  BERTH_RETURN_IF_ERROR(stream_.MakeCurrent());
  return PlanConvolution(handle_.get(), problem, alignment);
}

absl::Status Dnn::Run(const ConvolutionPlan& plan, void* x, void* w, void* y, void* workspace) {
  const MutexLock lock(mutex_);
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
