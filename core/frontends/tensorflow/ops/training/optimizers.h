#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "core/frontends/tensorflow/ops/op_context.h"

// The optimizers' formulas, apart from how variables are read and written.

namespace berth {

// What a formula works on: whole variables, or some of their rows, in their ComputeType.
struct Update {
  OpContext& op;
  std::vector<Value> variables;  // The weights, then the optimizer's slots.
  Value gradient;
  std::map<std::string_view, Value> scalars;

  // REQUIRES: the optimizer has a scalar of this name.
  const Value& operator[](std::string_view name) const { return scalars.find(name)->second; }
};

struct Optimizer {
  // Which ops there are besides ResourceApply<name>.
  enum Forms : uint8_t {
    kReference = 1,  // Apply<name>.
    kSparse = 2,     // ResourceSparseApply<name>, and with kReference SparseApply<name>.
  };

  std::string_view name;
  int forms = 0;

  // The op's first inputs are variables. `inputs` names the others: "grad" and scalars. A sparse op
  // has its indices after "grad".
  int variables = 1;
  std::string_view inputs;

  // Gives the new value of each variable, elementwise.
  std::vector<Value> (*formula)(const Update& update) = nullptr;
};

absl::Span<const Optimizer> Optimizers();

}  // namespace berth
