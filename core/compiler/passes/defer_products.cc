#include <algorithm>
#include <map>

#include "core/compiler/dataflow.h"
#include "core/compiler/passes/passes.h"
#include "core/compiler/passes/rewriting.h"

namespace berth {
namespace {

constexpr int64_t kWantedDepth = 128;
constexpr int64_t kMostTurns = 16;
static_assert(kMostTurns + 2 <= kMaxMapOperands);

// A smaller total stays in cache between iterations anyway.
constexpr int64_t kLeastTotalElements = 1 << 16;

using Code = std::vector<Operation>;

// One product of a loop. The loop comes to carry a stash for each factor, and a count on the host
// of the iterations that they hold. A branch for each count gives every update and product a fixed
// shape and place.
class Deferral {
 public:
  Deferral(Module& module, Operation product)
      : module_(module),
        product_(std::move(product)),
        depth_(DepthOf(product_)),
        turns_(std::min(kWantedDepth / depth_, kMostTurns)) {}

  // Makes the loop carry them.
  void Begin(Operation& loop) {
    const Layout& total = product_.results[0].layout;
    const std::array<Layout, 3> layouts = {
        Layout::Dense(total.dtype, {turns_ * depth_, total.shape[0]}),
        Layout::Dense(total.dtype, {turns_ * depth_, total.shape[1]}),
        Layout::Dense(DType::kInt32, {})};
    for (size_t i = 0; i < layouts.size(); ++i) {
      const DType dtype = layouts[i].dtype;
      const ValueId zero = module_.AddValue({.dtype = dtype, .constant = HostTensor(dtype, {})});
      loop.operands.push_back({zero, 0, {dtype, layouts[i].shape, Dims(layouts[i].rank(), 0)}});
      arguments_[i] = module_.AddTensor(layouts[i], product_.origin, /*on_host=*/i == kCount);
      loop.results.push_back(arguments_[i]);
    }
  }

  // What takes the product's place.
  Code Stash(Operation& end) {
    Code code;
    Held held = arguments_;
    const std::vector<Access> has = TestAndAdvance(held[kCount], code);
    for (int64_t turn = 0; turn < turns_; ++turn) {
      Operation branch = Branch(has[turn], {held[0], held[1]});
      Operation end_branch{.kind = EndIf{}, .origin = product_.origin};
      const std::vector<Access> stashes = branch.results;
      code.push_back(std::move(branch));
      for (int side = 0; side < 2; ++side) {
        const Access& factor = product_.operands[side];
        code.push_back({SliceUpdate{{turn * depth_, 0}, {1, 1}},
                        {side == 0 ? Transposed(factor) : factor, stashes[side]},
                        {Like(stashes[side])},
                        product_.origin});
        end_branch.operands.push_back(code.back().results[0]);
        end_branch.results.push_back(held[side] = Like(stashes[side]));
      }
      code.push_back(std::move(end_branch));
    }
    MultiplyIf(has.back(), held, turns_, product_.operands[2], product_.results[0], code);
    end.operands.insert(end.operands.end(), held.begin(), held.end());
    return code;
  }

  // Exports them, and adds what is left in the stashes to export number `total`, after the loop.
  void Finish(Operation& exit, Operation& end, size_t total, Code& code) {
    Held held;
    for (size_t i = 0; i < held.size(); ++i) {
      exit.operands.push_back(arguments_[i]);
      end.results.push_back(held[i] = Like(arguments_[i]));
    }
    const Access complete = std::exchange(end.results[total], Like(end.results[total]));
    const std::vector<Access> has = TestAndAdvance(held[kCount], code);
    Access sum = end.results[total];
    for (int64_t turns = 1; turns < turns_; ++turns) {
      const Access next = turns + 1 == turns_ ? complete : Like(sum);
      MultiplyIf(has[turns], held, turns, std::exchange(sum, next), next, code);
    }
  }

 private:
  using Held = std::array<Access, 3>;  // The two stashes, with the inner dimension first.
  static constexpr size_t kCount = 2;

  Access Like(const Access& other) {
    return module_.AddTensor(other.layout, product_.origin, module_.values[other.value].on_host);
  }

  Operation Branch(const Access& condition, const std::vector<Access>& carried) {
    Operation branch{If{}, {condition}, {}, product_.origin};
    for (const Access& initial : carried) {
      branch.operands.push_back(initial);
      branch.results.push_back(Like(initial));
    }
    return branch;
  }

  // Defines `sum` as `total`, plus the product of the first `turns` if the condition holds.
  void MultiplyIf(const Access& condition, const Held& held, int64_t turns, const Access& total,
                  const Access& sum, Code& code) {
    code.push_back(Branch(condition, {total}));
    Operation product = product_;
    product.operands = {held[0], held[1]};
    for (Access& factor : product.operands) factor.layout.shape[0] = turns * depth_;
    product.operands[0] = Transposed(product.operands[0]);
    Accumulate(product, code.back().results[0].value);
    product.results[0] = Like(product.results[0]);
    const Access next = {product.results[0].value, 0, total.layout};
    code.push_back(std::move(product));
    code.push_back({EndIf{}, {next}, {sum}, product_.origin});
  }

  // Gives a flag for each value that the count may have had.
  std::vector<Access> TestAndAdvance(Access& count, Code& code) {
    constexpr DType kType = DType::kInt32;
    Expression formula;
    const auto constant = [&](uint64_t value) {
      return formula.Add({ScalarOp::kConstant, kType, {}, value});
    };
    const int32_t old = formula.Add({ScalarOp::kInput, kType});
    std::vector<Access> flags;
    for (int64_t turn = 0; turn < turns_; ++turn) {
      formula.results.push_back(
          formula.Add({ScalarOp::kEqual, DType::kBool, {old, constant(turn)}}));
      flags.push_back(module_.AddTensor({DType::kBool}, product_.origin, /*on_host=*/true));
    }
    const int32_t next = formula.Add({ScalarOp::kAdd, kType, {old, constant(1)}});
    formula.results.push_back(formula.Add({ScalarOp::kRem, kType, {next, constant(turns_)}}));
    code.push_back({Launch{Map{std::move(formula)}}, {count}, flags, product_.origin});
    code.back().results.push_back(count = Like(count));
    return flags;
  }

  Module& module_;
  const Operation product_;
  const int64_t depth_;
  const int64_t turns_;
  Held arguments_;
};

// If the loop does nothing with the total of the product at `at` but to add to it and export it,
// the number of that export.
std::optional<size_t> ExportOfTotal(const Module& module, const Dataflow& dataflow, int at) {
  const Operation& product = module.operations[at];
  if (!product.HasBase() || !IsThinProduct(product)) return std::nullopt;
  const Access& total = product.operands.back();
  const Dataflow::Facts& sum = dataflow[product.results[0].value];
  const int loop = dataflow.RegionOf(at);
  if (loop < 0 || !module.operations[loop].Is<Loop>() || at < dataflow.ExitOf(loop) ||
      dataflow[total.value].definition != loop || dataflow[total.value].uses != 2 ||
      sum.replaces != total.value || sum.uses != 1 || sum.variable >= 0 || !module.IsWhole(total) ||
      total.layout.elements() < kLeastTotalElements ||
      !module.IsWhole(
          module.operations[dataflow.EndOf(loop)].operands[dataflow[total.value].index])) {
    return std::nullopt;
  }
  const std::vector<Access>& operands = module.operations[dataflow.ExitOf(loop)].operands;
  const auto exported = std::ranges::find(operands, total.value, &Access::value);
  return exported == operands.end() ? std::nullopt : std::optional(exported - operands.begin() - 1);
}

}  // namespace

void DeferProducts(Module& module) {
  if (std::ranges::none_of(module.operations, &Operation::Is<Loop>)) return;
  const Dataflow dataflow(module);
  Replacements replacements;
  std::map<int, Code> after_loops;
  for (int at = 0; at < std::ssize(module.operations); ++at) {
    const std::optional<size_t> total = ExportOfTotal(module, dataflow, at);
    if (!total) continue;
    const int loop = dataflow.RegionOf(at);
    Operation& end = module.operations[dataflow.EndOf(loop)];
    Deferral deferral(module, module.operations[at]);
    deferral.Begin(module.operations[loop]);
    replacements[at] = deferral.Stash(end);
    deferral.Finish(module.operations[dataflow.ExitOf(loop)], end, *total,
                    after_loops[dataflow.EndOf(loop)]);
  }
  for (auto& [end, code] : after_loops) {
    code.insert(code.begin(), module.operations[end]);
    replacements[end] = std::move(code);
  }
  ReplaceOperations(module, std::move(replacements));
}

}  // namespace berth
