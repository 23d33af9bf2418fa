#pragma once

#include <array>
#include <cstdint>

#include "core/ir/expression.h"
#include "core/ir/reference/scalar_function.h"

namespace berth::cpu {

inline constexpr int kMaxVectorBytes = 64;

// Where the values of one term lie for a tile: `offset` bytes past one of a list of addresses.
struct Place {
  uint16_t offset = 0;
  uint8_t base = 0;

  // ANDed with an element's index. It is 0 for a value that is the same everywhere, of which the
  // place holds only kMaxVectorBytes.
  int8_t index_mask = -1;

  template <typename T>
  T* In(const uintptr_t* bases) const {
    return reinterpret_cast<T*>(bases[base] + offset);
  }
};

// One term of an expression, applied to a run of elements. Its result may lie exactly where an
// argument of the same size does.
struct Step {
  using Function = void (*)(const Step& step, const uintptr_t* bases, int64_t count);

  Function function = nullptr;
  Place result;
  std::array<Place, 3> arguments;

  // The same op on single elements, for whatever vector code does not cover.
  ScalarFunction formula = nullptr;
  uint8_t argument_bytes = 0;
  uint8_t result_bytes = 0;
};

// Vector code for an op whose first argument (second, for kSelect) has type `argument`, or null.
// The first has the ops that take about one instruction, and the second has the others.
Step::Function FindArithmeticStep(ScalarOp op, DType argument, DType result);
Step::Function FindTranscendentalStep(ScalarOp op, DType argument);

// Vector code for outer(inner(x, y), z), or for outer(z, inner(x, y)) if `inner_is_second`, or
// null. Each op rounds as it does by itself.
Step::Function FindPairStep(ScalarOp inner, ScalarOp outer, bool inner_is_second, DType dtype);

}  // namespace berth::cpu
