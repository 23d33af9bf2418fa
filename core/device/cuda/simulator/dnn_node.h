#pragma once

#include <cudnn.h>

#include <cstring>
#include <map>
#include <vector>

#include "core/device/cuda/simulator/machine.h"
#include "core/tensor/dtype.h"

namespace berth::cuda::simulator {

// What a cudnnBackendDescriptor_t points to. It refers to other nodes without owning them, so a
// sanitizer finds one that was destroyed too early.
struct DnnNode {
  template <typename T>
  std::vector<T> List(cudnnBackendAttributeName_t name) const {
    const std::vector<std::byte>& bytes = attributes.at(name);
    std::vector<T> values(bytes.size() / sizeof(T));
    std::memcpy(static_cast<void*>(values.data()), bytes.data(), bytes.size());
    return values;
  }

  template <typename T>
  T Value(cudnnBackendAttributeName_t name) const {
    return List<T>(name).front();
  }

  const DnnNode& Child(cudnnBackendAttributeName_t name) const { return *Value<DnnNode*>(name); }

  cudnnBackendDescriptorType_t type;
  std::map<cudnnBackendAttributeName_t, std::vector<std::byte>> attributes = {};
  bool finalized = false;

  // Of an engine or its configuration.
  const DnnNode* operation = nullptr;
  int engine = 0;
};

// Whether the tensors of a convolution agree with one another.
bool IsSoundConvolution(const DnnNode& operation);

DType ElementTypeOf(const DnnNode& operation);

// Queues a convolution on the tensors of a variant pack.
cudnnStatus_t EnqueueConvolution(Machine& machine, const DnnNode& operation, const DnnNode& pack,
                                 bool tf32);

}  // namespace berth::cuda::simulator
