#include <algorithm>
#include <optional>

#include "core/compiler/dataflow.h"
#include "core/compiler/passes/passes.h"
#include "core/compiler/passes/rewriting.h"

namespace berth {
namespace {

using enum MatMul::Epilogue;

// kBias for a map "x + y", and kBiasRelu for "max(x + y, 0)".
MatMul::Epilogue EpilogueOf(const Operation& operation) {
  if (IsAddition(operation)) return kBias;
  const Map* map = operation.Launches<Map>();
  if (map == nullptr || operation.operands.size() != 2 || operation.results.size() != 1) {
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

// The dense vector that an access repeats in every row.
std::optional<Access> RowOf(Access access) {
  Layout& layout = access.layout;
  if (layout.rank() == 0 || (layout.shape.back() > 1 && layout.strides.back() != 1)) {
    return std::nullopt;
  }
  for (int axis = 0; axis + 1 < layout.rank(); ++axis) {
    if (layout.shape[axis] > 1 && layout.strides[axis] != 0) return std::nullopt;
  }
  layout = Layout::Dense(layout.dtype, {layout.shape.back()});
  return access;
}

}  // namespace

void FuseEpilogues(Module& module) {
  const Dataflow dataflow(module);
  std::vector<bool> removed(module.operations.size());
  for (int at = 0; at < std::ssize(removed); ++at) {
    Operation& map = module.operations[at];
    const MatMul::Epilogue epilogue = EpilogueOf(map);
    if (epilogue == kNone) continue;
    const Access result = map.results[0];
    // A product cannot be written straight into a variable, as the map could.
    if (!module.IsWhole(result) || module.values[result.value].on_host ||
        dataflow[result.value].variable >= 0 ||
        (result.layout.dtype != DType::kFloat32 && result.layout.dtype != DType::kFloat64)) {
      continue;
    }
    for (int side = 0; side < 2; ++side) {
      const Access& sums = map.operands[side];
      const std::optional<Access> bias = RowOf(map.operands[1 - side]);
      if (!bias || !dataflow.IsSoleUse(sums, at) || module.values[sums.value].on_host) continue;
      const int from = dataflow[sums.value].definition;
      Operation& product = module.operations[from];
      if (!IsPlainProduct(product) ||
          product.results[0].layout.shape.back() != sums.layout.shape.back()) {
        continue;
      }
      product.Launches<MatMul>()->epilogue = epilogue;
      product.operands.push_back(*bias);
      product.results[0].value = result.value;
      map = std::move(product);
      removed[from] = true;
      break;
    }
  }
  RemoveOperations(module, removed);
}

}  // namespace berth
