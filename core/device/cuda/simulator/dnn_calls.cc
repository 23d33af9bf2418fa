// cuDNN's graph API, for single convolutions. Its heuristic offers every unfit engine first.

#include <algorithm>
#include <array>
#include <optional>

#include "core/device/cuda/simulator/arrays.h"
#include "core/device/cuda/simulator/dnn_node.h"

struct cudnnContext {
  cudaStream_t stream = nullptr;
};

namespace berth::cuda::simulator {
namespace {

struct Engine {
  std::optional<cudnnBackendNumericalNote_t> note;
  bool builds;
  int64_t workspace_bytes;
};

constexpr std::array<Engine, 5> kEngines = {{
    {CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC, true, 256},
    {std::nullopt, false, 256},
    {std::nullopt, true, int64_t{1} << 40},
    {CUDNN_NUMERICAL_NOTE_TENSOR_CORE, true, 1000},
    {std::nullopt, true, 3000},
}};

cudnnStatus_t BadCall(std::string_view what) { return Refuse(CUDNN_STATUS_BAD_PARAM, what); }

DnnNode& Node(cudnnBackendDescriptor_t descriptor) { return *static_cast<DnnNode*>(descriptor); }

size_t ValueBytes(cudnnBackendAttributeType_t type) {
  const bool wide = type == CUDNN_TYPE_INT64 || type == CUDNN_TYPE_DOUBLE ||
                    type == CUDNN_TYPE_HANDLE || type == CUDNN_TYPE_VOID_PTR ||
                    type == CUDNN_TYPE_BACKEND_DESCRIPTOR;
  return wide ? 8 : 4;
}

bool IsOperation(const DnnNode& node) {
  return node.type == CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR ||
         node.type == CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR ||
         node.type == CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR;
}

const DnnNode& ConfigurationOf(const DnnNode& plan) {
  return plan.Child(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG);
}

// float64 is left to the second mode of the heuristic.
int64_t ListEngines(const DnnNode& heuristic, int64_t capacity, DnnNode** configurations) {
  const DnnNode& operation =
      heuristic.Child(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH).Child(CUDNN_ATTR_OPERATIONGRAPH_OPS);
  const bool first_mode =
      heuristic.Value<cudnnBackendHeurMode_t>(CUDNN_ATTR_ENGINEHEUR_MODE) == CUDNN_HEUR_MODE_A;
  if (!MachineLock()->settings.libraries_have_plans ||
      (first_mode && ElementTypeOf(operation) == DType::kFloat64)) {
    return 0;
  }
  for (int i = 0; i < std::min<int64_t>(capacity, kEngines.size()); ++i) {
    configurations[i]->finalized = true;
    configurations[i]->operation = &operation;
    configurations[i]->engine = i;
  }
  return kEngines.size();
}

}  // namespace

extern "C" {

const char* cudnnGetErrorString(cudnnStatus_t /*status*/) { return "see the simulator's output"; }
void cudnnGetLastErrorString(char* message, size_t /*capacity*/) { *message = '\0'; }

size_t cudnnGetVersion() { return CUDNN_VERSION; }

cudnnStatus_t cudnnCreate(cudnnHandle_t* handle) {
  *handle = new cudnnContext;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnDestroy(cudnnHandle_t handle) {
  delete handle;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t type,
                                           cudnnBackendDescriptor_t* descriptor) {
  *descriptor = new DnnNode{type};
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendDestroyDescriptor(cudnnBackendDescriptor_t descriptor) {
  delete &Node(descriptor);
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendSetAttribute(cudnnBackendDescriptor_t descriptor,
                                       cudnnBackendAttributeName_t name,
                                       cudnnBackendAttributeType_t type, int64_t count,
                                       const void* values) {
  if (Node(descriptor).finalized) return BadCall("a finalized descriptor was changed");
  if (type == CUDNN_TYPE_BACKEND_DESCRIPTOR &&
      !(*static_cast<DnnNode* const*>(values))->finalized) {
    return BadCall("a descriptor was used before it was finalized");
  }
  const auto* bytes = static_cast<const std::byte*>(values);
  Node(descriptor).attributes[name].assign(bytes, bytes + count * ValueBytes(type));
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendFinalize(cudnnBackendDescriptor_t descriptor) {
  DnnNode& node = Node(descriptor);
  if (IsOperation(node) && !IsSoundConvolution(node)) {
    // Berth would quietly fall back to its own kernels, so make it heard.
    MachineLock()->sticky_error = cudaErrorUnknown;
    return BadCall("the tensors of a convolution do not fit together");
  }
  if (node.type == CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR &&
      !kEngines[ConfigurationOf(node).engine].builds) {
    return CUDNN_STATUS_NOT_SUPPORTED;
  }
  node.finalized = true;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendGetAttribute(cudnnBackendDescriptor_t descriptor,
                                       cudnnBackendAttributeName_t name,
                                       cudnnBackendAttributeType_t type, int64_t capacity,
                                       int64_t* count, void* values) {
  const DnnNode& node = Node(descriptor);
  if (!node.finalized) return BadCall("a descriptor was read before it was finalized");
  *count = 1;
  if (name == CUDNN_ATTR_ENGINEHEUR_RESULTS && type == CUDNN_TYPE_BACKEND_DESCRIPTOR) {
    *count = ListEngines(node, capacity, static_cast<DnnNode**>(values));
  } else if (name == CUDNN_ATTR_ENGINECFG_ENGINE && type == CUDNN_TYPE_BACKEND_DESCRIPTOR) {
    **static_cast<DnnNode**>(values) = node;
  } else if (name == CUDNN_ATTR_ENGINE_NUMERICAL_NOTE && type == CUDNN_TYPE_NUMERICAL_NOTE) {
    const auto note = kEngines[node.engine].note;
    *count = note ? 1 : 0;
    if (note) *static_cast<cudnnBackendNumericalNote_t*>(values) = *note;
  } else if (name == CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE && type == CUDNN_TYPE_INT64) {
    *static_cast<int64_t*>(values) = kEngines[ConfigurationOf(node).engine].workspace_bytes;
  } else {
    return BadCall("an attribute that is not simulated, or of another type");
  }
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t handle, cudnnBackendDescriptor_t plan,
                                  cudnnBackendDescriptor_t pack) {
  const MachineLock machine;
  if (machine->Admit(handle->stream) != cudaSuccess) return CUDNN_STATUS_EXECUTION_FAILED;
  if (!Node(plan).finalized || !Node(pack).finalized) return BadCall("a plan is not finalized");
  const DnnNode& configuration = ConfigurationOf(Node(plan));
  const Engine& engine = kEngines[configuration.engine];
  if (engine.note == CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC) {
    return BadCall("this engine gives other results on every run");
  }
  machine->Enqueue([&engine, &memory = machine->memory,
                    workspace = Node(pack).Value<void*>(CUDNN_ATTR_VARIANT_PACK_WORKSPACE)] {
    if (UseWorkspace(memory, workspace, engine.workspace_bytes)) return cudaSuccess;
    return Refuse(cudaErrorIllegalAddress, "a convolution's workspace is not mapped");
  });
  const bool tf32 = engine.note == CUDNN_NUMERICAL_NOTE_TENSOR_CORE &&
                    ElementTypeOf(*configuration.operation) == DType::kFloat32;
  return EnqueueConvolution(*machine, *configuration.operation, Node(pack), tf32);
}

}  // extern "C"

}  // namespace berth::cuda::simulator
