#pragma once

#include <cstdint>

#include "absl/container/inlined_vector.h"
#include "core/ir/expression.h"
#include "core/ir/reference/scalar_function.h"

namespace berth {

// A Map of one element, made ready to run on the host in a few nanoseconds: for loop counters and
// predicates. Thread-safe.
class ScalarProgram {
 public:
  // The Map's last input must be one that the expression reads.
  explicit ScalarProgram(const Expression& expression);

  // For a Map with `input_count` inputs, whether or not it reads them.
  ScalarProgram(const Expression& expression, int input_count);

  // `operands` holds the address of each input, then of each output. All inputs are read before
  // any output is written. `index` is the value of ScalarOp::kIndex.
  void Run(void* const* operands, int64_t index = 0) const;

 private:
  // Moves an element between an operand and the value of a term.
  struct Transfer {
    int32_t term;
    int16_t operand;
    int16_t bytes;
  };
  struct Constant {
    int32_t term;
    bool is_index;
    uint64_t word;
  };
  struct Call {
    ScalarFunction function;
    int32_t term;
    std::array<int32_t, 3> arguments;
  };

  int32_t term_count_;
  absl::InlinedVector<Transfer, 4> loads_;
  absl::InlinedVector<Constant, 2> constants_;
  absl::InlinedVector<Call, 4> calls_;
  absl::InlinedVector<Transfer, 2> stores_;
};

}  // namespace berth
