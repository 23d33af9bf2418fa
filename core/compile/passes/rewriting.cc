#include "core/compile/passes/rewriting.h"

#include <algorithm>
#include <iterator>
#include <utility>

namespace berth {

Expression* ExpressionOf(Instruction& instruction) {
  if (Map* map = instruction.Launches<Map>()) return &map->expression;
  Reduce* reduce = instruction.Launches<Reduce>();
  return reduce == nullptr ? nullptr : &reduce->expression;
}

void TidyExpression(Instruction& instruction) {
  Expression& expression = *ExpressionOf(instruction);
  const std::vector<Term> terms = std::exchange(expression.terms, {});
  const Instruction::Views inputs = std::exchange(instruction.inputs, {});

  constexpr int32_t kUnused = -1;
  std::vector<int32_t> positions(terms.size(), kUnused);
  for (const int32_t result : expression.results) positions[result] = 0;
  for (size_t i = terms.size(); i-- > 0;) {
    if (positions[i] == kUnused) continue;
    for (int k = 0; k < Arity(terms[i].op); ++k) positions[terms[i].arguments[k]] = 0;
  }

  expression.terms.reserve(terms.size());
  instruction.inputs.reserve(inputs.size());
  for (size_t i = 0; i < terms.size(); ++i) {
    if (positions[i] == kUnused) continue;
    Term term = terms[i];
    for (int k = 0; k < Arity(term.op); ++k) term.arguments[k] = positions[term.arguments[k]];
    if (term.op == ScalarOp::kInput) {
      const View& input = inputs[term.immediate];
      term.immediate = std::ranges::find(instruction.inputs, input) - instruction.inputs.begin();
      if (term.immediate == instruction.inputs.size()) instruction.inputs.push_back(input);
    }
    const auto equal = std::ranges::find(expression.terms, term);
    positions[i] = equal != expression.terms.end()
                       ? static_cast<int32_t>(equal - expression.terms.begin())
                       : expression.Add(term);
  }
  for (int32_t& result : expression.results) result = positions[result];
}

void RemoveOutput(Instruction& map, size_t output) {
  std::vector<int32_t>& results = ExpressionOf(map)->results;
  results.erase(results.begin() + static_cast<ptrdiff_t>(output));
  map.outputs.erase(map.outputs.begin() + static_cast<ptrdiff_t>(output));
}

void RemoveInstructions(Program& program, const std::vector<bool>& removed) {
  size_t kept = 0;
  for (size_t at = 0; at < removed.size(); ++at) {
    if (removed[at]) continue;
    if (kept != at) program.instructions[kept] = std::move(program.instructions[at]);
    ++kept;
  }
  program.instructions.resize(kept);
}

void ReplaceInstructions(Program& program, Replacements replacements) {
  if (replacements.empty()) return;
  std::vector<Instruction> old = std::exchange(program.instructions, {});
  program.instructions.reserve(old.size());
  for (int at = 0; at < std::ssize(old); ++at) {
    if (const auto found = replacements.find(at); found != replacements.end()) {
      std::ranges::move(found->second, std::back_inserter(program.instructions));
    } else {
      program.instructions.push_back(std::move(old[at]));
    }
  }
}

bool IsAddition(const Instruction& instruction) {
  const Map* map = instruction.Launches<Map>();
  if (map == nullptr || instruction.inputs.size() != 2 || instruction.outputs.size() != 1) {
    return false;
  }
  const std::vector<Term>& terms = map->expression.terms;
  return terms.size() == 3 && terms[0].op == ScalarOp::kInput && terms[1].op == ScalarOp::kInput &&
         terms[0].immediate != terms[1].immediate && terms[2].op == ScalarOp::kAdd &&
         terms[2].arguments[0] != terms[2].arguments[1] && map->expression.results[0] == 2;
}

}  // namespace berth
