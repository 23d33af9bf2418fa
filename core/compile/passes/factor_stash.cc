#include "core/compile/passes/factor_stash.h"

#include <utility>

namespace berth {
namespace {

constexpr int64_t kMostThinDepth = 32;

// The axis of factor 0 or 1 along which products sum.
int InnerAxis(int factor) { return 1 - factor; }

}  // namespace

bool IsThinProduct(const Instruction& instruction) {
  if (instruction.Launches<MatMul>() == nullptr) return false;
  const Layout& result = instruction.outputs[0].layout;
  const int64_t factors =
      instruction.inputs[0].layout.elements() + instruction.inputs[1].layout.elements();
  return result.rank() == 2 && DepthOf(instruction) <= kMostThinDepth &&
         4 * factors <= result.elements();
}

FactorStash::FactorStash(Program& program, const Instruction& product, int64_t depth) {
  const Layout& result = product.outputs[0].layout;
  for (int factor = 0; factor < 2; ++factor) {
    factors_[factor] = program.Whole(program.AddBuffer(
        {.dtype = result.dtype, .shape = {depth, result.shape[factor]}, .origin = product.origin}));
  }
  Layout& first = factors_[0].layout;
  std::swap(first.shape[0], first.shape[1]);
  std::swap(first.strides[0], first.strides[1]);
}

void FactorStash::Save(const Instruction& product, int64_t start,
                       std::vector<Instruction>& code) const {
  for (int factor = 0; factor < 2; ++factor) {
    const View& source = product.inputs[factor];
    code.push_back({Launch{Map{Expression::Identity(source.layout.dtype)}},
                    {source},
                    {Part(factor, start, DepthOf(product))},
                    product.origin});
  }
}

Instruction FactorStash::Multiply(Instruction product, int64_t depth) const {
  product.inputs = {Part(0, 0, depth), Part(1, 0, depth)};
  return product;
}

View FactorStash::Part(int factor, int64_t start, int64_t depth) const {
  View part = factors_[factor];
  part.offset = start * part.layout.strides[InnerAxis(factor)];
  part.layout.shape[InnerAxis(factor)] = depth;
  return part;
}

}  // namespace berth
