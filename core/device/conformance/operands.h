#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "core/ir/expression.h"
#include "core/tensor/layout.h"

// Pieces from which the cases make layouts, contents and expressions.
namespace berth::conformance {

inline constexpr DType kFloatTypes[] = {DType::kFloat32, DType::kFloat64, DType::kFloat16,
                                        DType::kBfloat16};
inline constexpr DType kWideFloatTypes[] = {DType::kFloat32, DType::kFloat64};
inline constexpr DType kNumericComputeTypes[] = {DType::kFloat32, DType::kFloat64, DType::kInt32,
                                                 DType::kInt64, DType::kUint64};
inline constexpr DType kIndexTypes[] = {DType::kInt32, DType::kInt64};
inline constexpr DType kOneTypeOfEachSize[] = {DType::kUint8, DType::kFloat16, DType::kFloat32,
                                               DType::kInt64};

// `value`, which has type `from` and lies in the low bytes of a word, cast to `to`.
uint64_t CastWord(uint64_t value, DType from, DType to);

// The element that lies `index` elements above the lowest address of an operand. Each operand of a
// trial has its own seed.
using Fill = std::function<uint64_t(DType dtype, uint64_t seed, int64_t index)>;

// Pseudo-random values in [low, high).
Fill Reals(double low, double high);

// Pseudo-random whole numbers in [low, high], whose sums are exact.
Fill Integers(int64_t low, int64_t high);

// These values over and over.
Fill Cycle(std::vector<double> values);

// Zeros, limits, infinities, NaN and other values at which formulas go wrong. None is subnormal in
// float32 or float64, for a device may flush those. They repeat after kEdgeCount.
inline constexpr int64_t kEdgeCount = 47;
Fill Edges();

inline Layout Dense(DType dtype, const Shape& shape) { return Layout::Dense(dtype, shape); }

// A dense array whose axes lie in memory in the given order, outermost first.
Layout Permuted(DType dtype, const Shape& shape, const Dims& order);

class ExpressionBuilder {
 public:
  int32_t Input(DType dtype) { return expression_.Add({ScalarOp::kInput, dtype, {}, inputs_++}); }
  int32_t Index() { return expression_.Add({ScalarOp::kIndex, DType::kInt64}); }
  int32_t Constant(DType dtype, double value);
  int32_t Cast(int32_t x, DType dtype) { return expression_.Add({ScalarOp::kCast, dtype, {x}}); }
  int32_t Apply(ScalarOp op, int32_t x, int32_t y = 0, int32_t z = 0);
  void Output(int32_t term) { expression_.results.push_back(term); }

  const Expression& expression() const { return expression_; }

 private:
  Expression expression_;
  uint64_t inputs_ = 0;
};

}  // namespace berth::conformance
