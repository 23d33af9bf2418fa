// What several passes do to a module.
#pragma once

#include <vector>

#include "absl/container/flat_hash_map.h"
#include "core/ir/module.h"

namespace berth {

// The formula of a Map or a Reduce, else null.
Expression* ExpressionOf(Operation& operation);

// `consumer` with `producer`, a map of the same shape, computed inside it. The results of both are
// kept, the producer's first.
Operation Splice(const Operation& producer, Operation consumer);

// Merges equal operands and equal terms of a Map or Reduce, and drops those that no result needs.
void TidyExpression(Operation& operation);

// Removes a result of a Map. Its terms stay until TidyExpression.
void RemoveResult(Operation& map, size_t result);

// Removes the operations whose flag is set.
void RemoveOperations(Module& module, const std::vector<bool>& removed);

// What takes the place of the operation at each of some positions.
using Replacements = absl::flat_hash_map<int, std::vector<Operation>>;
void ReplaceOperations(Module& module, Replacements replacements);

// Whether the operation is a Map that adds its two operands and does nothing else.
bool IsAddition(const Operation& operation);

// Whether it is a product with neither a base nor an epilogue.
bool IsPlainProduct(const Operation& operation);

// Whether it is a product of two matrices that are much smaller than its result, as the gradient of
// a weight is for one small batch. Its time goes to reading and writing the result.
bool IsThinProduct(const Operation& operation);

// The inner dimension of a product.
inline int64_t DepthOf(const Operation& product) { return product.operands[0].layout.shape.back(); }

// The matrix with its two axes swapped.
Access Transposed(Access matrix);

// Makes a product add to `total`, which is dense and has as many elements as its result.
void Accumulate(Operation& product, ValueId total);

}  // namespace berth
