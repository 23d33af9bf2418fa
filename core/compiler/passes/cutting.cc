#include "core/compiler/passes/cutting.h"

#include <algorithm>

#include "core/compiler/passes/rewriting.h"

namespace berth {
namespace {

constexpr int64_t kMostParts = 128;

// A range of each axis. Only `axis` is cut: those before it have one position, and the rest all.
struct Block {
  Dims starts;
  Shape sizes;
  int axis = 0;
};

// The block that has just the row-major positions of one part of a tensor.
std::optional<Block> BlockOf(const Shape& shape, const Cuts& cuts, int part) {
  int64_t stride = NumElements(shape);
  if (!cuts.Fit(stride)) return std::nullopt;
  const auto [first, end] = cuts.RangeOf(part, stride);
  Block block = {Dims(shape.size()), shape};
  for (; block.axis < std::ssize(shape); ++block.axis) {
    const int axis = block.axis;
    stride /= shape[axis];
    block.starts[axis] = first / stride % shape[axis];
    block.sizes[axis] = std::max<int64_t>((end - first) / stride, 1);
    if (stride > end - first) continue;
    const bool fits = first % stride == 0 && end % stride == 0 &&
                      block.starts[axis] + block.sizes[axis] <= shape[axis];
    return fits ? std::optional(block) : std::nullopt;
  }
  return std::nullopt;
}

// Narrows axis `to` of the access as the block does its axis `from`.
void Narrow(Access& access, int to, const Block& block, int from) {
  access.offset += block.starts[from] * access.layout.strides[to];
  access.layout.shape[to] = block.sizes[from];
}

void NarrowFirstAxes(Access& access, const Block& block, int count) {
  for (int axis = 0; axis < count; ++axis) Narrow(access, axis, block, axis);
}

// Keeps kIndex what it was, in a formula over the positions from `first` on.
bool ShiftIndex(Expression& expression, int64_t first) {
  const auto index = std::ranges::find(expression.terms, ScalarOp::kIndex, &Term::op);
  if (index == expression.terms.end()) return true;
  if (expression.terms.size() + 2 > kMaxMapTerms ||
      std::ranges::count(expression.terms, ScalarOp::kIndex, &Term::op) > 1) {
    return false;
  }
  *index = {ScalarOp::kAdd, DType::kInt64, {-2, -1}};
  for (Term& term : expression.terms) {
    for (int k = 0; k < Arity(term.op); ++k) term.arguments[k] += 2;
  }
  for (int32_t& result : expression.results) result += 2;
  expression.terms.insert(expression.terms.begin(),
                          {{ScalarOp::kIndex, DType::kInt64},
                           {ScalarOp::kConstant, DType::kInt64, {}, static_cast<uint64_t>(first)}});
  return true;
}

// For a Map, or a Reduce whose rows stay whole.
std::optional<Share> ShareOfRows(Operation operation, const Cuts& cuts, int part) {
  const Shape shape = operation.operands[0].layout.shape;
  const Reduce* reduce = operation.Launches<Reduce>();
  const int kept = static_cast<int>(shape.size()) - (reduce == nullptr ? 0 : reduce->axes);
  const std::optional<Block> block = BlockOf(shape, cuts, part);
  if (!block || block->axis >= kept ||
      !ShiftIndex(*ExpressionOf(operation), cuts.RangeOf(part, NumElements(shape)).first)) {
    return std::nullopt;
  }
  for (Access& operand : operation.operands) NarrowFirstAxes(operand, *block, kept);
  for (Access& result : operation.results) {
    if (!result.layout.IsDense() || !cuts.Fit(result.layout.elements())) return std::nullopt;
    result.layout.shape.assign(block->sizes.begin(), block->sizes.begin() + kept);
  }
  return Share{std::move(operation)};
}

Share AsTerm(Operation operation, bool is_first) {
  return {std::move(operation), is_first ? Share::Role::kFirstTerm : Share::Role::kNextTerm};
}

// For a sum over the rows, as in the gradient of a bias.
std::optional<Share> ShareOfColumnSums(Operation sum, int lead, const Cuts& cuts, int part) {
  const Reduce& reduce = *sum.Launches<Reduce>();
  const Layout& layout = sum.operands[lead].layout;
  const Dims order = MemoryOrder(layout);
  const int kept = layout.rank() - reduce.axes;
  const std::optional<Block> block = BlockOf(Permuted(layout, order).shape, cuts, part);
  if (!block || reduce.combiner != Combiner::kSum ||
      std::ranges::count(reduce.expression.terms, ScalarOp::kIndex, &Term::op) > 0) {
    return std::nullopt;
  }
  for (int i = 0; i <= block->axis; ++i) {
    if (order[i] < kept && layout.shape[order[i]] > 1) return std::nullopt;
    for (Access& operand : sum.operands) Narrow(operand, static_cast<int>(order[i]), *block, i);
  }
  return AsTerm(std::move(sum), part == 0);
}

// `by_depth` says that the rows which are cut are the inner dimension, and not those of the result.
std::optional<Share> ShareOfProduct(Operation product, bool by_depth, const Cuts& cuts, int part) {
  Access& a = product.operands[0];
  Access& b = product.operands[1];
  Access& c = product.results[0];
  const int rows = c.layout.rank() - 2;
  Shape shape(c.layout.shape.begin(), c.layout.shape.end() - 1);
  if (by_depth) shape.back() = DepthOf(product);
  const std::optional<Block> block = BlockOf(shape, cuts, part);
  if (!block) return std::nullopt;
  NarrowFirstAxes(a, *block, by_depth ? rows : rows + 1);
  NarrowFirstAxes(b, *block, by_depth ? rows + 1 : rows);
  if (by_depth) Narrow(a, rows + 1, *block, rows);
  NarrowFirstAxes(c, *block, by_depth ? rows : rows + 1);
  if (product.HasBase())
    NarrowFirstAxes(product.operands.back(), *block, by_depth ? rows : rows + 1);
  if (!by_depth) return Share{std::move(product)};

  MatMul& matmul = *product.Launches<MatMul>();
  if (matmul.epilogue != MatMul::Epilogue::kNone || IsHalf(c.layout.dtype)) return std::nullopt;
  const bool is_first = block->starts[rows] == 0;
  if (!is_first && std::exchange(matmul.accumulate, false)) product.operands.pop_back();
  return AsTerm(std::move(product), is_first);
}

// Each index finds its row in one part, and zeros in all others.
std::optional<Share> ShareOfGather(Operation gather, const Cuts& cuts, int part) {
  Access& source = gather.operands[0];
  const DType dtype = source.layout.dtype;
  const std::optional<Block> block = BlockOf(source.layout.shape, cuts, part);
  if (!block || block->axis != 1 || source.layout.shape[0] != 1 || gather.operands.size() != 2 ||
      source.layout.shape[1] > INT32_MAX || !IsFloat(dtype) || IsHalf(dtype)) {
    return std::nullopt;
  }
  Narrow(source, 1, *block, 1);
  Share share = AsTerm(std::move(gather), part == 0);
  share.first_index = block->starts[1];
  return share;
}

Access WithMatricesTransposed(Access access) {
  const int rows = access.layout.rank() - 2;
  std::swap(access.layout.shape[rows], access.layout.shape[rows + 1]);
  std::swap(access.layout.strides[rows], access.layout.strides[rows + 1]);
  return access;
}

}  // namespace

Cuts Cuts::Of(const Layout& matrices, int64_t bytes) {
  const int64_t row_bytes = matrices.shape.back() * SizeOf(matrices.dtype);
  const int64_t rows = matrices.elements() / matrices.shape.back();
  const int64_t least = (rows + kMostParts - 1) / kMostParts;
  const int64_t wanted = std::max({bytes / row_bytes, least, int64_t{1}});

  // The outermost axis whose steps are short enough, and how many of those steps make a part.
  int axis = 0;
  int64_t stride = rows / matrices.shape[0];
  while (stride > wanted) stride /= matrices.shape[++axis];
  const int64_t size = matrices.shape[axis];
  int64_t steps = std::min(wanted / stride, size);
  if (axis < matrices.rank() - 2) {
    // Others may see a batch axis as several, such as sequences and heads, so take few.
    steps = std::min((least + stride - 1) / stride, size);
    while (size % steps != 0) ++steps;
  }
  const int64_t pieces = (size + steps - 1) / steps;
  Cuts cuts;
  for (int64_t start = 0; start < rows; start += size * stride) {
    for (int64_t i = 0; i < pieces; ++i) cuts.bounds.push_back(start + size * i / pieces * stride);
  }
  cuts.bounds.push_back(rows);
  return cuts;
}

std::optional<Share> ShareOf(const Module& module, const Operation& operation, int lead,
                             const Cuts& cuts, int part) {
  const bool is_in_order = lead < 0 || module.IsWhole(operation.operands[lead]);
  std::optional<Share> share;
  if (operation.Launches<MatMul>() != nullptr) {
    if (is_in_order && lead < 2) {
      share = ShareOfProduct(operation, /*by_depth=*/lead == 1, cuts, part);
    } else if (lead == 0 && module.IsWhole(WithMatricesTransposed(operation.operands[0]))) {
      share = ShareOfProduct(operation, /*by_depth=*/true, cuts, part);
    }
  } else if (operation.Launches<Gather>() != nullptr) {
    if (is_in_order && lead == 0) share = ShareOfGather(operation, cuts, part);
  } else if (operation.Launches<Map>() != nullptr) {
    if (is_in_order) share = ShareOfRows(operation, cuts, part);
  } else if (operation.Launches<Reduce>() != nullptr) {
    if (is_in_order) share = ShareOfRows(operation, cuts, part);
    if (!share && module.IsPermutation(operation.operands[lead]))
      share = ShareOfColumnSums(operation, lead, cuts, part);
  }
  return share;
}

}  // namespace berth
