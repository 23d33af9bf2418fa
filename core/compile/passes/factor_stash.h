#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "core/program/program.h"

namespace berth {

// Whether the instruction is a product of two matrices that are much smaller than its result, as
// the gradient of a weight is for one small batch. Its time goes to reading and writing the result.
bool IsThinProduct(const Instruction& instruction);

// The inner dimension of a product.
inline int64_t DepthOf(const Instruction& product) { return product.inputs[0].layout.shape.back(); }

// Two buffers in which the factors of thin products are laid end to end along the inner dimension,
// so that one product of them is the sum of all.
class FactorStash {
 public:
  // For products of the same rows and columns as `product`, of `depth` in all.
  FactorStash(Program& program, const Instruction& product, int64_t depth);

  // Appends copies of the product's factors to the place from `start` on.
  void Save(const Instruction& product, int64_t start, std::vector<Instruction>& code) const;

  // `product` with the first `depth` of the stash as its factors.
  Instruction Multiply(Instruction product, int64_t depth) const;

  const std::array<View, 2>& factors() const { return factors_; }

 private:
  View Part(int factor, int64_t start, int64_t depth) const;

  std::array<View, 2> factors_;
};

}  // namespace berth
