#include "core/tensor/tensor_proto.h"

#include <algorithm>
#include <complex>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "core/base/out_of_memory.h"
#include "core/base/status.h"

namespace berth {
namespace {

using tensorflow::TensorProto;

// Below this, copying is cheaper than sharing.
constexpr int64_t kMinSharedBytes = 4096;

absl::StatusOr<DType> ValueTypeFromProto(int data_type) {
  BERTH_ASSIGN_OR_RETURN(const DType dtype, DTypeFromProto(data_type));
  if (dtype == DType::kResource || dtype == DType::kVariant) {
    return Unimplemented("a tensor of type ", dtype, " cannot be sent to the server as a value");
  }
  return dtype;
}

// Pairs of a real and an imaginary part, as a field of complex numbers.
template <typename T>
struct ComplexField {
  const google::protobuf::RepeatedField<T>& parts;

  int size() const { return parts.size() / 2; }
  std::complex<T> operator[](int64_t i) const { return {parts[2 * i], parts[2 * i + 1]}; }
};

// Calls `visit(field, T{})` with the typed field for `dtype` and the type that stores an element.
template <typename Visitor>
auto VisitTypedValues(const TensorProto& proto, DType dtype, Visitor visit) {
  switch (dtype) {
    case DType::kFloat32:
      return visit(proto.float_val(), float{});
    case DType::kFloat64:
      return visit(proto.double_val(), double{});
    case DType::kComplex64:
      return visit(ComplexField<float>{proto.scomplex_val()}, std::complex<float>{});
    case DType::kComplex128:
      return visit(ComplexField<double>{proto.dcomplex_val()}, std::complex<double>{});
    case DType::kFloat16:
    case DType::kBfloat16:
      return visit(proto.half_val(), uint16_t{});
    case DType::kBool:
      return visit(proto.bool_val(), bool{});
    case DType::kString:
      return visit(proto.string_val(), std::string{});
    case DType::kInt8:
    case DType::kUint8:
      return visit(proto.int_val(), uint8_t{});
    case DType::kInt16:
    case DType::kUint16:
      return visit(proto.int_val(), uint16_t{});
    case DType::kUint32:
      return visit(proto.uint32_val(), uint32_t{});
    case DType::kInt64:
      return visit(proto.int64_val(), int64_t{});
    case DType::kUint64:
      return visit(proto.uint64_val(), uint64_t{});
    default:
      return visit(proto.int_val(), int32_t{});
  }
}

// Extra values are dropped, the last one repeats, and none at all means zeros.
absl::StatusOr<HostTensor> DecodeTypedValues(const TensorProto& proto, DType dtype,
                                             const Shape& shape) {
  const int64_t count = NumElements(shape);
  return VisitTypedValues(
      proto, dtype, [&]<typename T>(const auto& field, T last) -> absl::StatusOr<HostTensor> {
        const int64_t given = std::min<int64_t>(field.size(), count);
        if (given > 0) last = static_cast<T>(field[given - 1]);
        int64_t element_bytes = sizeof(T);
        if constexpr (std::is_same_v<T, std::string>) element_bytes += last.size();
        if (count - given > kMaxExpandedBytes / element_bytes) {
          return TensorOutOfMemory(
              ShapeString(shape), DTypeName(dtype),
              absl::StrCat(": it is sent as ", given,
                           " values to repeat, and the limit for that is 2 GiB"));
        }
        BERTH_ASSIGN_OR_RETURN(HostTensor tensor, HostTensor::Allocate(dtype, shape));
        T* const values = tensor.values<T>().data();
        for (int i = 0; i < given; ++i) values[i] = static_cast<T>(field[i]);
        std::fill(values + given, values + count, last);
        return tensor;
      });
}

std::optional<uint64_t> ConsumeVarint(std::string_view& bytes) {
  uint64_t value = 0;
  for (int shift = 0; shift < 63 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<uint8_t>(bytes.front());
    bytes.remove_prefix(1);
    value |= uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return value;
  }
  return std::nullopt;
}

absl::StatusOr<HostTensor> DecodeStrings(const Shape& shape, std::string_view bytes) {
  const absl::Status damaged =
      InvalidArgument("the ", bytes.size(), " bytes of a ", DescribeTensor(DType::kString, shape),
                      " tensor do not match the lengths that they start with");
  if (std::cmp_greater(NumElements(shape), bytes.size())) return damaged;
  std::vector<uint64_t> lengths(NumElements(shape));
  for (uint64_t& length : lengths) {
    const std::optional<uint64_t> value = ConsumeVarint(bytes);
    if (!value) return damaged;
    length = *value;
  }
  BERTH_ASSIGN_OR_RETURN(HostTensor tensor, HostTensor::Allocate(DType::kString, shape));
  std::string* text = tensor.values<std::string>().data();
  for (const uint64_t length : lengths) {
    if (length > bytes.size()) return damaged;
    *text++ = bytes.substr(0, length);
    bytes.remove_prefix(length);
  }
  if (!bytes.empty()) return damaged;
  return tensor;
}

std::string EncodeStrings(absl::Span<const std::string> strings) {
  std::string bytes;
  for (const std::string& text : strings) {
    size_t length = text.size();
    for (; length >= 0x80; length >>= 7) bytes += static_cast<char>(length | 0x80);
    bytes += static_cast<char>(length);
  }
  for (const std::string& text : strings) bytes += text;
  return bytes;
}

Shape SizesOf(const tensorflow::TensorShapeProto& proto) {
  Shape shape;
  for (const auto& dim : proto.dim()) shape.push_back(dim.size());
  return shape;
}

}  // namespace

absl::StatusOr<DType> DTypeFromProto(int data_type) {
  const DType dtype = DTypeFromNumber(data_type);
  if (dtype != DType::kInvalid) return dtype;
  return InvalidArgument("there is no dtype with the number ", data_type);
}

tensorflow::DataType DTypeToProto(DType dtype) { return static_cast<tensorflow::DataType>(dtype); }

absl::StatusOr<Shape> ShapeFromProto(const tensorflow::TensorShapeProto& proto) {
  if (proto.unknown_rank()) return InvalidArgument("a tensor's shape has an unknown rank");
  Shape shape = SizesOf(proto);
  BERTH_RETURN_IF_ERROR(ValidateShape(shape));
  return shape;
}

absl::StatusOr<PartialShape> PartialShapeFromProto(const tensorflow::TensorShapeProto& proto) {
  if (proto.unknown_rank()) return PartialShape{};
  Shape known = SizesOf(proto);
  std::ranges::replace(known, -1, 1);
  BERTH_RETURN_IF_ERROR(ValidateShape(known));
  return PartialShape{SizesOf(proto)};
}

tensorflow::TensorShapeProto ShapeToProto(absl::Span<const int64_t> shape) {
  tensorflow::TensorShapeProto proto;
  for (const int64_t size : shape) proto.add_dim()->set_size(size);
  return proto;
}

absl::StatusOr<HostTensor> DecodeTensor(const TensorProto& proto) {
  BERTH_ASSIGN_OR_RETURN(const DType dtype, ValueTypeFromProto(proto.dtype()));
  BERTH_ASSIGN_OR_RETURN(Shape shape, ShapeFromProto(proto.tensor_shape()));
  if (proto.tensor_content().empty()) return DecodeTypedValues(proto, dtype, shape);
  return DecodeContent(dtype, std::move(shape), proto.tensor_content());
}

bool IsUniform(const TensorProto& proto) {
  return proto.tensor_content().empty() &&
         VisitTypedValues(proto, DTypeFromNumber(proto.dtype()),
                          [](const auto& field, const auto&) { return field.size() <= 1; });
}

absl::StatusOr<HostTensor> DecodeUniformValue(const TensorProto& proto) {
  BERTH_ASSIGN_OR_RETURN(const DType dtype, ValueTypeFromProto(proto.dtype()));
  return DecodeTypedValues(proto, dtype, {});
}

void EncodeTensor(const HostTensor& tensor, TensorProto* proto) {
  proto->set_dtype(DTypeToProto(tensor.dtype()));
  *proto->mutable_tensor_shape() = ShapeToProto(tensor.shape());
  proto->set_tensor_content(EncodeContent(tensor));
}

absl::StatusOr<HostTensor> DecodeContent(DType dtype, Shape shape, const absl::Cord& content) {
  BERTH_RETURN_IF_ERROR(ValidateShape(shape));
  if (dtype == DType::kString) return DecodeStrings(shape, std::string(content));
  const int64_t bytes = NumElements(shape) * SizeOf(dtype);
  if (std::cmp_not_equal(content.size(), bytes)) {
    return InvalidArgument("a ", DescribeTensor(dtype, shape), " tensor takes ", bytes,
                           " bytes, but ", content.size(), " were sent");
  }
  BERTH_ASSIGN_OR_RETURN(HostTensor tensor, HostTensor::Allocate(dtype, std::move(shape)));
  CopyContent(content, tensor, 0);
  return tensor;
}

void CopyContent(const absl::Cord& content, const HostTensor& tensor, int64_t offset) {
  char* next = reinterpret_cast<char*>(tensor.data()) + offset;
  for (const std::string_view chunk : content.Chunks()) {
    if (tensor.dtype() == DType::kBool) {
      std::ranges::transform(chunk, next, [](char byte) { return byte != 0; });
    } else {
      std::memcpy(next, chunk.data(), chunk.size());
    }
    next += chunk.size();
  }
}

absl::Cord EncodeContent(const HostTensor& tensor) {
  if (tensor.dtype() == DType::kString) {
    return absl::Cord(EncodeStrings(tensor.values<std::string>()));
  }
  const std::string_view bytes(reinterpret_cast<const char*>(tensor.data()), tensor.bytes());
  if (tensor.bytes() < kMinSharedBytes) return absl::Cord(bytes);
  return absl::MakeCordFromExternal(bytes, [keep_alive = tensor] {});
}

}  // namespace berth
