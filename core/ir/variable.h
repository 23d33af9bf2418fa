#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "core/base/mutex.h"
#include "core/ir/resource.h"

namespace berth {

// A variable's elements for as long as it keeps one shape. Only the holder of the device turn
// touches `buffer`, which is replaced by a copy if it is written while a tensor shares it.
struct VariableStorage {
  const Shape shape;
  std::shared_ptr<Buffer> buffer;
  const void* replaced_by = nullptr;  // The step that took it from its variable, by its identity.
};

// A tensor that outlives steps, and that they change. Thread-safe.
class Variable : public Resource {
 public:
  Variable(std::string name, DType dtype, PartialShape declared_shape,
           bool is_optimizer_state = false)
      : Resource(std::move(name)),
        dtype_(dtype),
        declared_shape_(std::move(declared_shape)),
        is_optimizer_state_(is_optimizer_state) {}

  DType dtype() const { return dtype_; }
  const PartialShape& declared_shape() const { return declared_shape_; }

  // Only memory reports tell such a variable from a weight.
  bool is_optimizer_state() const { return is_optimizer_state_; }

  // Absent while it has no value.
  std::optional<Shape> shape() const {
    const MutexLock lock(mutex_);
    if (strings_.valid()) return strings_.shape();
    return storage_ == nullptr ? std::nullopt : std::optional(storage_->shape);
  }

  // Null while it has no value, and for a string variable.
  std::shared_ptr<VariableStorage> storage() const {
    const MutexLock lock(mutex_);
    return storage_;
  }

  // A string variable's value, which stays on the host.
  HostTensor strings() const {
    const MutexLock lock(mutex_);
    return strings_;
  }

  // Keeps the storage if it has that shape, so that steps which are paused see the new value.
  // REQUIRES, as for Set(): the caller has the device turn.
  std::shared_ptr<VariableStorage> Assign(const void* step, const Shape& shape,
                                          std::shared_ptr<Buffer> buffer) {
    std::shared_ptr<VariableStorage> kept = storage();
    if (kept != nullptr && kept->shape == shape) {
      kept->buffer = std::move(buffer);
    } else {
      Set(step,
          kept = std::make_shared<VariableStorage>(VariableStorage{shape, std::move(buffer)}));
    }
    return kept;
  }

  // With neither, the variable loses its value.
  void Set(const void* step, std::shared_ptr<VariableStorage> storage, HostTensor strings = {}) {
    const MutexLock lock(mutex_);
    if (storage_ != nullptr) storage_->replaced_by = step;
    storage_ = std::move(storage);
    strings_ = std::move(strings);
  }

 private:
  const DType dtype_;
  const PartialShape declared_shape_;
  const bool is_optimizer_state_;

  mutable Mutex mutex_;
  std::shared_ptr<VariableStorage> storage_ ABSL_GUARDED_BY(mutex_);
  HostTensor strings_ ABSL_GUARDED_BY(mutex_);
};

// Code assumes that a variable has this shape when it starts, or that it has no value.
struct VariableAssumption {
  std::shared_ptr<Variable> variable;
  std::optional<Shape> shape;

  bool Holds() const { return variable->shape() == shape; }
};

}  // namespace berth
