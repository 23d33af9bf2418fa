#include "core/device/cuda/driver/dnn_descriptor.h"

#include <algorithm>
#include <array>

namespace berth::cuda {

absl::Status CheckDnn(cudnnStatus_t result, std::string_view action) {
  if (result == CUDNN_STATUS_SUCCESS) return absl::OkStatus();
  std::array<char, 512> detail{};
  cudnnGetLastErrorString(detail.data(), detail.size() - 1);
  return LibraryFailure(action, absl::StrCat(cudnnGetErrorString(result), " ", detail.data()),
                        result == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED);
}

Descriptor::Descriptor(cudnnBackendDescriptorType_t type) {
  cudnnBackendDescriptor_t handle = nullptr;
  result_ = cudnnBackendCreateDescriptor(type, &handle);
  if (ok()) handle_.reset(handle);
}

Descriptor& Descriptor::SetArray(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type,
                                 int64_t count, const void* values) {
  if (ok()) result_ = cudnnBackendSetAttribute(handle(), name, type, count, values);
  return *this;
}

Descriptor& Descriptor::Set(cudnnBackendAttributeName_t name, absl::Span<const int64_t> values) {
  return SetArray(name, CUDNN_TYPE_INT64, static_cast<int64_t>(values.size()), values.data());
}

Descriptor& Descriptor::Set(cudnnBackendAttributeName_t name, const Descriptor& other) {
  if (ok()) result_ = other.result_;
  return Set(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, other.handle());
}

void Descriptor::Finalize() {
  if (ok()) result_ = cudnnBackendFinalize(handle());
}

int64_t Descriptor::Get(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type,
                        int64_t capacity, void* values) {
  int64_t count = 0;
  if (ok()) result_ = cudnnBackendGetAttribute(handle(), name, type, capacity, &count, values);
  if (!ok()) return 0;
  return values == nullptr ? count : std::min(count, capacity);
}

int64_t Descriptor::CountDescriptors(cudnnBackendAttributeName_t name) {
  return Get(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, 0, nullptr);
}

// cuDNN fills descriptors that the caller has created.
std::vector<Descriptor> Descriptor::GetDescriptors(cudnnBackendAttributeName_t name,
                                                   cudnnBackendDescriptorType_t type,
                                                   int64_t count) {
  std::vector<Descriptor> descriptors;
  if (count == 0) return descriptors;
  std::vector<cudnnBackendDescriptor_t> handles;
  for (int64_t i = 0; i < count; ++i) {
    handles.push_back(descriptors.emplace_back(type).handle());
    if (ok()) result_ = descriptors.back().result_;
  }
  const int64_t filled =
      Get(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, count, static_cast<void*>(handles.data()));
  descriptors.erase(descriptors.begin() + filled, descriptors.end());
  return descriptors;
}

}  // namespace berth::cuda
