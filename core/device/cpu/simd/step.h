#pragma once

#include <array>
#include <cstdint>
#include <vector>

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

// One thing that a chain does to its running float32 value. A comparison makes that a mask, whose
// bits are all set or all clear.
struct Link {
  enum class Op : uint8_t {
    kLoad,
    kStore,
    kPrefetch,  // Asks for what lies a little further on in the operand.
    kAdd,
    kSub,
    kSubFrom,
    kMul,
    kDiv,
    kDivInto,
    kMin,
    kMax,
    kLess,
    kGreater,
    kLessEqual,
    kGreaterEqual,
    kEqual,
    kAnd,
    kSquare,
    kNeg,
    kAbs,
    kSqrt,
    kOneIfSet,
    kSelect,
  };
  Op op = Op::kLoad;
  Place operand = {};
  Place otherwise = {};  // What kSelect gives where the mask is clear.
};

// One term of an expression, or a chain of them, applied to a run of elements. Its result may lie
// exactly where an argument of the same size does.
struct Step {
  using Function = void (*)(const Step& step, const uintptr_t* bases, int64_t count);

  Function function = nullptr;
  Place result;
  std::array<Place, 3> arguments;

  // The same op on single elements, for whatever vector code does not cover.
  ScalarFunction formula = nullptr;
  uint8_t argument_bytes = 0;
  uint8_t result_bytes = 0;

  std::vector<Link> links = {};  // Of a chain, which uses nothing above but its function.
};

// Vector code for an op whose first argument (second, for kSelect) has type `argument`, or null.
// The first has the ops that take about one instruction, and the second has the others.
Step::Function FindArithmeticStep(ScalarOp op, DType argument, DType result);
Step::Function FindTranscendentalStep(ScalarOp op, DType argument);

// Runs the links of a step. Each rounds as its op does by itself.
Step::Function FindChainStep();

}  // namespace berth::cpu
