#include <algorithm>
#include <utility>

#include "core/compile/passes/factor_stash.h"
#include "core/compile/passes/passes.h"
#include "core/compile/passes/rewriting.h"
#include "core/program/lifetimes.h"

namespace berth {
namespace {

// A product this deep is bound by arithmetic, so a deeper stash would only take memory.
constexpr int64_t kEnoughDepth = 256;

using Positions = std::vector<int>;

// The positions of the products in each tree of additions whose parts nothing else reads.
std::vector<Positions> FindSums(const Program& program) {
  const Lifetimes lifetimes(program);
  std::vector<Positions> sums(program.instructions.size());  // By the position of their root.
  for (int at = 0; at < std::ssize(program.instructions); ++at) {
    const Instruction& instruction = program.instructions[at];
    const MatMul* const product = instruction.Launches<MatMul>();
    if (product != nullptr && !product->accumulate && program.IsWhole(instruction.outputs[0])) {
      sums[at] = {at};
    }
    if (!IsAddition(instruction) || !program.IsWhole(instruction.outputs[0])) continue;
    for (const View& addend : instruction.inputs) {
      const Lifetimes::Uses& uses = lifetimes[addend.buffer];
      if (program.buffers[addend.buffer].kind != BufferSpec::Kind::kTemporary || uses.reads != 1 ||
          uses.writes.size() != 1 || !program.IsWhole(addend) ||
          lifetimes.RegionOf(uses.writes[0]) != lifetimes.RegionOf(at) ||
          !KeepsType(addend, program.instructions[uses.writes[0]].outputs[0])) {
        continue;
      }
      Positions part = std::exchange(sums[uses.writes[0]], {});
      if (part.size() > sums[at].size()) std::swap(part, sums[at]);
      sums[at].insert(sums[at].end(), part.begin(), part.end());
    }
  }
  std::erase_if(sums, [](const Positions& products) { return products.size() < 2; });
  return sums;
}

// The last product of a sum comes to hold all of them, and the buffers of the others vanish.
class Rewriter {
 public:
  explicit Rewriter(Program& program) : program_(program), vanished_(program.buffers.size()) {}

  void Merge(Positions products) {
    std::ranges::sort(products);
    const View total = At(products.back()).outputs[0];
    std::erase_if(products, [&](int at) { return At(at).outputs[0].layout != total.layout; });
    for (const int at : products) {
      vanished_[std::exchange(At(at).outputs[0], total).buffer] = at != products.back();
    }
    for (absl::Span<const int> rest = products; !rest.empty();) {
      const size_t count = CountThin(rest);
      At(rest[count - 1]).Launches<MatMul>()->accumulate = rest.size() < products.size();
      if (count > 1) Join(rest.first(count));
      rest.remove_prefix(count);
    }
  }

  void Finish() {
    for (int at = 0; at < std::ssize(program_.instructions); ++at) {
      if (IsAddition(At(at)) && !DropVanishedAddends(At(at))) replacements_[at] = {};
    }
    ReplaceInstructions(program_, std::move(replacements_));
  }

 private:
  Instruction& At(int position) { return program_.instructions[position]; }

  // How many of the first products to do as one.
  size_t CountThin(absl::Span<const int> products) {
    size_t count = 0;
    for (int64_t depth = 0;
         count < products.size() && depth < kEnoughDepth && IsThinProduct(At(products[count]));) {
      depth += DepthOf(At(products[count++]));
    }
    return std::max<size_t>(count, 1);
  }

  void Join(absl::Span<const int> products) {
    int64_t depth = 0;
    for (const int at : products) depth += DepthOf(At(at));
    const FactorStash stash(program_, At(products.back()), depth);
    int64_t start = 0;
    for (const int at : products) {
      stash.Save(At(at), start, replacements_[at]);
      start += DepthOf(At(at));
    }
    replacements_[products.back()].push_back(stash.Multiply(At(products.back()), depth));
  }

  // Returns false if nothing is left of the addition.
  bool DropVanishedAddends(Instruction& addition) {
    std::erase_if(addition.inputs, [&](const View& addend) { return vanished_[addend.buffer]; });
    if (addition.inputs.size() == 1) {
      *ExpressionOf(addition) = Expression::Identity(addition.inputs[0].layout.dtype);
    }
    if (addition.inputs.empty()) vanished_[addition.outputs[0].buffer] = true;
    return !addition.inputs.empty();
  }

  Program& program_;
  std::vector<bool> vanished_;
  Replacements replacements_;
};

}  // namespace

void SumProducts(Program& program) {
  std::vector<Positions> sums = FindSums(program);
  if (sums.empty()) return;
  Rewriter rewriter(program);
  for (Positions& products : sums) rewriter.Merge(std::move(products));
  rewriter.Finish();
}

}  // namespace berth
