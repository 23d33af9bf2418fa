#pragma once

#include "core/ir/module.h"
#include "core/ir/text/tokens.h"

namespace berth {

// Reads what Expression::ToString writes, and the "}" after it. "in0" has the type of operand 0.
Expression ParseFormula(Tokens& tokens, absl::Span<const Access> operands);

}  // namespace berth
