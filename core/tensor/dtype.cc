#include "core/tensor/dtype.h"

#include <array>
#include <utility>

namespace berth {
namespace {

constexpr int kReferenceOffset = 100;

constexpr std::array<std::pair<DType, std::string_view>, 18> kNames = {{
    {DType::kFloat32, "float32"},
    {DType::kFloat64, "float64"},
    {DType::kInt32, "int32"},
    {DType::kUint8, "uint8"},
    {DType::kInt16, "int16"},
    {DType::kInt8, "int8"},
    {DType::kString, "string"},
    {DType::kInt64, "int64"},
    {DType::kBool, "bool"},
    {DType::kBfloat16, "bfloat16"},
    {DType::kUint16, "uint16"},
    {DType::kFloat16, "float16"},
    {DType::kResource, "resource"},
    {DType::kVariant, "variant"},
    {DType::kUint32, "uint32"},
    {DType::kUint64, "uint64"},
    {DType::kComplex64, "complex64"},
    {DType::kComplex128, "complex128"},
}};

// By TensorFlow's numbers of qint8, quint8, qint32, qint16 and quint16.
constexpr std::pair<int, DType> kQuantized[] = {{11, DType::kInt8},
                                                {12, DType::kUint8},
                                                {13, DType::kInt32},
                                                {15, DType::kInt16},
                                                {16, DType::kUint16}};

}  // namespace

DType DTypeFromNumber(int number) {
  if (number > kReferenceOffset) number -= kReferenceOffset;
  for (const auto& [dtype, name] : kNames) {
    if (static_cast<int>(dtype) == number) return dtype;
  }
  for (const auto& [quantized, integer] : kQuantized) {
    if (quantized == number) return integer;
  }
  return DType::kInvalid;
}

std::string_view DTypeName(DType dtype) {
  for (const auto& [known, name] : kNames) {
    if (known == dtype) return name;
  }
  return "invalid";
}

}  // namespace berth
