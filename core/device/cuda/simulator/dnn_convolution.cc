#include <algorithm>
#include <array>

#include "core/device/cuda/simulator/arrays.h"
#include "core/device/cuda/simulator/dnn_node.h"
#include "core/ir/reference/window_geometry.h"

namespace berth::cuda::simulator {
namespace {

enum Role { kX, kW, kY };

// A convolution operation, whichever its kind.
struct Parts {
  std::array<const DnnNode*, 3> tensors;
  const DnnNode* convolution;
  Role result;
};

Parts PartsOf(const DnnNode& operation) {
  const auto part = [&](cudnnBackendAttributeName_t name) { return &operation.Child(name); };
  if (operation.type == CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR) {
    return {{part(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X),
             part(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W),
             part(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y)},
            part(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC),
            kY};
  }
  if (operation.type == CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR) {
    return {{part(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX),
             part(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W),
             part(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY)},
            part(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC),
            kX};
  }
  return {{part(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X),
           part(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW),
           part(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY)},
          part(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC),
          kW};
}

Dims Integers(const DnnNode& node, cudnnBackendAttributeName_t name) {
  const std::vector<int64_t> values = node.List<int64_t>(name);
  return {values.begin(), values.end()};
}

DType TypeIn(const DnnNode& node, cudnnBackendAttributeName_t name) {
  const auto type = node.Value<cudnnDataType_t>(name);
  if (type == CUDNN_DATA_HALF) return DType::kFloat16;
  if (type == CUDNN_DATA_BFLOAT16) return DType::kBfloat16;
  return type == CUDNN_DATA_DOUBLE ? DType::kFloat64 : DType::kFloat32;
}

// With the channels, which cuDNN lists second, moved to the end.
Layout LayoutOf(const DnnNode& tensor) {
  Layout layout = {TypeIn(tensor, CUDNN_ATTR_TENSOR_DATA_TYPE),
                   Integers(tensor, CUDNN_ATTR_TENSOR_DIMENSIONS),
                   Integers(tensor, CUDNN_ATTR_TENSOR_STRIDES)};
  for (Dims* list : {&layout.shape, &layout.strides}) {
    std::rotate(list->begin() + 1, list->begin() + 2, list->end());
  }
  return layout;
}

Window WindowOf(const Parts& parts) {
  const Shape w = LayoutOf(*parts.tensors[kW]).shape;
  return {{w.begin() + 1, w.end() - 1},
          Integers(*parts.convolution, CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES),
          Integers(*parts.convolution, CUDNN_ATTR_CONVOLUTION_DILATIONS),
          Integers(*parts.convolution, CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS)};
}

struct Job {
  std::array<DeviceArray, 3> arrays;
  Window window;
  Role result;
  bool tf32;

  cudaError_t Run(const AddressSpace& memory) const {
    std::array<std::vector<double>, 3> values;
    for (const Role role : {kX, kW, kY}) {
      auto read = arrays[role].Read(memory, tf32);
      if (!read) return Refuse(cudaErrorIllegalAddress, "a convolution's tensor is not mapped");
      values[role] = *std::move(read);
    }
    std::ranges::fill(values[result], 0);
    Convolve(values[kX].data(), values[kW].data(), values[kY].data());
    arrays[result].Write(memory, values[result]);
    return cudaSuccess;
  }

  void Convolve(double* x, double* w, double* y) const {
    const WindowGeometry geometry(window, arrays[kX].layout.shape, arrays[kY].layout.shape);
    const int64_t inputs = arrays[kX].layout.shape.back();
    const int64_t outputs = arrays[kY].layout.shape.back();
    const int64_t depth = arrays[kW].layout.shape.back();
    const int64_t group_outputs = outputs / (inputs / depth);
    for (int64_t y_cell = 0; y_cell < geometry.y_cells(); ++y_cell) {
      geometry.ForEachTap(y_cell, [&](int64_t tap, int64_t x_cell) {
        for (int64_t k = 0; k < outputs; ++k) {
          Accumulate(x + x_cell * inputs + k / group_outputs * depth,
                     w + (k * geometry.taps() + tap) * depth, y[y_cell * outputs + k], depth);
        }
      });
    }
  }

  void Accumulate(double* x, double* w, double& y, int64_t depth) const {
    double value = y;
    if (result == kY) {
      for (int64_t i = 0; i < depth; ++i) value += x[i] * w[i];
      y = value;
      return;
    }
    if (result == kW) std::swap(x, w);
    for (int64_t i = 0; i < depth; ++i) x[i] += w[i] * value;
  }
};

}  // namespace

DType ElementTypeOf(const DnnNode& operation) {
  return LayoutOf(*PartsOf(operation).tensors[kX]).dtype;
}

bool IsSoundConvolution(const DnnNode& operation) {
  const Parts parts = PartsOf(operation);
  const Shape x = LayoutOf(*parts.tensors[kX]).shape;
  const Shape w = LayoutOf(*parts.tensors[kW]).shape;
  const Shape y = LayoutOf(*parts.tensors[kY]).shape;
  const Window window = WindowOf(parts);
  const Dims after = Integers(*parts.convolution, CUDNN_ATTR_CONVOLUTION_POST_PADDINGS);
  const size_t axes = parts.convolution->Value<int64_t>(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS);
  if (axes < 2 || x.size() != axes + 2 || w.size() != x.size() || y.size() != x.size() ||
      x[0] != y[0] || w[0] != y.back() || x.back() % w.back() != 0 ||
      y.back() % (x.back() / w.back()) != 0 ||
      TypeIn(*parts.convolution, CUDNN_ATTR_CONVOLUTION_COMP_TYPE) !=
          ComputeType(ElementTypeOf(operation)) ||
      parts.convolution->Value<cudnnConvolutionMode_t>(CUDNN_ATTR_CONVOLUTION_CONV_MODE) !=
          CUDNN_CROSS_CORRELATION) {
    return false;
  }
  for (size_t i = 0; i < axes; ++i) {
    const int64_t room = x[i + 1] + window.padding_before[i] + after[i] -
                         ((window.size[i] - 1) * window.dilations[i] + 1);
    if (x[i + 1] < 1 || room < 0 || y[i + 1] != room / window.strides[i] + 1) return false;
  }
  return true;
}

cudnnStatus_t EnqueueConvolution(Machine& machine, const DnnNode& operation, const DnnNode& pack,
                                 bool tf32) {
  const Parts parts = PartsOf(operation);
  const auto ids = pack.List<int64_t>(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS);
  const auto addresses = pack.List<void*>(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS);
  Job job = {.window = WindowOf(parts), .result = parts.result, .tf32 = tf32};
  for (const Role role : {kX, kW, kY}) {
    const DnnNode& tensor = *parts.tensors[role];
    const size_t slot =
        std::ranges::find(ids, tensor.Value<int64_t>(CUDNN_ATTR_TENSOR_UNIQUE_ID)) - ids.begin();
    if (slot >= addresses.size()) return Refuse(CUDNN_STATUS_BAD_PARAM, "a tensor has no address");
    job.arrays[role] = {addresses[slot], LayoutOf(tensor)};
    if (!job.arrays[role].IsAlignedTo(tensor.Value<int64_t>(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT))) {
      return Refuse(CUDNN_STATUS_BAD_PARAM, "a tensor is less aligned than its descriptor says");
    }
  }
  ++machine.counters.launches;
  machine.Enqueue([job, &memory = machine.memory] { return job.Run(memory); });
  return CUDNN_STATUS_SUCCESS;
}

}  // namespace berth::cuda::simulator
