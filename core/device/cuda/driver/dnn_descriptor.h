#pragma once

#include <cudnn.h>

#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "core/device/cuda/driver/errors.h"

namespace berth::cuda {

absl::Status CheckDnn(cudnnStatus_t result, std::string_view action);

// A descriptor of cuDNN's graph API. It remembers its first failure and ignores later calls.
class Descriptor {
 public:
  explicit Descriptor(cudnnBackendDescriptorType_t type);

  cudnnBackendDescriptor_t handle() const { return handle_.get(); }
  cudnnStatus_t result() const { return result_; }
  bool ok() const { return result_ == CUDNN_STATUS_SUCCESS; }

  // `type` is cuDNN's name for T.
  template <typename T>
  Descriptor& Set(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, T value) {
    return SetArray(name, type, 1, static_cast<const void*>(&value));
  }
  Descriptor& SetArray(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type,
                       int64_t count, const void* values);
  Descriptor& Set(cudnnBackendAttributeName_t name, absl::Span<const int64_t> values);

  // Takes on the failure of `other`, which must outlive this one.
  Descriptor& Set(cudnnBackendAttributeName_t name, const Descriptor& other);

  void Finalize();

  // Reads up to `capacity` values, and returns how many there were room for.
  int64_t Get(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, int64_t capacity,
              void* values);

  // Reads an attribute that holds descriptors of type `type`.
  std::vector<Descriptor> GetDescriptors(cudnnBackendAttributeName_t name,
                                         cudnnBackendDescriptorType_t type, int64_t count);

  // How many descriptors the attribute holds.
  int64_t CountDescriptors(cudnnBackendAttributeName_t name);

 private:
  Owned<cudnnBackendDescriptor_t, cudnnBackendDestroyDescriptor> handle_;
  cudnnStatus_t result_;
};

}  // namespace berth::cuda
