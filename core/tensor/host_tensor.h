#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "core/tensor/dtype.h"
#include "core/tensor/shape.h"

namespace berth {

class HostBudget;

// A dense row-major tensor in host memory. Copies share their elements, so write only to a tensor
// that you have just made. Elements of a string tensor are std::string.
//
// The numbers of a large one are charged to the current HostBudget for as long as they live.
class HostTensor {
 public:
  // No tensor: its dtype is kInvalid.
  HostTensor() = default;

  // A tensor of zeros or empty strings. For sizes that a client controls, use Allocate.
  HostTensor(DType dtype, Shape shape);

  // A tensor whose numeric elements are not initialized. Fails on an invalid shape, and with
  // ResourceExhausted if the host cannot hold it.
  static absl::StatusOr<HostTensor> Allocate(DType dtype, Shape shape);

  // A numeric tensor over `data`, which `owner` keeps alive. REQUIRES: `data` is aligned to the
  // element size.
  static HostTensor Wrap(DType dtype, Shape shape, void* data, std::shared_ptr<void> owner);

  // REQUIRES: as many values as the shape has elements.
  template <typename T>
  static HostTensor Of(Shape shape, absl::Span<const T> values) {
    HostTensor tensor(kDTypeOf<T>, std::move(shape));
    std::copy(values.begin(), values.end(), tensor.values<T>().begin());
    return tensor;
  }

  template <typename T>
  static HostTensor Scalar(const T& value) {
    return Of<T>({}, absl::Span<const T>(&value, 1));
  }

  // `values` converted to the numeric or bool `dtype`.
  static HostTensor FromIntegers(DType dtype, Shape shape, absl::Span<const int64_t> values);

  bool valid() const { return dtype_ != DType::kInvalid; }
  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  int rank() const { return static_cast<int>(shape_.size()); }
  int64_t elements() const { return NumElements(shape_); }

  // The elements as bytes. REQUIRES: not a string tensor.
  std::byte* data() const { return static_cast<std::byte*>(data_.get()); }
  int64_t bytes() const { return elements() * SizeOf(dtype_); }

  // REQUIRES: T is the element type.
  template <typename T>
  absl::Span<T> values() const {
    return {static_cast<T*>(data_.get()), static_cast<size_t>(elements())};
  }

  // The element at a row-major position, converted. REQUIRES: numeric or bool.
  int64_t IntegerAt(int64_t position) const;
  double DoubleAt(int64_t position) const;
  void SetDouble(int64_t position, double value) const;

  // All elements as integers. REQUIRES: numeric or bool.
  Dims ToIntegers() const;

  // The same elements. REQUIRES: the shapes have equally many.
  HostTensor Reshaped(Shape shape) const;

  // The same bytes with a last axis of the real and the imaginary part. REQUIRES: it is complex.
  HostTensor Parts() const;

  // The sub-tensor at `index` of the first axis, sharing its elements. REQUIRES: it exists.
  HostTensor Row(int64_t index) const;

  // "float32[2,3]"
  std::string Describe() const;

  // Up to `limit` elements, separated by spaces, then "..." if there are more.
  std::string Summarize(int64_t limit) const;

  // What it costs to keep it, beyond what it has been charged itself.
  int64_t UnchargedBytes() const;

  // Same type, shape and bits.
  bool operator==(const HostTensor& other) const;

 private:
  // The elements give `bytes` back to `budget` when they go.
  void RepayOnRelease(std::shared_ptr<HostBudget> budget, int64_t bytes);

  DType dtype_ = DType::kInvalid;
  bool is_charged_ = false;
  Shape shape_;
  std::shared_ptr<void> data_;
};

using HostTensors = std::vector<HostTensor>;

// What a HostCharge must add for keeping tensors.
inline int64_t KeptBytes(const HostTensor& tensor) { return tensor.UnchargedBytes(); }
int64_t KeptBytes(absl::Span<const HostTensor> tensors);

// "float32[2,3]"
std::string DescribeTensor(DType dtype, absl::Span<const int64_t> shape);

}  // namespace berth
