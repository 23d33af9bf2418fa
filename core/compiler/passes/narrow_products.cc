#include <algorithm>
#include <array>
#include <limits>

#include "absl/container/flat_hash_map.h"
#include "core/compiler/passes/passes.h"
#include "core/compiler/passes/rewriting.h"

namespace berth {
namespace {

struct Interval {
  int64_t first = std::numeric_limits<int64_t>::max();
  int64_t last = -1;
};

// Ranges of the rows and of the columns of a dense matrix.
using Rectangle = std::array<Interval, 2>;

// A rectangle around the elements that an access takes from a dense matrix of this shape.
Rectangle Bounds(const Access& access, const Shape& matrix) {
  const int64_t width = matrix[1];
  Interval offsets{access.offset, access.offset};
  Interval columns{access.offset % width, access.offset % width};
  for (int axis = 0; axis < access.layout.rank(); ++axis) {
    const int64_t reach = (access.layout.shape[axis] - 1) * access.layout.strides[axis];
    (reach < 0 ? offsets.first : offsets.last) += reach;
    if (access.layout.strides[axis] % width != 0)
      (reach < 0 ? columns.first : columns.last) += reach;
  }
  if (columns.first < 0 || columns.last >= width) columns = {0, width - 1};
  return {Interval{offsets.first / width, offsets.last / width}, columns};
}

void KeepOnly(Access& matrix, int axis, Interval kept) {
  matrix.offset += kept.first * matrix.layout.strides[axis];
  matrix.layout.shape[axis] = kept.last - kept.first + 1;
}

// An access of a matrix of `width` columns, for when only `kept` is left of it.
void Relocate(Access& access, int64_t width, const Rectangle& kept) {
  const int64_t narrow = kept[1].last - kept[1].first + 1;
  access.offset =
      (access.offset / width - kept[0].first) * narrow + access.offset % width - kept[1].first;
  for (int64_t& stride : access.layout.strides) {
    if (stride % width == 0) stride = stride / width * narrow;
  }
}

// Whether Relocate would leave the access as dense as it is, which some operations need.
bool StaysDense(Access access, int64_t width, const Rectangle& kept) {
  if (!access.layout.IsDense()) return true;
  Relocate(access, width, kept);
  return access.layout.IsDense();
}

struct ReadProduct {
  Operation* product;
  std::vector<Access*> readers = {};
  Rectangle read = {};
};

void Narrow(Module& module, const ReadProduct& entry) {
  Access& result = entry.product->results[0];
  const int64_t width = result.layout.shape[1];
  const auto stays_dense = [&](Access* each) { return StaysDense(*each, width, entry.read); };
  if (entry.readers.empty() || !std::ranges::all_of(entry.readers, stays_dense)) return;
  for (Access* reader : entry.readers) Relocate(*reader, width, entry.read);
  // Rows come from the first factor, and columns from the second.
  for (int axis = 0; axis < 2; ++axis) {
    KeepOnly(entry.product->operands[axis], axis, entry.read[axis]);
    result.layout.shape[axis] = entry.product->operands[axis].layout.shape[axis];
  }
  if (result.layout.elements() == NumElements(module.values[result.value].shape)) return;
  module.values[result.value].shape = result.layout.shape;
  result = module.Whole(result.value);
}

}  // namespace

void NarrowProducts(Module& module) {
  absl::flat_hash_map<ValueId, ReadProduct> products;
  for (Operation& operation : module.operations) {
    for (Access& operand : operation.operands) {
      const auto found = products.find(operand.value);
      if (found == products.end() || operand.layout.elements() == 0) continue;
      ReadProduct& entry = found->second;
      entry.readers.push_back(&operand);
      const Rectangle bounds = Bounds(operand, entry.product->results[0].layout.shape);
      for (int axis = 0; axis < 2; ++axis) {
        entry.read[axis] = {std::min(entry.read[axis].first, bounds[axis].first),
                            std::max(entry.read[axis].last, bounds[axis].last)};
      }
    }
    if (IsPlainProduct(operation) && operation.results[0].layout.rank() == 2) {
      products.emplace(operation.results[0].value, ReadProduct{&operation});
    }
  }
  for (const auto& [value, entry] : products) Narrow(module, entry);
}

}  // namespace berth
