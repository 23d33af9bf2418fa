#include <algorithm>
#include <optional>

#include "core/compile/passes/passes.h"
#include "core/compile/passes/rewriting.h"
#include "core/program/lifetimes.h"

namespace berth {
namespace {

using enum MatMul::Epilogue;

// kBias for a map "x + y", and kBiasRelu for "max(x + y, 0)".
MatMul::Epilogue EpilogueOf(const Instruction& instruction) {
  if (IsAddition(instruction)) return kBias;
  const Map* map = instruction.Launches<Map>();
  if (map == nullptr || instruction.inputs.size() != 2 || instruction.outputs.size() != 1) {
    return kNone;
  }
  const std::vector<Term>& terms = map->expression.terms;
  const Term& result = terms[map->expression.results[0]];
  if (result.op != ScalarOp::kMax) return kNone;
  const Term& sum = terms[result.arguments[0]];
  const Term& floor = terms[result.arguments[1]];
  const auto is_input = [&](int i) { return terms[sum.arguments[i]].op == ScalarOp::kInput; };
  const bool matches = sum.op == ScalarOp::kAdd && is_input(0) && is_input(1) &&
                       floor.op == ScalarOp::kConstant && floor.immediate == 0;
  return matches ? kBiasRelu : kNone;
}

// The dense vector that a view repeats in every row.
std::optional<View> RowOf(View view) {
  Layout& layout = view.layout;
  if (layout.rank() == 0 || (layout.shape.back() > 1 && layout.strides.back() != 1)) {
    return std::nullopt;
  }
  for (int axis = 0; axis + 1 < layout.rank(); ++axis) {
    if (layout.shape[axis] > 1 && layout.strides[axis] != 0) return std::nullopt;
  }
  layout = Layout::Dense(layout.dtype, {layout.shape.back()});
  return view;
}

// The product that made input `side` of the map at `at`, if it can run there in the map's place.
const Instruction* ProductBefore(const Program& program, const Lifetimes& lifetimes, int at,
                                 int side) {
  const Instruction& map = program.instructions[at];
  const View& sums = map.inputs[side];
  const Lifetimes::Uses& uses = lifetimes[sums.buffer];
  if (uses.first < 0 || uses.reads != 1 || uses.writes.size() != 1 || !program.IsWhole(sums) ||
      lifetimes.RegionOf(uses.first) != lifetimes.RegionOf(at)) {
    return nullptr;
  }
  const Instruction& product = program.instructions[uses.first];
  const MatMul* matmul = product.Launches<MatMul>();
  if (matmul == nullptr || matmul->accumulate || matmul->epilogue != kNone ||
      !KeepsType(sums, product.outputs[0]) || program.RunsOnHost(product) ||
      !program.IsWhole(product.outputs[0]) ||
      product.outputs[0].layout.shape.back() != sums.layout.shape.back()) {
    return nullptr;
  }
  const auto changes = [&](const View& factor) {
    return lifetimes.MayChange(factor.buffer, uses.first, at);
  };
  return std::ranges::any_of(product.inputs, changes) ? nullptr : &product;
}

// Unlike a map, a product writes its output even after a fault, so that cannot be a variable.
bool CanTakeProduct(const Program& program, const View& output) {
  const BufferSpec& buffer = program.buffers[output.buffer];
  return IsTemporary(buffer) && !buffer.on_host && output.layout.IsDense() &&
         (output.layout.dtype == DType::kFloat32 || output.layout.dtype == DType::kFloat64);
}

}  // namespace

void FuseEpilogues(Program& program) {
  const Lifetimes lifetimes(program);
  std::vector<bool> removed(program.instructions.size());
  for (int at = 0; at < std::ssize(program.instructions); ++at) {
    Instruction& map = program.instructions[at];
    const MatMul::Epilogue epilogue = EpilogueOf(map);
    if (epilogue == kNone || !CanTakeProduct(program, map.outputs[0])) continue;
    for (int side = 0; side < 2; ++side) {
      const std::optional<View> bias = RowOf(map.inputs[1 - side]);
      if (!bias || bias->buffer == map.outputs[0].buffer) continue;
      const Instruction* product = ProductBefore(program, lifetimes, at, side);
      if (product == nullptr) continue;
      removed[lifetimes[map.inputs[side].buffer].first] = true;
      Instruction fused = *product;
      fused.Launches<MatMul>()->epilogue = epilogue;
      fused.inputs.push_back(*bias);
      fused.outputs[0].buffer = map.outputs[0].buffer;
      fused.outputs[0].offset = map.outputs[0].offset;
      map = std::move(fused);
      break;
    }
  }
  RemoveInstructions(program, removed);
}

}  // namespace berth
