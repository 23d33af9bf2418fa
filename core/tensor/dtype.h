#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace berth {

// An element type. The numbers are TensorFlow's.
enum class DType : uint8_t {
  kInvalid = 0,
  kFloat32 = 1,
  kFloat64 = 2,
  kInt32 = 3,
  kUint8 = 4,
  kInt16 = 5,
  kInt8 = 6,
  kString = 7,
  kComplex64 = 8,
  kInt64 = 9,
  kBool = 10,
  kBfloat16 = 14,
  kUint16 = 17,
  kComplex128 = 18,
  kFloat16 = 19,
  kResource = 20,
  kVariant = 21,
  kUint32 = 22,
  kUint64 = 23,
};

// The type with this TensorFlow number, or kInvalid. A reference type gives its base, and a
// quantized type the integers that it is made of.
DType DTypeFromNumber(int number);

// NumPy's spelling: "float32", "bool", "string".
std::string_view DTypeName(DType dtype);

// Bytes an element takes in a buffer. A string takes 8: programs hold strings as int64 ids.
constexpr int SizeOf(DType dtype) {
  switch (dtype) {
    case DType::kBool:
    case DType::kInt8:
    case DType::kUint8:
      return 1;
    case DType::kInt16:
    case DType::kUint16:
    case DType::kFloat16:
    case DType::kBfloat16:
      return 2;
    case DType::kInt32:
    case DType::kUint32:
    case DType::kFloat32:
      return 4;
    case DType::kComplex128:
      return 16;
    default:
      return 8;
  }
}

constexpr bool IsHalf(DType dtype) { return dtype == DType::kFloat16 || dtype == DType::kBfloat16; }
constexpr bool IsFloat(DType dtype) {
  return dtype == DType::kFloat32 || dtype == DType::kFloat64 || IsHalf(dtype);
}
constexpr bool IsUnsigned(DType dtype) {
  return dtype == DType::kUint8 || dtype == DType::kUint16 || dtype == DType::kUint32 ||
         dtype == DType::kUint64;
}
constexpr bool IsInteger(DType dtype) {
  return dtype == DType::kInt8 || dtype == DType::kInt16 || dtype == DType::kInt32 ||
         dtype == DType::kInt64 || IsUnsigned(dtype);
}
constexpr bool IsNumeric(DType dtype) { return IsFloat(dtype) || IsInteger(dtype); }

// Devices only copy complex numbers. core/ir/builder/complex.h computes with their parts.
constexpr bool IsComplex(DType dtype) {
  return dtype == DType::kComplex64 || dtype == DType::kComplex128;
}

// That of a complex number's two parts. Any other type is its own.
constexpr DType PartType(DType dtype) {
  if (!IsComplex(dtype)) return dtype;
  return dtype == DType::kComplex64 ? DType::kFloat32 : DType::kFloat64;
}

// Whether an element is all in its bytes: it is no string, and no handle.
constexpr bool IsPlainData(DType dtype) {
  return IsNumeric(dtype) || IsComplex(dtype) || dtype == DType::kBool;
}

// The type in which arithmetic on `dtype` is done. Kernels compute only in float32, float64,
// int32, int64, uint64 and bool; narrower types are widened first and rounded afterwards.
constexpr DType ComputeType(DType dtype) {
  if (IsHalf(dtype)) return DType::kFloat32;
  if (dtype == DType::kUint32) return DType::kInt64;
  return IsInteger(dtype) && SizeOf(dtype) < 4 ? DType::kInt32 : dtype;
}

template <typename Sink>
void AbslStringify(Sink& sink, DType dtype) {
  sink.Append(DTypeName(dtype));
}

// The DType of a C++ element type.
template <typename T>
inline constexpr DType kDTypeOf = DType::kInvalid;
template <>
inline constexpr DType kDTypeOf<float> = DType::kFloat32;
template <>
inline constexpr DType kDTypeOf<double> = DType::kFloat64;
template <>
inline constexpr DType kDTypeOf<int8_t> = DType::kInt8;
template <>
inline constexpr DType kDTypeOf<int16_t> = DType::kInt16;
template <>
inline constexpr DType kDTypeOf<int32_t> = DType::kInt32;
template <>
inline constexpr DType kDTypeOf<int64_t> = DType::kInt64;
template <>
inline constexpr DType kDTypeOf<uint8_t> = DType::kUint8;
template <>
inline constexpr DType kDTypeOf<uint16_t> = DType::kUint16;
template <>
inline constexpr DType kDTypeOf<uint32_t> = DType::kUint32;
template <>
inline constexpr DType kDTypeOf<uint64_t> = DType::kUint64;
template <>
inline constexpr DType kDTypeOf<bool> = DType::kBool;
template <>
inline constexpr DType kDTypeOf<std::string> = DType::kString;

}  // namespace berth
