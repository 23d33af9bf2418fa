#include <algorithm>

#include "core/compiler/dataflow.h"
#include "core/compiler/passes/passes.h"
#include "core/compiler/passes/rewriting.h"

namespace berth {
namespace {

// A product this deep is bound by arithmetic, so a deeper one would only take memory.
constexpr int64_t kEnoughDepth = 256;

using Positions = std::vector<int>;

// The positions of the products in each tree of additions whose parts nothing else reads.
std::vector<Positions> FindSums(const Module& module) {
  const Dataflow dataflow(module);
  std::vector<Positions> sums(module.operations.size());  // By the position of their root.
  for (int at = 0; at < std::ssize(sums); ++at) {
    const Operation& operation = module.operations[at];
    if (IsPlainProduct(operation)) sums[at] = {at};
    if (!IsAddition(operation) || !module.IsWhole(operation.results[0])) continue;
    for (const Access& addend : operation.operands) {
      if (!dataflow.IsSoleUse(addend, at)) continue;
      Positions part = std::exchange(sums[dataflow[addend.value].definition], {});
      if (part.size() > sums[at].size()) std::swap(part, sums[at]);
      sums[at].insert(sums[at].end(), part.begin(), part.end());
    }
  }
  std::erase_if(sums, [](const Positions& products) { return products.size() < 2; });
  return sums;
}

// The last product of a sum comes to hold all of them, and the others vanish from the additions.
class SumRewriter {
 public:
  explicit SumRewriter(Module& module) : module_(module), vanished_(module.values.size()) {}

  void Merge(Positions products) {
    std::ranges::sort(products);
    const Layout layout = At(products.back()).results[0].layout;
    std::erase_if(products, [&](int at) { return At(at).results[0].layout != layout; });
    for (const int at : products) vanished_[At(at).results[0].value] = at != products.back();
    ValueId total = -1;
    for (absl::Span<const int> rest = products; !rest.empty();) {
      const absl::Span<const int> group = rest.first(CountThin(rest));
      rest.remove_prefix(group.size());
      Operation product = group.size() > 1 ? Join(group) : At(group.back());
      if (total >= 0) Accumulate(product, total);
      total = product.results[0].value;
      replacements_[group.back()].push_back(std::move(product));
    }
  }

  void Finish() {
    for (int at = 0; at < std::ssize(module_.operations); ++at) {
      if (IsAddition(At(at)) && !DropVanishedAddends(At(at))) replacements_[at] = {};
    }
    ReplaceOperations(module_, std::move(replacements_));
  }

 private:
  Operation& At(int position) { return module_.operations[position]; }

  // How many of the first products to do as one.
  size_t CountThin(absl::Span<const int> products) {
    size_t count = 0;
    for (int64_t depth = 0;
         count < products.size() && depth < kEnoughDepth && IsThinProduct(At(products[count]));) {
      depth += DepthOf(At(products[count++]));
    }
    return std::max<size_t>(count, 1);
  }

  // One product of the factors laid end to end along the inner dimension. Each factor is copied
  // where its product was, so that what it is a part of lives no longer than before.
  Operation Join(absl::Span<const int> products) {
    Operation joined = At(products.back());
    for (int side = 0; side < 2; ++side) {
      Operation rows{.kind = Concatenation{0}, .origin = joined.origin};
      int64_t depth = 0;
      for (const int at : products) {
        const Access& factor = At(at).operands[side];
        const Access source = side == 0 ? Transposed(factor) : factor;
        const Access& copy =
            rows.operands.emplace_back(module_.AddTensor(source.layout, At(at).origin));
        replacements_[at].push_back(CopyOperation(source, copy, At(at).origin));
        depth += DepthOf(At(at));
      }
      Layout whole = rows.operands[0].layout;
      whole.shape[0] = depth;
      const Access& result = rows.results.emplace_back(module_.AddTensor(whole, joined.origin));
      joined.operands[side] = side == 0 ? Transposed(result) : result;
      replacements_[products.back()].push_back(std::move(rows));
    }
    return joined;
  }

  // Returns false if nothing is left of the addition.
  bool DropVanishedAddends(Operation& addition) {
    std::erase_if(addition.operands, [&](const Access& addend) { return vanished_[addend.value]; });
    if (addition.operands.size() == 1) {
      *ExpressionOf(addition) = Expression::Identity(addition.operands[0].layout.dtype);
    }
    if (addition.operands.empty()) vanished_[addition.results[0].value] = true;
    return !addition.operands.empty();
  }

  Module& module_;
  std::vector<bool> vanished_;
  Replacements replacements_;
};

}  // namespace

void SumProducts(Module& module) {
  std::vector<Positions> sums = FindSums(module);
  if (sums.empty()) return;
  SumRewriter rewriter(module);
  for (Positions& products : sums) rewriter.Merge(std::move(products));
  rewriter.Finish();
}

}  // namespace berth
