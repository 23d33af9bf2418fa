#include <algorithm>
#include <array>
#include <limits>

#include "absl/container/flat_hash_map.h"
#include "core/compile/passes/passes.h"
#include "core/compile/passes/rewriting.h"
#include "core/program/lifetimes.h"

namespace berth {
namespace {

struct Range {
  int64_t first = std::numeric_limits<int64_t>::max();
  int64_t last = -1;
};

// Ranges of the rows and of the columns of a dense matrix.
using Rectangle = std::array<Range, 2>;

// A rectangle around the elements that a view takes from a dense matrix of this shape.
Rectangle Bounds(const View& view, const Shape& matrix) {
  const int64_t width = matrix[1];
  Range offsets{view.offset, view.offset};
  Range columns{view.offset % width, view.offset % width};
  for (int axis = 0; axis < view.layout.rank(); ++axis) {
    const int64_t reach = (view.layout.shape[axis] - 1) * view.layout.strides[axis];
    (reach < 0 ? offsets.first : offsets.last) += reach;
    if (view.layout.strides[axis] % width != 0) (reach < 0 ? columns.first : columns.last) += reach;
  }
  if (columns.first < 0 || columns.last >= width) columns = {0, width - 1};
  return {Range{offsets.first / width, offsets.last / width}, columns};
}

void Restrict(View& matrix, int axis, Range range) {
  matrix.offset += range.first * matrix.layout.strides[axis];
  matrix.layout.shape[axis] = range.last - range.first + 1;
}

}  // namespace

void NarrowProducts(Program& program) {
  struct Product {
    Instruction* instruction;
    Rectangle read = {};
  };
  const Lifetimes lifetimes(program);
  absl::flat_hash_map<BufferId, Product> products;
  for (Instruction& instruction : program.instructions) {
    for (const View& input : instruction.inputs) {
      const auto found = products.find(input.buffer);
      if (found == products.end() || input.layout.elements() == 0) continue;
      Product& product = found->second;
      const View& whole = product.instruction->outputs[0];
      const Rectangle bounds = Bounds(KeepsType(input, whole) ? input : whole, whole.layout.shape);
      for (int axis = 0; axis < 2; ++axis) {
        product.read[axis] = {std::min(product.read[axis].first, bounds[axis].first),
                              std::max(product.read[axis].last, bounds[axis].last)};
      }
    }
    if (instruction.Launches<MatMul>() == nullptr) continue;
    const View& result = instruction.outputs[0];
    if (program.buffers[result.buffer].kind == BufferSpec::Kind::kTemporary &&
        lifetimes[result.buffer].writes.size() == 1 && result.layout.rank() == 2 &&
        program.IsWhole(result)) {
      products.emplace(result.buffer, Product{&instruction});
    }
  }
  for (const auto& [buffer, product] : products) {
    // Rows come from the first factor, and columns from the second.
    for (int axis = 0; axis < 2 && product.read[axis].last >= 0; ++axis) {
      Restrict(product.instruction->inputs[axis], axis, product.read[axis]);
      Restrict(product.instruction->outputs[0], axis, product.read[axis]);
    }
  }
}

}  // namespace berth
