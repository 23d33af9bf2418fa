#pragma once

#include <cstdint>
#include <cstring>

#include "core/ir/expression.h"

namespace berth {

// One ScalarOp on one set of types. Each value travels in the low bytes of a word, and arguments
// beyond the op's arity are ignored.
using ScalarFunction = uint64_t (*)(uint64_t, uint64_t, uint64_t);

// The function of a term whose first argument has type `argument` and whose result has type
// `result`. Null for leaves, and for types that the op does not take.
ScalarFunction FindScalarFunction(ScalarOp op, DType argument, DType result);

template <typename T>
uint64_t ToWord(T value) {
  uint64_t word = 0;
  std::memcpy(&word, &value, sizeof(T));
  return word;
}

template <typename T>
T FromWord(uint64_t word) {
  T value;
  std::memcpy(&value, &word, sizeof(T));
  return value;
}

template <>
inline bool FromWord<bool>(uint64_t word) {
  return (word & 0xff) != 0;
}

// The element of 1, 2, 4 or 8 bytes at `address`.
inline uint64_t LoadWord(const void* address, int bytes) {
  const auto load = [address](auto value) -> uint64_t {
    std::memcpy(&value, address, sizeof(value));
    return value;
  };
  if (bytes == 4) return load(uint32_t{});
  if (bytes == 8) return load(uint64_t{});
  return bytes == 1 ? load(uint8_t{}) : load(uint16_t{});
}

inline void StoreWord(uint64_t word, void* address, int bytes) {
  if (bytes == 4) {
    std::memcpy(address, &word, 4);
  } else if (bytes == 8) {
    std::memcpy(address, &word, 8);
  } else if (bytes == 1) {
    std::memcpy(address, &word, 1);
  } else {
    std::memcpy(address, &word, 2);
  }
}

}  // namespace berth
