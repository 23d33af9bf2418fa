#pragma once

#include <cstdint>
#include <memory>
#include <variant>

#include "core/tensor/host_tensor.h"

namespace berth {

class Buffer;  // core/memory/buffer.h

// A dense tensor in a buffer of the heap. Its elements do not change while it is held. Strings are
// ids, which mean something only within the step that made them.
struct DeviceTensor {
  DType dtype = DType::kInvalid;
  Shape shape;
  std::shared_ptr<Buffer> buffer;
  int64_t offset_bytes = 0;
};

// A value that is not a tensor: a list, a dataset, a queue.
class Object {
 public:
  virtual ~Object() = default;
};

// Anything that a program takes, gives, or hands to a host instruction.
using Datum = std::variant<std::monostate, HostTensor, DeviceTensor, std::shared_ptr<Object>>;

// The object in `datum`, or null if it holds no T.
template <typename T>
std::shared_ptr<T> ObjectIn(const Datum& datum) {
  const auto* object = std::get_if<std::shared_ptr<Object>>(&datum);
  return object == nullptr ? nullptr : std::dynamic_pointer_cast<T>(*object);
}

// The shape of the tensor in `datum`, or null if it holds none.
inline const Shape* ShapeIn(const Datum& datum) {
  if (const auto* tensor = std::get_if<HostTensor>(&datum)) return &tensor->shape();
  const auto* tensor = std::get_if<DeviceTensor>(&datum);
  return tensor == nullptr ? nullptr : &tensor->shape;
}

// The type of the tensor in `datum`, or kInvalid if it holds none.
inline DType DTypeIn(const Datum& datum) {
  if (const auto* tensor = std::get_if<HostTensor>(&datum)) return tensor->dtype();
  const auto* tensor = std::get_if<DeviceTensor>(&datum);
  return tensor == nullptr ? DType::kInvalid : tensor->dtype;
}

}  // namespace berth
