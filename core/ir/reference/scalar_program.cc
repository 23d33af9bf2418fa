#include "core/ir/reference/scalar_program.h"

#include <algorithm>

#include "absl/container/fixed_array.h"
#include "core/ir/primitive.h"

namespace berth {
namespace {

int CountInputs(const Expression& expression) {
  int count = 0;
  for (const Term& term : expression.terms) {
    if (term.op == ScalarOp::kInput) count = std::max(count, static_cast<int>(term.immediate) + 1);
  }
  return count;
}

}  // namespace

ScalarProgram::ScalarProgram(const Expression& expression)
    : ScalarProgram(expression, CountInputs(expression)) {}

ScalarProgram::ScalarProgram(const Expression& expression, int input_count)
    : term_count_(static_cast<int32_t>(expression.terms.size())) {
  const auto transfer = [&](int32_t term, uint64_t operand) {
    return Transfer{term, static_cast<int16_t>(operand),
                    static_cast<int16_t>(SizeOf(expression.terms[term].dtype))};
  };
  for (int32_t position = 0; position < term_count_; ++position) {
    const Term& term = expression.terms[position];
    if (term.op == ScalarOp::kInput) {
      loads_.push_back(transfer(position, term.immediate));
    } else if (Arity(term.op) == 0) {
      constants_.push_back({position, term.op == ScalarOp::kIndex, term.immediate});
    } else {
      Call call{FindScalarFunction(term.op, expression.terms[term.arguments[0]].dtype, term.dtype),
                position, term.arguments};
      // Unused arguments must still name a value that has been computed.
      std::fill(call.arguments.begin() + Arity(term.op), call.arguments.end(), term.arguments[0]);
      calls_.push_back(call);
    }
  }
  for (const int32_t result : expression.results) {
    stores_.push_back(transfer(result, input_count + stores_.size()));
  }
}

void ScalarProgram::Run(void* const* operands, int64_t index) const {
  absl::FixedArray<uint64_t, kMaxMapTerms> storage(term_count_);
  uint64_t* const values = storage.data();
  for (const Transfer& load : loads_) {
    values[load.term] = LoadWord(operands[load.operand], load.bytes);
  }
  for (const Constant& constant : constants_) {
    values[constant.term] = constant.is_index ? index : constant.word;
  }
  for (const Call& call : calls_) {
    const auto [x, y, z] = call.arguments;
    values[call.term] = call.function(values[x], values[y], values[z]);
  }
  for (const Transfer& store : stores_) {
    StoreWord(values[store.term], operands[store.operand], store.bytes);
  }
}

}  // namespace berth
