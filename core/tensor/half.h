#pragma once

// The two 16-bit float types. This file includes nothing, so that generated CUDA kernels can
// embed it.

#ifdef __CUDACC__
#define BERTH_HOST_DEVICE __host__ __device__
#else
#define BERTH_HOST_DEVICE
#endif

namespace berth {

// The value of type To with the bits of `from`, which has the same size.
template <typename To, typename From>
BERTH_HOST_DEVICE inline To BitCast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
#ifdef __CUDACC__
  memcpy(&to, &from, sizeof(To));
#else
  __builtin_memcpy(&to, &from, sizeof(To));
#endif
  return to;
}

// IEEE binary16. Conversion from float rounds to nearest, ties to even.
struct Float16 {
  unsigned short bits;

  Float16() = default;

  BERTH_HOST_DEVICE explicit Float16(float value) {
#ifdef __CUDA_ARCH__
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
#else
    const unsigned sign = (BitCast<unsigned>(value) >> 16) & 0x8000U;
    const unsigned magnitude = BitCast<unsigned>(value) & 0x7fffffffU;
    unsigned result = 0;
    if (magnitude >= 0x47800000U) {  // 65536 and above, infinity, NaN
      result = magnitude > 0x7f800000U ? 0x7e00U : 0x7c00U;
    } else if (magnitude < 0x38800000U) {
      // Adding 0.5 leaves a subnormal's bits at the bottom of the mantissa, already rounded.
      result = BitCast<unsigned>(BitCast<float>(magnitude) + 0.5F) - 0x3f000000U;
    } else {
      result = (magnitude - 0x38000000U + 0xfffU + ((magnitude >> 13) & 1U)) >> 13;
    }
    bits = static_cast<unsigned short>(sign | result);
#endif
  }

  BERTH_HOST_DEVICE explicit operator float() const {
#ifdef __CUDA_ARCH__
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
#else
    const unsigned sign = (bits & 0x8000U) << 16;
    const unsigned magnitude = bits & 0x7fffU;
    if (magnitude >= 0x7c00U) return BitCast<float>(sign | 0x7f800000U | (magnitude << 13));
    if (magnitude >= 0x400U) return BitCast<float>(sign | ((magnitude << 13) + 0x38000000U));
    return BitCast<float>(sign | BitCast<unsigned>(static_cast<float>(magnitude) / 16777216.0F));
#endif
  }
};

// The upper half of a float32. Conversion from float rounds to nearest, ties to even.
struct Bfloat16 {
  unsigned short bits;

  Bfloat16() = default;

  BERTH_HOST_DEVICE explicit Bfloat16(float value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
#else
    const auto word = BitCast<unsigned>(value);
    const unsigned rounded = (word & 0x7fffffffU) > 0x7f800000U
                                 ? word | 0x400000U
                                 : word + 0x7fffU + ((word >> 16) & 1U);
    bits = static_cast<unsigned short>(rounded >> 16);
#endif
  }

  BERTH_HOST_DEVICE explicit operator float() const {
    return BitCast<float>(static_cast<unsigned>(bits) << 16);
  }
};

}  // namespace berth
