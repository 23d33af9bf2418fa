#include "core/compiler/passes/rewriting.h"

#include <algorithm>
#include <iterator>
#include <utility>

namespace berth {

Expression* ExpressionOf(Operation& operation) {
  if (Map* map = operation.Launches<Map>()) return &map->expression;
  Reduce* reduce = operation.Launches<Reduce>();
  return reduce == nullptr ? nullptr : &reduce->expression;
}

Operation Splice(const Operation& producer, Operation consumer) {
  const Expression& first = producer.Launches<Map>()->expression;
  Expression& joined = *ExpressionOf(consumer);
  const Expression second = std::exchange(joined, first);
  const std::vector<Access> operands = std::exchange(consumer.operands, producer.operands);
  std::vector<int32_t> positions;
  positions.reserve(second.terms.size());
  for (Term term : second.terms) {
    for (int k = 0; k < Arity(term.op); ++k) term.arguments[k] = positions[term.arguments[k]];
    if (term.op == ScalarOp::kInput) {
      const Access& operand = operands[term.immediate];
      const auto produced = std::ranges::find(producer.results, operand);
      if (produced != producer.results.end()) {
        positions.push_back(first.results[produced - producer.results.begin()]);
        continue;
      }
      term.immediate = consumer.operands.size();
      consumer.operands.push_back(operand);
    }
    positions.push_back(joined.Add(term));
  }
  for (const int32_t result : second.results) joined.results.push_back(positions[result]);
  consumer.results.insert(consumer.results.begin(), producer.results.begin(),
                          producer.results.end());
  return consumer;
}

void TidyExpression(Operation& operation) {
  Expression& expression = *ExpressionOf(operation);
  const std::vector<Term> terms = std::exchange(expression.terms, {});
  const std::vector<Access> inputs = std::exchange(operation.operands, {});

  constexpr int32_t kUnused = -1;
  std::vector<int32_t> positions(terms.size(), kUnused);
  for (const int32_t result : expression.results) positions[result] = 0;
  for (size_t i = terms.size(); i-- > 0;) {
    if (positions[i] == kUnused) continue;
    for (int k = 0; k < Arity(terms[i].op); ++k) positions[terms[i].arguments[k]] = 0;
  }

  expression.terms.reserve(terms.size());
  operation.operands.reserve(inputs.size());
  for (size_t i = 0; i < terms.size(); ++i) {
    if (positions[i] == kUnused) continue;
    Term term = terms[i];
    for (int k = 0; k < Arity(term.op); ++k) term.arguments[k] = positions[term.arguments[k]];
    if (term.op == ScalarOp::kInput) {
      const Access& input = inputs[term.immediate];
      term.immediate = std::ranges::find(operation.operands, input) - operation.operands.begin();
      if (term.immediate == operation.operands.size()) operation.operands.push_back(input);
    }
    const auto equal = std::ranges::find(expression.terms, term);
    positions[i] = equal != expression.terms.end()
                       ? static_cast<int32_t>(equal - expression.terms.begin())
                       : expression.Add(term);
  }
  for (int32_t& result : expression.results) result = positions[result];
}

void RemoveResult(Operation& map, size_t result) {
  std::vector<int32_t>& results = ExpressionOf(map)->results;
  results.erase(results.begin() + static_cast<ptrdiff_t>(result));
  map.results.erase(map.results.begin() + static_cast<ptrdiff_t>(result));
}

void RemoveOperations(Module& module, const std::vector<bool>& removed) {
  size_t kept = 0;
  for (size_t at = 0; at < removed.size(); ++at) {
    if (removed[at]) continue;
    if (kept != at) module.operations[kept] = std::move(module.operations[at]);
    ++kept;
  }
  module.operations.resize(kept);
}

void ReplaceOperations(Module& module, Replacements replacements) {
  if (replacements.empty()) return;
  std::vector<Operation> old = std::exchange(module.operations, {});
  module.operations.reserve(old.size());
  for (int at = 0; at < std::ssize(old); ++at) {
    if (const auto found = replacements.find(at); found != replacements.end()) {
      std::ranges::move(found->second, std::back_inserter(module.operations));
    } else {
      module.operations.push_back(std::move(old[at]));
    }
  }
}

bool IsAddition(const Operation& operation) {
  const Map* map = operation.Launches<Map>();
  if (map == nullptr || operation.operands.size() != 2 || operation.results.size() != 1) {
    return false;
  }
  const std::vector<Term>& terms = map->expression.terms;
  return terms.size() == 3 && terms[0].op == ScalarOp::kInput && terms[1].op == ScalarOp::kInput &&
         terms[0].immediate != terms[1].immediate && terms[2].op == ScalarOp::kAdd &&
         terms[2].arguments[0] != terms[2].arguments[1] && map->expression.results[0] == 2;
}

bool IsPlainProduct(const Operation& operation) {
  const MatMul* product = operation.Launches<MatMul>();
  return product != nullptr && !product->accumulate && product->epilogue == MatMul::Epilogue::kNone;
}

bool IsThinProduct(const Operation& operation) {
  constexpr int64_t kMostThinDepth = 32;
  if (operation.Launches<MatMul>() == nullptr) return false;
  const Layout& result = operation.results[0].layout;
  const int64_t factors =
      operation.operands[0].layout.elements() + operation.operands[1].layout.elements();
  return result.rank() == 2 && DepthOf(operation) <= kMostThinDepth &&
         4 * factors <= result.elements();
}

Access Transposed(Access matrix) {
  matrix.layout = Permuted(matrix.layout, {1, 0});
  return matrix;
}

void Accumulate(Operation& product, ValueId total) {
  product.Launches<MatMul>()->accumulate = true;
  product.operands.push_back({total, 0, product.results[0].layout});
}

}  // namespace berth
