#include <algorithm>
#include <utility>

#include "core/compile/passes/factor_stash.h"
#include "core/compile/passes/passes.h"
#include "core/compile/passes/rewriting.h"

namespace berth {
namespace {

constexpr int64_t kWantedDepth = 128;
constexpr int64_t kMostTurns = 16;
static_assert(kMostTurns + 2 <= kMaxMapOperands);

// A smaller total stays in cache between iterations anyway.
constexpr int64_t kLeastTotalElements = 1 << 16;

using Code = std::vector<Instruction>;

bool Accumulates(const Instruction& instruction) {
  return instruction.Launches<MatMul>() != nullptr && instruction.Launches<MatMul>()->accumulate;
}

// One product of a loop. A host register counts the iterations that its stash holds, and a branch
// for each count gives every copy and product a fixed shape and place.
class Deferral {
 public:
  Deferral(Program& program, Instruction product)
      : program_(program),
        product_(std::move(product)),
        depth_(DepthOf(product_)),
        turns_(std::min(kWantedDepth / depth_, kMostTurns)),
        stash_(program, product_, turns_ * depth_),
        count_(AddRegister(DType::kInt32)) {}

  // The stash must last from one iteration to the next, so its life has to begin here.
  void BeforeLoop(Code& code) const {
    for (const View& view : {count_, stash_.factors()[0], stash_.factors()[1]}) {
      const DType dtype = view.layout.dtype;
      code.push_back({Launch{Map{{{{ScalarOp::kConstant, dtype}}, {0}}}},
                      {},
                      {{view.buffer, 0, Layout::Dense(dtype, {})}},
                      product_.origin});
    }
  }

  void InLoop(Code& code) {
    const std::vector<View> has = TestAndAdvanceCount(code);
    for (int64_t held = 0; held < turns_; ++held) {
      code.push_back({If{}, {has[held]}, {}, product_.origin});
      stash_.Save(product_, held * depth_, code);
      if (held + 1 == turns_) code.push_back(stash_.Multiply(product_, turns_ * depth_));
      code.push_back({EndIf{}, {}, {}, product_.origin});
    }
  }

  void AfterLoop(Code& code) {
    const std::vector<View> has = TestAndAdvanceCount(code);
    for (int64_t held = 1; held < turns_; ++held) {
      code.push_back({If{}, {has[held]}, {}, product_.origin});
      code.push_back(stash_.Multiply(product_, held * depth_));
      code.push_back({EndIf{}, {}, {}, product_.origin});
    }
  }

 private:
  View AddRegister(DType dtype) {
    return program_.Whole(
        program_.AddBuffer({.on_host = true, .dtype = dtype, .origin = product_.origin}));
  }

  // Gives a flag for each value that the count may have had.
  std::vector<View> TestAndAdvanceCount(Code& code) {
    constexpr DType kType = DType::kInt32;
    Expression expression;
    const auto constant = [&](uint64_t value) {
      return expression.Add({ScalarOp::kConstant, kType, {}, value});
    };
    const int32_t count = expression.Add({ScalarOp::kInput, kType});
    std::vector<View> flags;
    for (int64_t held = 0; held < turns_; ++held) {
      expression.results.push_back(
          expression.Add({ScalarOp::kEqual, DType::kBool, {count, constant(held)}}));
      flags.push_back(AddRegister(DType::kBool));
    }
    const int32_t next = expression.Add({ScalarOp::kAdd, kType, {count, constant(1)}});
    expression.results.push_back(expression.Add({ScalarOp::kRem, kType, {next, constant(turns_)}}));
    code.push_back({Launch{Map{std::move(expression)}}, {count_}, flags, product_.origin});
    code.back().outputs.push_back(count_);
    return flags;
  }

  Program& program_;
  Instruction product_;
  int64_t depth_;
  int64_t turns_;
  FactorStash stash_;
  View count_;
};

// For each thin product whose total is otherwise untouched in the innermost loop around it: its
// position, and where that loop begins and ends.
struct Site {
  int product;
  int begin;
  int end;
};

std::vector<Site> FindSites(const Program& program) {
  std::vector<Site> sites;
  std::vector<std::pair<int, std::vector<int>>> open;  // Loops, with their candidates.
  std::vector<int> last_other_use(program.buffers.size(), -1);
  for (int at = 0; at < std::ssize(program.instructions); ++at) {
    const Instruction& instruction = program.instructions[at];
    for (const View& input : instruction.inputs) last_other_use[input.buffer] = at;
    if (!Accumulates(instruction)) {
      for (const View& output : instruction.outputs) last_other_use[output.buffer] = at;
    } else if (const View& total = instruction.outputs[0];
               !open.empty() && IsThinProduct(instruction) &&
               IsTemporary(program.buffers[total.buffer]) &&
               total.layout.elements() >= kLeastTotalElements) {
      open.back().second.push_back(at);
    }
    if (instruction.Is<Loop>()) open.push_back({at, {}});
    if (!instruction.Is<EndLoop>()) continue;
    const auto& [begin, candidates] = open.back();
    for (const int product : candidates) {
      if (last_other_use[program.instructions[product].outputs[0].buffer] < begin) {
        sites.push_back({product, begin, at});
      }
    }
    open.pop_back();
  }
  return sites;
}

}  // namespace

void DeferProducts(Program& program) {
  Replacements replacements;
  for (const Site& site : FindSites(program)) {
    replacements.try_emplace(site.begin, Code{program.instructions[site.begin]});
    replacements.try_emplace(site.end, Code{program.instructions[site.end]});
    Deferral deferral(program, program.instructions[site.product]);
    Code& opening = replacements[site.begin];
    opening.pop_back();
    deferral.BeforeLoop(opening);
    opening.push_back(program.instructions[site.begin]);
    deferral.InLoop(replacements[site.product]);
    deferral.AfterLoop(replacements[site.end]);
  }
  ReplaceInstructions(program, std::move(replacements));
}

}  // namespace berth
