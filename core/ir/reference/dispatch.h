#pragma once

#include <cstdint>

#include "core/ir/kernel_math/scalar_math.h"
#include "core/ir/primitive.h"
#include "core/tensor/dispatch.h"

namespace berth {

// As DispatchDType, for the six types that are their own ComputeType.
template <typename Visitor>
decltype(auto) DispatchComputeType(DType dtype, Visitor&& visit) {
  switch (dtype) {
    case DType::kFloat32:
      return visit(float{});
    case DType::kFloat64:
      return visit(double{});
    case DType::kInt32:
      return visit(int32_t{});
    case DType::kUint64:
      return visit(uint64_t{});
    case DType::kBool:
      return visit(bool{});
    default:
      return visit(int64_t{});
  }
}

// As DispatchDType, for the four float types.
template <typename Visitor>
decltype(auto) DispatchFloatType(DType dtype, Visitor&& visit) {
  if (dtype == DType::kFloat16) return visit(Float16{});
  if (dtype == DType::kBfloat16) return visit(Bfloat16{});
  if (dtype == DType::kFloat64) return visit(double{});
  return visit(float{});
}

// Calls `visit` with the formula of kSum, kProduct, kMin or kMax.
template <typename Visitor>
decltype(auto) DispatchCombiner(Combiner combiner, Visitor&& visit) {
  if (combiner == Combiner::kSum) return visit(scalar::SumCombiner{});
  if (combiner == Combiner::kProduct) return visit(scalar::ProductCombiner{});
  if (combiner == Combiner::kMin) return visit(scalar::MinCombiner{});
  return visit(scalar::MaxCombiner{});
}

// Element `position` of an int32 or int64 array.
inline int64_t IndexAt(const void* indices, DType dtype, int64_t position) {
  return dtype == DType::kInt32 ? static_cast<const int32_t*>(indices)[position]
                                : static_cast<const int64_t*>(indices)[position];
}

}  // namespace berth
