#include "core/ir/archive.h"

#include <algorithm>

#include "core/base/status.h"

namespace berth {

Archive Archive::Into(std::string& bytes) {
  return Archive([&bytes](std::string_view more) {
    bytes += more;
    return absl::OkStatus();
  });
}

Archive Archive::From(std::string_view bytes) {
  const auto take = [bytes](int64_t count, void* destination) mutable {
    bytes.remove_prefix(bytes.copy(static_cast<char*>(destination), count));
    return absl::OkStatus();
  };
  return {take, std::ssize(bytes)};
}

bool Archive::Require(bool holds) {
  if (!holds) Update(absl::DataLossError("the saved state is damaged"));
  return ok();
}

absl::Status Archive::KeepFormat(std::string_view name) {
  std::string found(name);
  int64_t version = kVersion;
  (*this)(found, version);
  if (Require(found == name) && version != kVersion) {
    Update(FailedPrecondition("the saved state has format ", version, ", and this Berth reads ",
                              kVersion, ": a later release wrote it"));
  }
  return status_;
}

size_t Archive::Count(size_t count) {
  KeepOne(count);
  return Require(!is_reading() || count <= static_cast<size_t>(left_) / 8) ? count : 0;
}

void Archive::Bytes(void* bytes, int64_t count) {
  if (!ok() || count == 0) return;
  if (!is_reading()) return Update(sink_({static_cast<char*>(bytes), static_cast<size_t>(count)}));
  if (!Require(count <= left_)) return;
  left_ -= count;
  Update(source_(count, bytes));
}

void Archive::KeepObject(std::shared_ptr<Object>& object) {
  if (Require(++depth_ < kMaxDepth && keep_object_ != nullptr)) keep_object_(*this, object);
  --depth_;
}

void Archive::KeepOne(std::string& text) {
  size_t size = text.size();
  KeepOne(size);
  if (is_reading() && Require(size <= static_cast<size_t>(left_))) text.resize(size);
  Bytes(text.data(), std::ssize(text));
}

void Archive::KeepOne(DType& dtype) {
  auto number = static_cast<uint8_t>(dtype);
  KeepOne(number);
  if (is_reading()) dtype = DTypeFromNumber(number);
  Require(dtype != DType::kInvalid);
}

void Archive::KeepOne(PartialShape& shape) {
  KeepOne(shape.dims);
  Shape known = shape.dims.value_or(Shape());
  std::ranges::replace(known, -1, 0);
  Require(ValidateShape(known).ok());
}

void Archive::KeepOne(HostTensor& tensor) {
  DType dtype = tensor.dtype();
  Shape shape = tensor.shape();
  (*this)(dtype, shape);
  if (!Require(dtype != DType::kResource && dtype != DType::kVariant)) return;
  if (is_reading()) {
    if (!Require(ValidateShape(shape).ok() && NumElements(shape) * SizeOf(dtype) <= left_)) return;
    absl::StatusOr<HostTensor> made = HostTensor::Allocate(dtype, shape);
    if (!made.ok()) return Update(made.status());
    tensor = *std::move(made);
  }
  if (dtype == DType::kString) {
    for (std::string& text : tensor.values<std::string>()) KeepOne(text);
    return;
  }
  Bytes(tensor.data(), tensor.bytes());
  if (dtype == DType::kBool && ok()) {
    Require(std::ranges::all_of(tensor.values<uint8_t>(), [](uint8_t byte) { return byte <= 1; }));
  }
}

void Archive::KeepOne(Datum& datum) {
  std::variant<HostTensor, std::shared_ptr<Object>> kept = ObjectIn<Object>(datum);
  if (const auto* tensor = std::get_if<HostTensor>(&datum)) kept = *tensor;
  KeepOne(kept);
  Require(kept.index() == 0 || std::get<1>(kept) != nullptr);
  if (is_reading()) std::visit([&](auto& value) { datum = std::move(value); }, kept);
}

void Archive::KeepOne(absl::Status& status) {
  auto code = static_cast<uint8_t>(status.code());
  std::string message(status.message());
  (*this)(code, message);
  if (is_reading()) status = {static_cast<absl::StatusCode>(code), message};
}

}  // namespace berth
