#include "core/tensor/host_tensor.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <type_traits>

#include "absl/strings/escaping.h"
#include "core/base/host_blocks.h"
#include "core/base/host_budget.h"
#include "core/base/host_limits.h"
#include "core/base/out_of_memory.h"
#include "core/base/status.h"
#include "core/tensor/dispatch.h"

namespace berth {
namespace {

template <typename T>
constexpr bool kIsHalf = std::is_same_v<T, Float16> || std::is_same_v<T, Bfloat16>;

// Converts toward zero, with 0 for what no int64 can hold.
int64_t Truncate(double value) {
  return std::abs(value) < 0x1p63 ? static_cast<int64_t>(value) : 0;
}

template <typename T, typename From>
T Convert(From value) {
  if constexpr (kIsHalf<T>) {
    return T(static_cast<float>(value));
  } else if constexpr (std::is_floating_point_v<From> && IsInteger(kDTypeOf<T>)) {
    return static_cast<T>(Truncate(value));
  } else {
    return static_cast<T>(value);
  }
}

int64_t StoredSize(DType dtype) {
  return dtype == DType::kString ? sizeof(std::string) : SizeOf(dtype);
}

// Null for a tensor that is not worth a charge of its own.
std::shared_ptr<HostBudget> BudgetFor(int64_t bytes) {
  constexpr int64_t kLeastChargedBytes = 64 << 10;
  return bytes < kLeastChargedBytes ? nullptr : HostBudget::Current();
}

}  // namespace

HostTensor::HostTensor(DType dtype, Shape shape) : dtype_(dtype), shape_(std::move(shape)) {
  if (dtype == DType::kString) {
    data_ = std::make_shared<std::string[]>(elements());
  } else {
    data_ = std::make_shared<uint64_t[]>((bytes() + 7) / 8);
    if (std::shared_ptr<HostBudget> budget = BudgetFor(bytes())) {
      budget->Adjust(HostGood::kBytes, bytes());
      RepayOnRelease(std::move(budget), bytes());
    }
  }
}

absl::StatusOr<HostTensor> HostTensor::Allocate(DType dtype, Shape shape) {
  BERTH_RETURN_IF_ERROR(ValidateShape(shape));
  const int64_t bytes = NumElements(shape) * StoredSize(dtype);
  const auto refuse = [&](std::string_view cause) {
    return TensorOutOfMemory(
        ShapeString(shape), DTypeName(dtype),
        absl::StrCat(" in host memory: it takes ", bytes, " bytes, and ", cause));
  };
  if (bytes > HostMemoryBytes() / 2) {
    return refuse("the limit for one tensor is half of the host's memory");
  }
  std::shared_ptr<HostBudget> budget = BudgetFor(bytes);
  if (budget != nullptr) {
    if (const absl::Status taken = budget->Take(HostGood::kBytes, bytes); !taken.ok()) {
      return refuse(absl::StrCat(taken.message(),
                                 ". Graph constants, queues, tables, shuffle buffers and caches "
                                 "count; `berth sessions` shows who has them."));
    }
  }
  const std::shared_ptr<void> block = dtype == DType::kString ? nullptr : AllocateHostBlock(bytes);
  if (block == nullptr && budget != nullptr) budget->Adjust(HostGood::kBytes, -bytes);
  if (dtype == DType::kString) return HostTensor(dtype, std::move(shape));
  if (block == nullptr) return refuse("the system has no room");
  HostTensor tensor = Wrap(dtype, std::move(shape), block.get(), block);
  if (budget != nullptr) tensor.RepayOnRelease(std::move(budget), bytes);
  return tensor;
}

void HostTensor::RepayOnRelease(std::shared_ptr<HostBudget> budget, int64_t bytes) {
  is_charged_ = true;
  data_ = {data_.get(), [elements = data_, budget = std::move(budget), bytes](void*) {
             budget->Adjust(HostGood::kBytes, -bytes);
           }};
}

int64_t HostTensor::UnchargedBytes() const {
  constexpr int64_t kBookkeeping = sizeof(HostTensor) + 64;
  if (dtype_ != DType::kString) return kBookkeeping + (is_charged_ ? 0 : bytes());
  int64_t total = kBookkeeping;
  for (const std::string& text : values<std::string>()) {
    total += static_cast<int64_t>(sizeof(std::string) + text.size());
  }
  return total;
}

int64_t KeptBytes(absl::Span<const HostTensor> tensors) {
  int64_t bytes = 0;
  for (const HostTensor& tensor : tensors) bytes += KeptBytes(tensor);
  return bytes;
}

HostTensor HostTensor::Wrap(DType dtype, Shape shape, void* data, std::shared_ptr<void> owner) {
  HostTensor tensor;
  tensor.dtype_ = dtype;
  tensor.shape_ = std::move(shape);
  tensor.data_ = std::shared_ptr<void>(std::move(owner), data);
  return tensor;
}

HostTensor HostTensor::FromIntegers(DType dtype, Shape shape, absl::Span<const int64_t> values) {
  HostTensor tensor(dtype, std::move(shape));
  if (IsComplex(dtype)) {
    for (int64_t i = 0; i < std::ssize(values); ++i)
      tensor.SetDouble(i, static_cast<double>(values[i]));
    return tensor;
  }
  DispatchDType(dtype, [&]<typename T>(T) {
    std::ranges::transform(values, tensor.values<T>().begin(), Convert<T, int64_t>);
  });
  return tensor;
}

HostTensor HostTensor::Parts() const {
  HostTensor parts = *this;
  parts.dtype_ = PartType(dtype_);
  parts.shape_.push_back(2);
  return parts;
}

int64_t HostTensor::IntegerAt(int64_t position) const {
  return DispatchDType(dtype_, [&]<typename T>(T) {
    if constexpr (std::is_integral_v<T>) {
      return static_cast<int64_t>(values<T>()[position]);
    } else {
      return Truncate(DoubleAt(position));
    }
  });
}

double HostTensor::DoubleAt(int64_t position) const {
  if (IsComplex(dtype_)) return Parts().DoubleAt(2 * position);
  return DispatchDType(dtype_, [&]<typename T>(T) {
    using Wide = std::conditional_t<kIsHalf<T>, float, T>;
    return static_cast<double>(static_cast<Wide>(static_cast<const T*>(data_.get())[position]));
  });
}

void HostTensor::SetDouble(int64_t position, double value) const {
  if (IsComplex(dtype_)) {
    Parts().SetDouble(2 * position, value);
    return Parts().SetDouble(2 * position + 1, 0);
  }
  DispatchDType(dtype_,
                [&]<typename T>(T) { static_cast<T*>(data_.get())[position] = Convert<T>(value); });
}

Dims HostTensor::ToIntegers() const {
  Dims integers(elements());
  DispatchDType(dtype_, [&]<typename T>(T) {
    if constexpr (std::is_integral_v<T>) {
      std::ranges::copy(values<T>(), integers.begin());
    } else {
      for (int64_t i = 0; i < std::ssize(integers); ++i) integers[i] = IntegerAt(i);
    }
  });
  return integers;
}

HostTensor HostTensor::Reshaped(Shape shape) const {
  HostTensor tensor = *this;
  tensor.shape_ = std::move(shape);
  return tensor;
}

HostTensor HostTensor::Row(int64_t index) const {
  Shape row(shape_.begin() + 1, shape_.end());
  std::byte* first = data() + index * NumElements(row) * StoredSize(dtype_);
  HostTensor part = Wrap(dtype_, std::move(row), first, data_);
  part.is_charged_ = is_charged_;
  return part;
}

std::string HostTensor::Describe() const { return DescribeTensor(dtype_, shape_); }

std::string HostTensor::Summarize(int64_t limit) const {
  std::string text;
  for (int64_t i = 0; i < std::min(limit, elements()); ++i) {
    if (i > 0) text += ' ';
    if (dtype_ == DType::kString) {
      text += absl::Utf8SafeCEscape(values<std::string>()[i]);
    } else if (IsComplex(dtype_)) {
      absl::StrAppend(&text, "(", DoubleAt(i), ",", Parts().DoubleAt(2 * i + 1), ")");
    } else if (IsFloat(dtype_)) {
      absl::StrAppend(&text, DoubleAt(i));
    } else {
      absl::StrAppend(&text, IntegerAt(i));
    }
  }
  return elements() > limit ? text + "..." : text;
}

bool HostTensor::operator==(const HostTensor& other) const {
  if (dtype_ != other.dtype_ || shape_ != other.shape_) return false;
  if (data_ == other.data_ || elements() == 0) return true;
  if (dtype_ == DType::kString) return values<std::string>() == other.values<std::string>();
  return std::memcmp(data(), other.data(), bytes()) == 0;
}

std::string DescribeTensor(DType dtype, absl::Span<const int64_t> shape) {
  return absl::StrCat(dtype, ShapeString(shape));
}

}  // namespace berth
